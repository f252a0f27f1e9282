"""Which logs cover which groups. A log names a group, or a port's groups, or covers all."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

import sqlalchemy as sa

from deuteron.core.db.common_statements import in_list
from deuteron.core.db.transaction import Tx
from deuteron.core.resources import records
from deuteron.core.resources.context import Context
from deuteron.features.ids import SecurityGroupId
from deuteron.features.logs.options import LOG_PLUGIN
from deuteron.features.logs.tables import LOG, LOGGING, Log
from deuteron.features.ports.tables import Port
from deuteron.features.security_groups.tables import (
    SECURITY_GROUP,
    PortSecurityGroup,
    SecurityGroup,
)

_IS_UNAIMED = Log.resource_id.is_(None) & Log.target_id.is_(None)
_COVERS = sa.or_(
    Log.resource_id == SecurityGroup.id,
    Log.resource_id.is_(None)
    & sa.exists().where(
        PortSecurityGroup.port_id == Log.target_id,
        PortSecurityGroup.security_group_id == SecurityGroup.id,
        Port.id == PortSecurityGroup.port_id,
        # A shared group's packets are other projects' too. Only admins aim at another's port.
        (Log.project_id == SecurityGroup.project_id) | (Log.project_id != Port.project_id),
    ),
    _IS_UNAIMED & (Log.is_cloud_wide | (Log.project_id == SecurityGroup.project_id)),
)
_PAIRS = sa.select(Log.table, SecurityGroup.id).join_from(Log.table, SecurityGroup.table, _COVERS)
_OF_GROUPS = _PAIRS.where(in_list(SecurityGroup.id))
_OF_LOGS = _PAIRS.where(in_list(Log.id))


def logs_of(tx: Tx, group_ids: Collection[SecurityGroupId]) -> dict[SecurityGroupId, list[Log]]:
    """Of each group that has any."""
    found: dict[SecurityGroupId, list[Log]] = defaultdict(list)
    for row in tx.all_in(_OF_GROUPS, group_ids):
        found[row[-1]].append(Log.from_values(row))
    return found


def lock(ctx: Context, project_id: str, *, is_cloud_wide: bool = False) -> None:
    """A new group and a change to a log that covers it must not miss each other."""
    if is_cloud_wide:
        ctx.tx.lock_exclusive("logs")
    elif ctx.has(LOG_PLUGIN):
        ctx.tx.lock_shared("logs", project_id)


def touch_covered(ctx: Context, logs: Iterable[Log]) -> None:
    group_ids = {row[-1] for row in ctx.tx.all_in(_OF_LOGS, (log.id for log in logs))}
    records.lock_all(ctx, SECURITY_GROUP, group_ids)
    for group in ctx.tx.select(SecurityGroup.id, group_ids):
        records.touch(ctx, SECURITY_GROUP, group, LOGGING)


def remove(ctx: Context, logs: Sequence[Log]) -> None:
    touch_covered(ctx, logs)
    for log in logs:
        records.remove(ctx, LOG, log)
