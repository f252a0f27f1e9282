"""What a router is attached to, and what must stay true of that."""

from collections.abc import Sequence
from ipaddress import ip_address, ip_network

from deuteron.model import names
from deuteron.model.errors import BadRequest, bad_request
from deuteron.resources.machinery.context import Context, Json
from deuteron.store import tables as t
from deuteron.store.transaction import Record


def interfaces(ctx: Context, router: Record) -> list[Record]:
    ports = ctx.tx.select(t.ports.c.router_id, [router.id])
    return [port for port in ports if port.device_owner != names.ROUTER_GATEWAY_OWNER]


def gateways(ctx: Context, router: Record) -> list[Record]:
    """The first one first."""
    ports = ctx.tx.select(t.ports.c.router_id, [router.id])
    found = (port for port in ports if port.device_owner == names.ROUTER_GATEWAY_OWNER)
    return sorted(found, key=lambda port: (port.id != router.gw_port_id, port.created_at))


def addresses(ctx: Context, ports: Sequence[Record]) -> list[Record]:
    return ctx.tx.select(t.port_addresses.c.port_id, [port.id for port in ports])


def subnets(ctx: Context, ports: Sequence[Record]) -> list[Record]:
    return ctx.tx.select(t.subnets.c.id, {row.subnet_id for row in addresses(ctx, ports)})


def external_subnets(ctx: Context, router: Record) -> list[Record]:
    network_ids = {port.network_id for port in gateways(ctx, router)}
    return ctx.tx.select(t.subnets.c.network_id, network_ids)


def overlap(one: Record, other: Record) -> bool:
    is_comparable = one.ip_version == other.ip_version
    return bool(is_comparable and ip_network(one.cidr).overlaps(ip_network(other.cidr)))


def check_overlap(present: Sequence[Record], added: Sequence[Record]) -> None:
    for new in added:
        for old in present:
            if overlap(old, new):
                raise bad_request(
                    "router",
                    f"Cidr {old.cidr} of subnet {old.id} overlaps with cidr {new.cidr} "
                    f"of subnet {new.id}",
                )


def check_routes(ctx: Context, router: Record, routes: Sequence[Json]) -> None:
    ports = ctx.tx.select(t.ports.c.router_id, [router.id]) if routes else []
    own = {row.ip_address for row in addresses(ctx, ports)}
    cidrs = [ip_network(subnet.cidr) for subnet in subnets(ctx, ports)]
    for route in routes:
        nexthop = ip_address(route["nexthop"])
        if not any(nexthop in cidr for cidr in cidrs):
            reason = "the nexthop is not connected with router"
        elif str(nexthop) in own:
            reason = "the nexthop is used by router"
        else:
            continue
        raise BadRequest("InvalidRoutes", f"Invalid format for routes: {routes}, {reason}")
