"""What follows every stored change to a port."""

from deuteron.core.resources import lifecycle, records
from deuteron.core.resources.context import Context
from deuteron.core.resources.lifecycle import RowChange
from deuteron.features.ports import ironic_events, nova_events
from deuteron.features.ports.tables import FIXED_IP_LIST, PORT, Port


def after_write(ctx: Context, change: RowChange[Port]) -> None:
    lifecycle.after_write(ctx, PORT, change)
    if change.before and change.alters(Port.status):
        nova_events.status_changed(ctx, change.after)
        ironic_events.status_changed(ctx, change.after)


def store(ctx: Context, port: Port, wanted: Port) -> Port:
    """For a change that is no client's update, and needs no checks. The port is locked."""
    changed = records.change(ctx, PORT, port, wanted)
    after_write(ctx, RowChange(port, changed))
    return changed


def note_readdressed(ctx: Context, port: Port) -> None:
    """Its addresses have followed a subnet that has come or gone. The port is locked."""
    changed = records.revise(ctx, PORT, port, FIXED_IP_LIST)
    after_write(ctx, RowChange(port, changed, also=[FIXED_IP_LIST]))
