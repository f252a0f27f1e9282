"""Keeps what a VPN relies on from being taken away."""

from deuteron.core.errors import Conflict
from deuteron.core.resources.context import Context
from deuteron.core.resources.lifecycle import Lifecycle, RowChange
from deuteron.features.ports.extension_points import PortHooks
from deuteron.features.routers.extension_points import HostedService, RouterHooks, ServiceProvider
from deuteron.features.routers.tables import ROUTER, Router
from deuteron.features.subnets.tables import SUBNET, Subnet
from deuteron.features.vpn import agent_api, ends, gateways, scheduling
from deuteron.features.vpn.endpoint_groups import OF_SUBNETS
from deuteron.features.vpn.options import VPN_PLUGIN
from deuteron.features.vpn.tables import (
    EndpointGroup,
    GroupEndpoint,
    VpnAgent,
    VpnGateway,
    VpnService,
)


def _check_interface_removal(ctx: Context, router: Router, subnet: Subnet) -> None:
    if (gateway := ctx.tx.find(VpnGateway.router_id, router.id)) is None:
        return
    for service in ctx.tx.select(VpnService.router_id, [router.id]):
        if subnet.id in (service.subnet_id, gateway.transit_subnet_id):
            raise Conflict(
                "SubnetInUseByVPNService", f"Subnet {subnet.id} is used by VPNService {service.id}"
            )
    for each in ends.of_routers(ctx.tx, [router.id]):
        if subnet.id in each.local_subnet_ids:
            raise Conflict(
                "SubnetInUseByIPsecSiteConnection",
                f"Subnet {subnet.id} is used by ipsec site connection {each.connection.id}",
            )


def _leave_groups(ctx: Context, subnet: Subnet) -> None:
    """Another project's group does not keep a subnet's owner from deleting it."""
    group_ids = [row.group_id for row in ctx.tx.select(GroupEndpoint.endpoint, [subnet.id])]
    for group in ctx.tx.select(EndpointGroup.id, group_ids):
        if group.type == OF_SUBNETS and group.project_id == subnet.project_id:
            raise Conflict(
                "SubnetInUseByEndpointGroup",
                f"Subnet {subnet.id} is used by endpoint group {group.id}",
            )


def _keep_routes(ctx: Context, change: RowChange[Router]) -> Router:
    router = change.after
    removed = change.before and gateways.routed_cidrs(change.before) - gateways.routed_cidrs(router)
    if needed := removed and removed & gateways.peer_cidrs(ctx, router.id):
        raise Conflict(
            "RouteInUseByVPN", f"Route(s) to {', '.join(sorted(needed))} are used for VPN"
        )
    return router


HOOKS = (
    agent_api.SOURCE,
    ServiceProvider("VPN", "strongswan", VPN_PLUGIN),
    RouterHooks(check_subnet_removal=_check_interface_removal),
    HostedService(
        "VPN",
        hosts=lambda ctx: [agent.host for agent in ctx.tx.rows(VpnAgent)],
        placed=scheduling.hosts_of_gateways,
        evacuate=scheduling.evacuate,
    ),
    PortHooks(
        holds=lambda ctx, port: bool(scheduling.gateway_of(ctx, port)), bind=scheduling.bind_port
    ),
    Lifecycle(SUBNET, before_delete=_leave_groups),
    Lifecycle(ROUTER, prepare=_keep_routes),
)
