from dataclasses import replace

import sqlalchemy as sa

from deuteron.core.errors import Conflict
from deuteron.core.resources import lifecycle, records
from deuteron.core.resources.context import Context
from deuteron.core.resources.declaration import PlainRequest
from deuteron.core.resources.lifecycle import RowChange
from deuteron.features.ids import SecurityGroupId
from deuteron.features.rbac import grants
from deuteron.features.security_groups import rules, statefulness, templates
from deuteron.features.security_groups.tables import (
    SECURITY_GROUP,
    SECURITY_GROUP_RULE,
    PortSecurityGroup,
    SecurityGroup,
    SecurityGroupRule,
)

DEFAULT_NAME = "default"

_A_MEMBER = (
    sa.select(PortSecurityGroup.port_id)
    .where(PortSecurityGroup.security_group_id == sa.bindparam("group"))
    .limit(1)
)


def default_group(ctx: Context, project_id: str) -> SecurityGroup:
    """A project gets it on first use."""
    if found := ctx.tx.find(SecurityGroup.default_of, project_id):
        return found
    group = SecurityGroup(
        name=DEFAULT_NAME,
        description="Default security group",
        project_id=project_id,
        default_of=project_id,
    )
    return _add(ctx, replace(group, stateful=statefulness.for_project(ctx, project_id)))


def lacks_default_group(ctx: Context, project_id: str) -> bool:
    return not ctx.tx.select(SecurityGroup.default_of, [project_id])


def create(ctx: Context, request: PlainRequest) -> SecurityGroup:
    group = SecurityGroup().updated_from(request)
    default_group(ctx, group.project_id)
    if "stateful" not in request:
        group = replace(group, stateful=statefulness.for_project(ctx, group.project_id))
    return _add(ctx, group)


def lock_first(ctx: Context, id_: SecurityGroupId, request: PlainRequest | None) -> None:
    """A deletion also changes the groups whose rules refer to this one."""
    if request is None:
        referring = ctx.tx.select(SecurityGroupRule.remote_group_id, [id_])
        records.lock_all(ctx, SECURITY_GROUP, [id_, *(r.security_group_id for r in referring)])


def update(ctx: Context, group: SecurityGroup, request: PlainRequest) -> None:
    wanted = group.updated_from(request)
    if wanted.stateful != group.stateful:
        _require_unused(ctx, group)
    if group.default_of and "name" in request:
        raise Conflict(
            "SecurityGroupCannotUpdateDefault", "Updating default security group not allowed."
        )
    records.change(ctx, SECURITY_GROUP, group, wanted)


def delete(ctx: Context, group: SecurityGroup) -> None:
    _require_unused(ctx, group)
    if group.default_of and not ctx.caller.is_admin:
        raise Conflict(
            "SecurityGroupCannotRemoveDefault",
            "Insufficient rights for removing default security group.",
        )
    for rule in ctx.tx.select(SecurityGroupRule.security_group_id, [group.id]):
        records.remove(ctx, SECURITY_GROUP_RULE, rule)
    for rule in ctx.tx.select(SecurityGroupRule.remote_group_id, [group.id]):
        rules.delete(ctx.elevated(), rule)
    lifecycle.before_delete(ctx, SECURITY_GROUP, group)
    grants.forget(ctx, group.id)
    records.remove(ctx, SECURITY_GROUP, group)


def _add(ctx: Context, group: SecurityGroup) -> SecurityGroup:
    is_default = group.default_of is not None
    group = lifecycle.prepare(ctx, SECURITY_GROUP, RowChange(None, group))
    group = records.add(ctx, SECURITY_GROUP, group, free=is_default)
    for rule in templates.rules_for(ctx, group):
        records.add(ctx, SECURITY_GROUP_RULE, rule, free=is_default)
    return group


def _require_unused(ctx: Context, group: SecurityGroup) -> None:
    if ctx.tx.first(_A_MEMBER, group=group.id):
        raise Conflict("SecurityGroupInUse", f"Security Group {group.id} in use.")
