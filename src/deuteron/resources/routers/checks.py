"""What must hold when a router gains or loses a subnet, by its own actions or a port's update."""

from collections.abc import Iterable, Sequence
from ipaddress import ip_address, ip_network

from deuteron.model import names
from deuteron.model.errors import Conflict, bad_request
from deuteron.resources.floating import attachments
from deuteron.resources.machinery.context import Context
from deuteron.resources.routers import attached
from deuteron.store import tables as t
from deuteron.store.transaction import Record


def check_addable(
    ctx: Context, router: Record, subnets: Sequence[Record], port_id: str = ""
) -> None:
    """`port_id`: the interface that has them already."""
    for subnet in subnets:
        if subnet.ipv6_address_mode and not subnet.ipv6_ra_mode:
            raise bad_request(
                "router",
                f"IPv6 subnet {subnet.id} configured to receive RAs from an external router "
                "cannot be added to Neutron Router.",
            )
    others = [port for port in attached.interfaces(ctx, router) if port.id != port_id]
    present = attached.subnets(ctx, others)
    attached.check_overlap(present + attached.external_subnets(ctx, router), subnets)


def check_one_ipv4_subnet(subnets: Sequence[Record]) -> None:
    if sum(subnet.ip_version == 4 for subnet in subnets) > 1:
        raise bad_request("router", "Cannot have multiple IPv4 subnets on router port")


def check_not_next_hops(ctx: Context, network_id: str, addresses: Iterable[str | None]) -> None:
    next_hops = {s.gateway_ip for s in ctx.tx.select(t.subnets.c.network_id, [network_id])}
    for address in filter(None, addresses):
        if address in next_hops:
            raise bad_request("router", f"External IP {address} is the same as the gateway IP")


def beside_gateway(ctx: Context, router: Record, network_id: str) -> list[Record]:
    """The subnets that those of a gateway on this network must not overlap."""
    present = attached.subnets(ctx, attached.interfaces(ctx, router))
    return present + [
        s for s in attached.external_subnets(ctx, router) if s.network_id != network_id
    ]


def require_unused(ctx: Context, router: Record, subnet: Record) -> None:
    cidr = ip_network(subnet.cidr)
    if attachments.reach_into(ctx, router.id, subnet.id):
        type_, needs = "FloatingIP", "floating IPs"
    elif any(ip_address(route["nexthop"]) in cidr for route in router.routes):
        type_, needs = "Route", "routes"
    else:
        return
    raise Conflict(
        f"RouterInterfaceInUseBy{type_}",
        f"Router interface for subnet {subnet.id} on router {router.id} cannot be deleted, "
        f"as it is required by one or more {needs}.",
    )


def check_readdressed(ctx: Context, router: Record, port: Record, before: Sequence[Record]) -> None:
    """The port has its new addresses. `before` are the rows of its former ones."""
    old_ids, subnets = {row.subnet_id for row in before}, attached.subnets(ctx, [port])
    added = [subnet for subnet in subnets if subnet.id not in old_ids]
    if port.device_owner == names.ROUTER_GATEWAY_OWNER:
        held = {row.ip_address for row in attached.addresses(ctx, [port])}
        check_not_next_hops(ctx, port.network_id, held - {row.ip_address for row in before})
        attached.check_overlap(beside_gateway(ctx, router, port.network_id), added)
    else:
        for subnet in ctx.tx.select(t.subnets.c.id, old_ids - {s.id for s in subnets}):
            require_unused(ctx, router, subnet)
        check_addable(ctx, router, added, port.id)
        if any(subnet.ip_version == 4 for subnet in added):
            check_one_ipv4_subnet(subnets)
    attached.check_routes(ctx, router, router.routes)
