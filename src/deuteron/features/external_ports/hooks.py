from deuteron.core.resources.context import Context
from deuteron.core.resources.lifecycle import Lifecycle, RowChange
from deuteron.features.networks.tables import NETWORK_KEY
from deuteron.features.ports.tables import PORT, PORT_KEY, Port
from deuteron.features.routers import placement
from deuteron.features.routers.extension_points import RouterHooks


def _lock_hosts(ctx: Context, change: RowChange[Port]) -> Port:
    """A new external port and a change of the hosts must not miss each other."""
    if change.after.is_external != bool(change.before and change.before.is_external):
        placement.keep_unchanged(ctx, change.after.project_id)
    return change.after


def _mark_all(ctx: Context) -> None:
    """Their chassis are chosen from all gateway hosts."""
    for port in ctx.tx.select(Port.is_external, [True]):
        ctx.tx.marked.update((PORT_KEY.key(port.id), NETWORK_KEY.key(port.network_id)))


HOOKS = (Lifecycle(PORT, prepare=_lock_hosts), RouterHooks(after_hosts_change=_mark_all))
