from functools import partial

import sqlalchemy as sa

from deuteron.model.errors import Conflict
from deuteron.resources.kinds import SECURITY_GROUP, SECURITY_GROUP_RULE
from deuteron.resources.logs import coverage
from deuteron.resources.machinery import records
from deuteron.resources.machinery.context import Context, Json
from deuteron.resources.security_groups import rules, statefulness, templates
from deuteron.resources.sharing import grants
from deuteron.store import tables as t
from deuteron.store.transaction import Record

DEFAULT_NAME = "default"

_members = t.port_security_groups.c
_A_MEMBER = (
    sa.select(_members.port_id).where(_members.security_group_id == sa.bindparam("group")).limit(1)
)


def default_group(ctx: Context, project_id: str) -> Record:
    """A project gets it on first use."""
    read = partial(ctx.tx.select, t.security_groups.c.default_of, [project_id])
    if found := ctx.tx.recall(t.security_groups, project_id, read):
        return found[0]
    values = {"name": DEFAULT_NAME, "description": "Default security group"}
    return _add(ctx, {**values, "project_id": project_id, "default_of": project_id})


def lacks_default_group(ctx: Context, project_id: str) -> bool:
    return not ctx.tx.select(t.security_groups.c.default_of, [project_id])


def create(ctx: Context, values: Json) -> Record:
    default_group(ctx, values["project_id"])
    return _add(ctx, values)


def lock_first(ctx: Context, id_: str, values: Json | None) -> None:
    """A deletion also changes the groups whose rules refer to this one."""
    if values is None:
        referring = ctx.tx.select(t.security_group_rules.c.remote_group_id, [id_])
        records.lock_all(ctx, SECURITY_GROUP, [id_, *(r.security_group_id for r in referring)])


def update(ctx: Context, group: Record, values: Json) -> None:
    if values.get("stateful", group.stateful) != group.stateful:
        _require_unused(ctx, group)
    if group.default_of and "name" in values:
        raise Conflict(
            "SecurityGroupCannotUpdateDefault", "Updating default security group not allowed."
        )
    records.change(ctx, SECURITY_GROUP, group, values)


def delete(ctx: Context, group: Record) -> None:
    _require_unused(ctx, group)
    if group.default_of and not ctx.caller.is_admin:
        raise Conflict(
            "SecurityGroupCannotRemoveDefault",
            "Insufficient rights for removing default security group.",
        )
    columns = t.security_group_rules.c
    for rule in ctx.tx.select(columns.security_group_id, [group.id]):
        records.remove(ctx, SECURITY_GROUP_RULE, rule)
    for rule in ctx.tx.select(columns.remote_group_id, [group.id]):
        rules.delete(ctx, rule)
    coverage.remove(ctx, ctx.tx.select(t.logs.c.resource_id, [group.id]))
    grants.forget(ctx, group.id)
    records.remove(ctx, SECURITY_GROUP, group)


def _add(ctx: Context, values: Json) -> Record:
    is_default = "default_of" in values
    coverage.take_turn(ctx)
    if "stateful" not in values:
        values = {**values, "stateful": statefulness.for_project(ctx, values["project_id"])}
    group = records.add(ctx, SECURITY_GROUP, values, free=is_default)
    owner = {"project_id": group.project_id, "security_group_id": group.id, "description": None}
    for rule in templates.rules_for(ctx, group):
        records.add(ctx, SECURITY_GROUP_RULE, {**rule, **owner}, free=is_default)
    return group


def _require_unused(ctx: Context, group: Record) -> None:
    if ctx.tx.first(_A_MEMBER, group=group.id):
        raise Conflict("SecurityGroupInUse", f"Security Group {group.id} in use.")
