"""A router's VPN gateway: a port on the external network, and a transit network to the router.

The router has a route through that network for each prefix of its peers.
"""

from deuteron.agent_protocol import sealing
from deuteron.agent_protocol.vpn import GATEWAYS_ADDRESS, ROUTERS_ADDRESS, TRANSIT_CIDR
from deuteron.core import names
from deuteron.core.resources import records
from deuteron.core.resources.context import Context
from deuteron.features.ids import RouterId
from deuteron.features.networks import service as network_service
from deuteron.features.networks.api import NETWORKS
from deuteron.features.networks.tables import NETWORK
from deuteron.features.ports import service as port_service
from deuteron.features.ports.api import PORTS
from deuteron.features.ports.tables import PORT
from deuteron.features.routers import interfaces
from deuteron.features.routers import service as router_service
from deuteron.features.routers.tables import ROUTER, Router
from deuteron.features.subnets.api import SUBNETS
from deuteron.features.subnets.tables import SUBNET
from deuteron.features.vpn import ends, scheduling
from deuteron.features.vpn.tables import VpnGateway


def create(ctx: Context, router: Router, project_id: str) -> None:
    scheduling.keep_agents_unchanged(ctx, project_id)
    assert router.gw_port_id
    # Only the subnet belongs to the project, as in the original.
    outer = {
        "name": f"vpn-gw-{router.id}",
        "network_id": records.get(ctx, PORT, router.gw_port_id).network_id,
        "device_id": router.id,
        "device_owner": names.VPN_GATEWAY_OWNER,
    }
    gateway_port = PORTS.create_own(ctx, project_id="", **outer)
    network = NETWORKS.create_own(ctx, project_id="", name=f"vpn-transit-network-{router.id}")
    subnet = SUBNETS.create_own(
        ctx,
        project_id=project_id,
        name=f"vpn-transit-subnet-{router.id}",
        network_id=network.id,
        ip_version=4,
        cidr=TRANSIT_CIDR,
        gateway_ip=ROUTERS_ADDRESS,
        enable_dhcp=False,
    )
    interfaces.add(ctx, router, {"subnet_id": subnet.id})
    transit_port = PORTS.create_own(
        ctx,
        project_id="",
        name=f"vpn-ns-{router.id}",
        network_id=network.id,
        device_id=subnet.id,
        device_owner=names.VPN_TRANSIT_OWNER,
        fixed_ips=[{"subnet_id": subnet.id, "ip_address": GATEWAYS_ADDRESS}],
    )
    gateway = VpnGateway(
        router_id=router.id,
        gateway_port_id=gateway_port.id,
        transit_port_id=transit_port.id,
        transit_subnet_id=subnet.id,
        private_key=sealing.new_private_key(),
    )
    ctx.tx.insert(gateway)
    scheduling.schedule(ctx, [gateway])


def delete(ctx: Context, router_id: RouterId) -> None:
    (gateway,) = ctx.tx.select(VpnGateway.router_id, [router_id])
    ctx.tx.delete(VpnGateway.router_id, [router_id])
    for port_id in (gateway.gateway_port_id, gateway.transit_port_id):
        port_service.remove(ctx, records.lock(ctx, PORT, port_id))
    follow_peers(ctx, router_id)
    subnet = records.get(ctx, SUBNET, gateway.transit_subnet_id)
    interfaces.remove(ctx, records.get(ctx, ROUTER, router_id), {"subnet_id": subnet.id})
    network = records.lock(ctx, NETWORK, subnet.network_id)
    network_service.delete(ctx, network)


def follow_peers(ctx: Context, router_id: RouterId) -> None:
    """The router is locked."""
    router = records.get(ctx := ctx.elevated(), ROUTER, router_id)
    wanted = peer_cidrs(ctx, router_id)
    if wanted != routed_cidrs(router):
        others = [route for route in router.routes if route["nexthop"] != GATEWAYS_ADDRESS]
        ours = [{"destination": cidr, "nexthop": GATEWAYS_ADDRESS} for cidr in wanted]
        router_service.update(ctx, router, {"routes": others + ours})


def peer_cidrs(ctx: Context, router_id: RouterId) -> set[str]:
    return {cidr for each in ends.of_routers(ctx.tx, [router_id]) for cidr in each.peer_cidrs}


def routed_cidrs(router: Router) -> set[str]:
    ours = (route for route in router.routes if route["nexthop"] == GATEWAYS_ADDRESS)
    return {ends.without_host_bits(route["destination"]) for route in ours}
