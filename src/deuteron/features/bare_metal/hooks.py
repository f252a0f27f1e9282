"""What the switches must do when a port, its trunk or a segment changes."""

from deuteron.core.errors import Conflict, invalid_input
from deuteron.core.resources import records
from deuteron.core.resources.context import Context
from deuteron.core.resources.lifecycle import Lifecycle, RowChange
from deuteron.features.bare_metal import links, wiring
from deuteron.features.bare_metal.options import SWITCH_PLUGIN
from deuteron.features.bare_metal.tables import SwitchLink
from deuteron.features.bare_metal.wiring import CannotWire
from deuteron.features.networks.tables import SEGMENT, Segment
from deuteron.features.ports import binding
from deuteron.features.ports.tables import PORT, Port
from deuteron.features.trunks.extension_points import TrunkHooks


def _check_cabling(ctx: Context, change: RowChange[Port]) -> Port:
    port = change.after
    if (
        port.vnic_type == "baremetal"
        and ctx.has(SWITCH_PLUGIN)
        and change.alters(Port.profile, Port.vnic_type)
    ):
        try:
            wiring.cabling(port)
        except CannotWire as error:
            raise invalid_input(f"Invalid binding:profile: {error}") from None
    return port


def _assign(ctx: Context, port: Port, *, is_new_binding: bool) -> None:
    try:
        configs = links.wanted_by(ctx, port).values()
        links.lock_vlans(ctx, (id_ for config in configs for _, id_ in config.networks))
        links.assign(ctx, port, links.wanted_by(ctx, port), is_new_binding=is_new_binding)
    except CannotWire as error:
        raise Conflict(
            "SwitchCannotCarryPort", f"Port {port.id} cannot be connected: {error}."
        ) from None


def _follow_binding(ctx: Context, change: RowChange[Port]) -> None:
    versions = filter(None, (change.before, change.after))
    if any(port.vif_type == binding.BARE_METAL for port in versions) and change.alters(
        Port.bound_at, Port.vif_type
    ):
        # Any update tries a failed binding again. A member's must not give an old port a link.
        is_asked_for = not change.requested or change.asks_for(Port.host, Port.profile)
        _assign(ctx, change.after, is_new_binding=is_asked_for)
        links.check_status_later(ctx, change.after.id)


def _release(ctx: Context, port: Port) -> None:
    if port.vnic_type == "baremetal":
        links.assign(ctx, port, {}, is_new_binding=True)


def _follow_trunk(ctx: Context, parent: Port) -> None:
    if parent.vif_type == binding.BARE_METAL:
        _assign(ctx, records.lock(ctx.elevated(), PORT, parent.id), is_new_binding=False)


def _follow_segment(ctx: Context, change: RowChange[Segment]) -> None:
    if change.alters(Segment.segmentation_id):
        if change.before:
            _remove_vlan(ctx, change.before)
        links.note_vlan(ctx, change.after, is_present=True)


def _remove_vlan(ctx: Context, segment: Segment) -> None:
    """The VLAN may go to another project next, so no machine may stay on it."""
    if segment.network_type == "vlan" and ctx.has(SWITCH_PLUGIN):
        links.lock_vlans(ctx, [segment.network_id])
        for link in ctx.tx.rows(SwitchLink):
            for config in filter(None, (link.wanted, *link.attempted)):
                if [segment.segmentation_id, segment.network_id] in config["networks"]:
                    reason = f"A switch still has a machine on segment {segment.id}."
                    raise Conflict("SegmentInUse", reason)
        links.note_vlan(ctx, segment, is_present=False)


HOOKS = (
    Lifecycle(PORT, prepare=_check_cabling, after_write=_follow_binding, before_delete=_release),
    Lifecycle(SEGMENT, after_write=_follow_segment, before_delete=_remove_vlan),
    TrunkHooks(after_change=_follow_trunk),
)
