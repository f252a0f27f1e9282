"""Grants that open a resource to other projects."""

import sqlalchemy as sa

from deuteron.model.errors import Conflict
from deuteron.resources.kinds import EVERYONE, SHARED
from deuteron.resources.machinery.context import Context
from deuteron.resources.machinery.kind import Kind
from deuteron.resources.machinery.records import new_id
from deuteron.store import tables as t
from deuteron.store.transaction import Record

_network: sa.BindParameter[str] = sa.bindparam("network")
_USERS = sa.union(
    sa.select(t.ports.c.project_id).where(
        t.ports.c.network_id == _network, ~t.ports.c.device_owner.startswith("network:")
    ),
    sa.select(t.subnets.c.project_id).where(t.subnets.c.network_id == _network),
)


def set_public(ctx: Context, kind: Kind, record: Record, action: str, public: bool) -> bool:
    """Give the record to every project, or take that back. Returns whether that was a change."""
    grants = [g for g in ctx.tx.select(t.grants.c.object_id, [record.id]) if g.action == action]
    current = [grant.id for grant in grants if grant.target_project == EVERYONE]
    if public == bool(current):
        return False
    if public:
        grant = {"id": new_id(), "project_id": record.project_id, "target_project": EVERYONE}
        target = {"object_type": kind.name, "object_id": record.id, f"{kind.name}_id": record.id}
        ctx.tx.insert(t.grants, {**grant, **target, "action": action})
        return True
    allowed = {record.project_id, *(grant.target_project for grant in grants)}
    if action == SHARED and set(ctx.tx.values(_USERS, network=record.id)) - allowed:
        raise Conflict(
            "InvalidSharedSetting",
            f"Unable to reconfigure sharing settings for network {record.name}. "
            "Multiple projects are using it.",
        )
    ctx.tx.delete(t.grants.c.id, current)
    return True


def forget(ctx: Context, object_id: str) -> None:
    ctx.tx.delete(t.grants.c.object_id, [object_id])
