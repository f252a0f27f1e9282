"""Which logs cover which groups. A log names a group, or a port's groups, or covers all."""

from collections.abc import Collection, Iterable, Sequence

import sqlalchemy as sa

from deuteron.config.features import Feature
from deuteron.resources.kinds import LOG, SECURITY_GROUP
from deuteron.resources.machinery import records
from deuteron.resources.machinery.context import Context
from deuteron.store import tables as t
from deuteron.store.transaction import Record, Tx, among

_logs, _groups, _members = t.logs.c, t.security_groups.c, t.port_security_groups.c
_IS_UNAIMED = _logs.resource_id.is_(None) & _logs.target_id.is_(None)
_COVERS = sa.or_(
    _logs.resource_id == _groups.id,
    _logs.resource_id.is_(None)
    & sa.exists().where(
        _members.port_id == _logs.target_id,
        _members.security_group_id == _groups.id,
        t.ports.c.id == _members.port_id,
        # A shared group's packets are other projects' too. Only admins aim at another's port.
        (_logs.project_id == _groups.project_id) | (_logs.project_id != t.ports.c.project_id),
    ),
    _IS_UNAIMED & (_logs.is_cloud_wide | (_logs.project_id == _groups.project_id)),
)
_PAIRS = sa.select(t.logs, _groups.id.label("group_id")).join_from(
    t.logs, t.security_groups, _COVERS
)
_OF_GROUPS = _PAIRS.where(among(_groups.id))
_OF_LOGS = _PAIRS.where(among(_logs.id))


def logs_of(tx: Tx, group_ids: Collection[str]) -> list[Record]:
    return tx.all_in(_OF_GROUPS, group_ids)


def take_turn(ctx: Context) -> None:
    """A new group and a new log must not miss each other."""
    if ctx.has(Feature.LOGS):
        ctx.tx.take_turn("logs")


def touch_covered(ctx: Context, logs: Iterable[Record]) -> None:
    group_ids = {row.group_id for row in ctx.tx.all_in(_OF_LOGS, (log.id for log in logs))}
    records.lock_all(ctx, SECURITY_GROUP, group_ids)
    for group in ctx.tx.select(_groups.id, group_ids):
        records.touch(ctx, SECURITY_GROUP, group, "logs")


def aimed_at(ctx: Context, port_id: str) -> list[Record]:
    return ctx.tx.select(_logs.target_id, [port_id])


def remove(ctx: Context, logs: Sequence[Record]) -> None:
    touch_covered(ctx, logs)
    for log in logs:
        records.remove(ctx, LOG, log)
