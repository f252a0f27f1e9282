"""What trunks do when one of their ports changes."""

from dataclasses import replace

from deuteron.core.errors import Conflict
from deuteron.core.resources import records
from deuteron.core.resources.context import Context
from deuteron.core.resources.lifecycle import Lifecycle, RowChange
from deuteron.features.ports import binding
from deuteron.features.ports.extension_points import note_up
from deuteron.features.ports.tables import PORT, Port
from deuteron.features.trunks import subports
from deuteron.features.trunks.tables import TRUNK, Trunk


def _in_use(port: Port) -> Conflict:
    type_, role = (
        ("PortInUseAsTrunkParent", "a parent port")
        if port.trunk_tag is None
        else ("PortInUseAsSubPort", "a subport")
    )
    return Conflict(type_, f"Port {port.id} is currently {role} for trunk {port.trunk_id}.")


def _prepare_port(ctx: Context, change: RowChange[Port]) -> Port:
    before, port = change.before, change.after
    if before is None or not before.trunk_id:
        return port
    is_taken = before.is_subport and (
        change.alters(Port.device_owner) or binding.is_due(before, port)
    )
    if is_taken or change.alters(Port.router_id):
        raise _in_use(before)
    return subports.following(port, subports.parent_of(ctx, before)) if port.is_subport else port


def _follow_port(ctx: Context, change: RowChange[Port]) -> None:
    port = change.after
    if port.is_subport and port.up_on_host:
        note_up(ctx, [port.id])
    elif (
        port.trunk_id
        and not port.is_subport
        and change.alters(Port.host, Port.status, Port.up_on_host)
    ):
        _follow_parent(ctx.elevated(), records.lock(ctx.elevated(), TRUNK, port.trunk_id), port)


def _follow_parent(ctx: Context, trunk: Trunk, parent: Port) -> None:
    for listed in subports.of_trunk(ctx, trunk):
        subport = records.lock(ctx, PORT, listed.id)
        subports.store(ctx, subport, subports.following(subport, parent))
    if parent.status == "ACTIVE" or not parent.host:
        records.change(ctx, TRUNK, trunk, replace(trunk, status=parent.status))


def _require_no_trunk(_ctx: Context, port: Port) -> None:
    if port.trunk_id:
        raise _in_use(port)


HOOKS = (
    Lifecycle(
        PORT, prepare=_prepare_port, after_write=_follow_port, before_delete=_require_no_trunk
    ),
)
