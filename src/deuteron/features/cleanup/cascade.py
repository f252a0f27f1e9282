"""Empties a network for `DELETE /networks/ID?cascade=true`.

It does only what the caller could do one request at a time. Gateways, floating IPs in use and VPNs
are left, so that the deletion itself refuses: they belong to something that is not on the network.
"""

from deuteron.core import names
from deuteron.core.errors import Conflict
from deuteron.core.history import recording
from deuteron.core.resources import deletion, records
from deuteron.core.resources.context import Context
from deuteron.core.resources.deletion import Authorize, Cascade
from deuteron.features.networks.tables import NETWORK, Network
from deuteron.features.ports import service as port_service
from deuteron.features.ports.tables import PORT, Port
from deuteron.features.routers import interfaces
from deuteron.features.routers.tables import ROUTER, is_interface
from deuteron.features.trunks import service as trunk_service
from deuteron.features.trunks.tables import TRUNK


def _empty(ctx: Context, network: Network, authorize: Authorize) -> None:
    ports = ctx.tx.select(Port.network_id, [network.id])
    ports = [port for port in ports if port.device_owner not in names.SELF_DELETING_OWNERS]
    # Other requests on the network wait for all of it.
    if len(ports) > (most := ctx.settings.api.max_bulk_size):
        raise Conflict(
            "NetworkInUse",
            f"Network {network.id} has {len(ports)} ports, and a cascade deletes at most {most}.",
        )
    for port in sorted(ports, key=lambda port: port.is_subport):
        if port.trunk_id:
            _leave_trunk(ctx, port, authorize)
    # These go first, because their floating IPs hold the interfaces.
    for listed in ports:
        port = records.lock(ctx.elevated(), PORT, listed.id)
        if not port_service.is_held(ctx, port):
            authorize(PORT, port.id, "delete_port")
            deletion.delete(ctx, deletion.resource_of(ctx, PORT), port)
    for port in ports:
        if port.router_id and is_interface(port):
            router = records.lock(ctx.elevated(), ROUTER, port.router_id)
            authorize(ROUTER, router.id, "remove_router_interface")
            interfaces.remove(ctx, router, {"port_id": port.id})


def _leave_trunk(ctx: Context, port: Port, authorize: Authorize) -> None:
    """A trunk goes with its parent port. Its subports on other networks stay."""
    assert port.trunk_id
    if (trunk := deletion.lock(ctx.elevated(), TRUNK, port.trunk_id)) is None:
        return
    if port.is_subport:
        authorize(TRUNK, trunk.id, "remove_subports")
        recording.watch(ctx, TRUNK, trunk)
        trunk_service.remove_subports(ctx, trunk, [port.id])
    else:
        authorize(TRUNK, trunk.id, "delete_trunk")
        deletion.delete(ctx, deletion.resource_of(ctx, TRUNK), trunk)


CASCADE = Cascade(NETWORK, _empty)
