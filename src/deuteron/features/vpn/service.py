"""Creates and deletes VPN services. Their router's row is the lock for all of its VPNs."""

from collections.abc import Iterable

from deuteron.core.errors import BadRequest, Conflict
from deuteron.core.resources import records, references
from deuteron.core.resources.context import Context
from deuteron.core.resources.declaration import PlainRequest
from deuteron.features.ids import RouterId, SubnetId
from deuteron.features.ports import related
from deuteron.features.ports.tables import Port
from deuteron.features.routers.tables import ROUTER, is_interface
from deuteron.features.vpn import gateways
from deuteron.features.vpn.tables import VPN_SERVICE, SiteConnection, VpnGateway, VpnService


def create(ctx: Context, request: PlainRequest) -> VpnService:
    service = VpnService().updated_from(request)
    router = references.lock(ctx, ROUTER, service.router_id, service.project_id)
    if not router.gw_port_id:
        raise BadRequest(
            "RouterIsNotExternal", f"Router {router.id} has no external network gateway set"
        )
    require_connected(ctx, router.id, [service.subnet_id] if service.subnet_id else [])
    if not ctx.tx.find(VpnGateway.router_id, router.id):
        gateways.create(ctx.elevated(), router, service.project_id)
    return records.add(ctx, VPN_SERVICE, service)


def delete(ctx: Context, service: VpnService) -> None:
    if ctx.tx.find(SiteConnection.vpnservice_id, service.id):
        raise Conflict("VPNServiceInUse", f"VPNService {service.id} is still in use")
    records.remove(ctx, VPN_SERVICE, service)
    if not ctx.tx.find(VpnService.router_id, service.router_id):
        gateways.delete(ctx.elevated(), service.router_id)


def require_connected(ctx: Context, router_id: RouterId, subnet_ids: Iterable[SubnetId]) -> None:
    ports = filter(is_interface, ctx.tx.select(Port.router_id, [router_id]))
    connected = {row.subnet_id for row in related.addresses_of(ctx, *ports)}
    for id_ in (id_ for id_ in subnet_ids if id_ not in connected):
        raise BadRequest(
            "SubnetIsNotConnectedToRouter", f"Subnet {id_} is not connected to Router {router_id}"
        )
