"""What must hold when a router gains or loses a subnet, by its own actions or a port's update."""

from collections.abc import Iterable, Sequence
from ipaddress import ip_address

from deuteron.core import names
from deuteron.core.errors import BadRequest, Conflict, bad_request
from deuteron.core.net.addresses import overlap
from deuteron.core.resources.context import Context
from deuteron.features.ids import NetworkId, PortId
from deuteron.features.ports import related
from deuteron.features.ports.tables import Port
from deuteron.features.routers import router_ports
from deuteron.features.routers.extension_points import RouterHooks
from deuteron.features.routers.requests import Route
from deuteron.features.routers.router_ports import Prefix
from deuteron.features.routers.tables import Router
from deuteron.features.subnets.tables import PortAddress, Subnet


def check_addable(
    ctx: Context, router: Router, subnets: Sequence[Subnet], port_id: PortId | None = None
) -> None:
    """`port_id`: the interface that has them already."""
    for subnet in subnets:
        if subnet.ipv6_address_mode and not subnet.ipv6_ra_mode:
            raise bad_request(
                "router",
                f"IPv6 subnet {subnet.id} configured to receive RAs from an external router "
                "cannot be added to Neutron Router.",
            )
    present = router_ports.internal_prefixes(ctx, router, but=port_id)
    check_overlap(present + router_ports.external_prefixes(ctx, router), subnets)


def check_one_ipv4_subnet(subnets: Sequence[Subnet]) -> None:
    if sum(subnet.ip_version == 4 for subnet in subnets) > 1:
        raise bad_request("router", "Cannot have multiple IPv4 subnets on router port")


def check_not_next_hops(
    ctx: Context, network_id: NetworkId, addresses: Iterable[str | None]
) -> None:
    next_hops = {s.gateway_ip for s in ctx.tx.select(Subnet.network_id, [network_id])}
    for address in filter(None, addresses):
        if address in next_hops:
            raise bad_request("router", f"External IP {address} is the same as the gateway IP")


def beside_gateway(ctx: Context, router: Router, network_id: NetworkId) -> list[Prefix]:
    """The prefixes that those of a gateway on this network must not overlap."""
    present = router_ports.internal_prefixes(ctx, router)
    return present + router_ports.external_prefixes(ctx, router, but=network_id)


def require_unused(ctx: Context, router: Router, subnet: Subnet) -> None:
    for hooks in ctx.registered(RouterHooks):
        if hooks.check_subnet_removal:
            hooks.check_subnet_removal(ctx, router, subnet)
    if any(overlap(route["nexthop"], subnet.cidr) for route in router.routes):
        raise interface_in_use(router, subnet, "Route", "routes")


def interface_in_use(router: Router, subnet: Subnet, type_: str, users: str) -> Conflict:
    return Conflict(
        f"RouterInterfaceInUseBy{type_}",
        f"Router interface for subnet {subnet.id} on router {router.id} cannot be deleted, "
        f"as it is required by one or more {users}.",
    )


def check_readdressed(
    ctx: Context, router: Router, port: Port, before: Sequence[PortAddress]
) -> None:
    """The port has its new addresses. `before` are the rows of its former ones."""
    old_ids, subnets = {row.subnet_id for row in before}, related.subnets_of(ctx, port)
    added = [subnet for subnet in subnets if subnet.id not in old_ids]
    if port.device_owner == names.ROUTER_GATEWAY_OWNER:
        held = {row.ip_address for row in related.addresses_of(ctx, port)}
        check_not_next_hops(ctx, port.network_id, held - {row.ip_address for row in before})
        check_overlap(beside_gateway(ctx, router, port.network_id), added)
    else:
        for subnet in ctx.tx.select(Subnet.id, old_ids - {s.id for s in subnets}):
            require_unused(ctx, router, subnet)
        check_addable(ctx, router, added, port.id)
        if any(subnet.ip_version == 4 for subnet in added):
            check_one_ipv4_subnet(subnets)
    check_routes(ctx, router, router.routes)


def check_overlap(present: Sequence[Prefix], added: Sequence[Subnet]) -> None:
    for new in added:
        for old in present:
            if overlap(old.cidr, new.cidr):
                raise bad_request(
                    "router",
                    f"Cidr {old.cidr} of subnet {old.subnet_id} overlaps with cidr {new.cidr} "
                    f"of subnet {new.id}",
                )


def check_routes(ctx: Context, router: Router, routes: Sequence[Route]) -> None:
    ports = ctx.tx.select(Port.router_id, [router.id]) if routes else []
    own = {row.ip_address for row in related.addresses_of(ctx, *ports)}
    cidrs = [subnet.cidr for subnet in related.subnets_of(ctx, *ports)]
    for nexthop in dict.fromkeys(route["nexthop"] for route in routes):
        if not any(overlap(nexthop, cidr) for cidr in cidrs):
            reason = "the nexthop is not connected with router"
        elif str(ip_address(nexthop)) in own:
            reason = "the nexthop is used by router"
        else:
            continue
        raise BadRequest("InvalidRoutes", f"Invalid format for routes: {routes}, {reason}")
