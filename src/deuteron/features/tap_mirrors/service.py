"""Creates and deletes tap mirrors. The mirrored port's row is their lock."""

from dataclasses import replace

from deuteron.core import names
from deuteron.core.db.rows import new_id
from deuteron.core.errors import BadRequest, Conflict, Forbidden, invalid_input
from deuteron.core.resources import records
from deuteron.core.resources.context import Context
from deuteron.core.resources.declaration import PlainRequest
from deuteron.core.resources.lifecycle import Lifecycle
from deuteron.features.ids import PortId
from deuteron.features.ports.tables import PORT, Port
from deuteron.features.tap_mirrors import ovn
from deuteron.features.tap_mirrors.tables import (
    MIRROR_KEY,
    SHORT_ID_LENGTH,
    TAP_MIRROR,
    TO_A_PORT,
    TapMirror,
)

# Open vSwitch has room for 32 mirrors on a host, and each direction takes one.
MOST_OF_A_PORT = 16


def create(ctx: Context, request: PlainRequest) -> TapMirror:
    # If another has the same short id, the transaction runs again with a new one.
    id_ = new_id()
    mirror = replace(TapMirror().updated_from(request), id=id_, short_id=id_[:SHORT_ID_LENGTH])
    if "BOTH" in mirror.directions:
        ovn.BOTH_DIRECTIONS.require(ctx.nb_schema)
    records.lock_all(ctx, PORT, filter(None, (mirror.port_id, mirror.remote_port_id)))
    if _own_port(ctx, mirror, mirror.port_id).device_owner == names.FLOATING_IP_OWNER:
        raise invalid_input(f"Port {mirror.port_id} only reserves a floating IP's address")
    others = ctx.tx.select(TapMirror.port_id, [mirror.port_id])
    if len(others) >= MOST_OF_A_PORT:
        raise Conflict("TooManyTapMirrors", f"A port has at most {MOST_OF_A_PORT} tap mirrors.")
    if mirror.mirror_type == TO_A_PORT:
        _check_remote_port(ctx, mirror, others)
    else:
        _check_tunnels(ctx, mirror)
    _mark(ctx, mirror)
    return records.add(ctx, TAP_MIRROR, mirror)


def delete(ctx: Context, mirror: TapMirror) -> None:
    _mark(ctx, mirror)
    records.remove(ctx, TAP_MIRROR, mirror)


def _mark(ctx: Context, mirror: TapMirror) -> None:
    ctx.tx.marked.update(map(MIRROR_KEY.key, mirror.row_names().values()))


def _own_port(ctx: Context, mirror: TapMirror, port_id: PortId) -> Port:
    """Not even an admin gives one project the packets of another."""
    if (port := records.get(ctx, PORT, port_id)).project_id != mirror.project_id:
        raise Forbidden(
            "PortDoesNotBelongToTenant", "The specified port does not belong to the tenant"
        )
    return port


def _check_tunnels(ctx: Context, mirror: TapMirror) -> None:
    if not mirror.remote_ip:
        raise _refusal(mirror, "RemoteIpRequired", "requires remote_ip")
    if mirror.remote_port_id:
        raise _refusal(mirror, "RemotePortNotAllowed", "does not accept remote_port_id")
    for direction, tunnel_id in mirror.directions.items():
        if tunnel_id is None:
            raise _refusal(
                mirror, "TunnelIdRequired", f"requires a tunnel ID for direction {direction}"
            )
    ctx.tx.lock_named(f"tunnels of {mirror.project_id}"[:255])
    others = ctx.tx.select(TapMirror.project_id, [mirror.project_id])
    taken = {tunnel_id for other in others for tunnel_id in other.tunnel_ids()}
    for tunnel_id in mirror.tunnel_ids():
        # Open vSwitch refuses a second tunnel with the same ends and id.
        if tunnel_id in taken:
            raise Conflict(
                "TapMirrorTunnelConflict", f"Tap Mirror with tunnel_id {tunnel_id} already exists"
            )
        taken.add(tunnel_id)


def _check_remote_port(ctx: Context, mirror: TapMirror, others: list[TapMirror]) -> None:
    ovn.MIRRORS_TO_PORTS.require(ctx.nb_schema)
    if not mirror.remote_port_id:
        raise _refusal(mirror, "RemotePortRequired", "requires remote_port_id")
    if mirror.remote_ip:
        raise _refusal(mirror, "RemoteIpNotAllowed", "does not accept remote_ip")
    if mirror.remote_port_id == mirror.port_id:
        raise BadRequest(
            "TapMirrorSameSourceAndRemotePort", "Tap Mirror source port and remote port must differ"
        )
    if (owner := _own_port(ctx, mirror, mirror.remote_port_id).device_owner).startswith("network:"):
        raise BadRequest(
            "TapMirrorRemotePortOwnerNotAllowed",
            f"Tap Mirror remote port {mirror.remote_port_id} is a {owner} port and cannot receive "
            "mirrored traffic",
        )
    taken = {each for other in others if other.remote_port_id for each in other.directions}
    for direction, tunnel_id in mirror.directions.items():
        if tunnel_id is not None:
            raise _refusal(
                mirror,
                "TunnelIdNotAllowed",
                f"does not accept a tunnel ID for direction {direction}",
            )
        if taken and (direction == "BOTH" or taken & {direction, "BOTH"}):
            raise Conflict(
                "TapMirrorLportPortInUse",
                f"Port {mirror.port_id} already has an lport Tap Mirror for direction {direction}",
            )
        taken.add(direction)


def _refusal(mirror: TapMirror, type_: str, reason: str) -> BadRequest:
    return BadRequest(f"TapMirror{type_}", f"Tap Mirror of type {mirror.mirror_type} {reason}")


def _delete_those_of(ctx: Context, port: Port) -> None:
    sources = ctx.tx.select(TapMirror.port_id, [port.id])
    for mirror in (*sources, *ctx.tx.select(TapMirror.remote_port_id, [port.id])):
        delete(ctx, mirror)


HOOKS = (Lifecycle(PORT, before_delete=_delete_those_of),)
