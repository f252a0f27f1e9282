"""What logs do when the groups or ports that they cover change."""

from deuteron.core.resources.context import Context
from deuteron.core.resources.lifecycle import Lifecycle, RowChange
from deuteron.features.logs import coverage
from deuteron.features.logs.tables import Log
from deuteron.features.ports.extension_points import PortHooks
from deuteron.features.ports.tables import PORT, Port
from deuteron.features.security_groups.tables import SECURITY_GROUP, SecurityGroup


def _lock_for_new_group(ctx: Context, change: RowChange[SecurityGroup]) -> SecurityGroup:
    coverage.lock(ctx, change.after.project_id)
    return change.after


def _remove_of_group(ctx: Context, group: SecurityGroup) -> None:
    coverage.remove(ctx, ctx.tx.select(Log.resource_id, [group.id]))


def _remove_of_port(ctx: Context, port: Port) -> None:
    coverage.remove(ctx, ctx.tx.select(Log.target_id, [port.id]))


def _touch_groups_of_port(ctx: Context, port: Port) -> None:
    coverage.touch_covered(ctx, ctx.tx.select(Log.target_id, [port.id]))


HOOKS = (
    Lifecycle(SECURITY_GROUP, prepare=_lock_for_new_group, before_delete=_remove_of_group),
    Lifecycle(PORT, before_delete=_remove_of_port),
    PortHooks(around_regrouping=_touch_groups_of_port),
)
