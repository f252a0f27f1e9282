"""What happens before OVN sees a packet: who sends it, to which address, and to which MAC."""

from ipaddress import ip_address, ip_network
from typing import NamedTuple

from deuteron.core import names
from deuteron.core.diagnostics import lookup
from deuteron.core.errors import Conflict, NotFound, invalid_input
from deuteron.core.net.addresses import Address
from deuteron.core.resources.context import Context
from deuteron.core.text import listed
from deuteron.diagnostics.trace.packets import OUTSIDE_MAC, Entry
from deuteron.features.floating_ips.tables import FloatingIp
from deuteron.features.ids import NetworkId, SegmentId
from deuteron.features.load_balancers.rows import is_vip
from deuteron.features.networks import segments
from deuteron.features.networks.tables import Segment
from deuteron.features.ports import related
from deuteron.features.ports.tables import PORT, Port
from deuteron.features.routers import router_ports
from deuteron.features.routers.tables import Router
from deuteron.features.subnets.tables import PortAddress, Subnet, address_order


class End(NamedTuple):
    # None: only the address is known.
    port: Port | None
    address: Address


class NoWay(Exception):
    """The sender has nobody to hand the packet to."""

    def __init__(self, text: str, advice: str) -> None:
        super().__init__(text)
        self.advice = advice


def both(ctx: Context, source: str, target: str) -> tuple[End, End]:
    sources, targets = _ends(ctx, source), _ends(ctx, target)
    owners = [] if sources[0].port else holders_of(ctx, sources[0].address)
    if not ctx.caller.sees_all:
        # Only an own port may send. Any other address counts as one outside of the cloud.
        owners = [port for port in owners if lookup.is_callers(ctx, port)]
        if not (sources[0].port or owners or targets[0].port or _is_callers(ctx, targets[0])):
            raise NotFound("HTTPNotFound", f"Neither {source} nor {target} is your project's.")
    if owners:
        if owners[1:]:
            ids = listed(port.id for port in owners)
            raise Conflict("AmbiguousName", f"{source} is on several ports; give one of {ids}.")
        if owners[0].device_owner != names.FLOATING_IP_OWNER:
            sources = [End(owners[0], sources[0].address)]
        for holder in ctx.tx.select(FloatingIp.floating_port_id, [owners[0].id]):
            for inner in ctx.tx.select(Port.id, filter(None, [holder.port_id])):
                sources = [End(inner, ip_address(str(holder.fixed_ip_address)))]
    if sources[0].port is None and (port := targets[0].port):
        floating = ctx.tx.select(FloatingIp.port_id, [port.id])
        targets = [*(End(port, ip_address(f.floating_ip_address)) for f in floating), *targets]
    pairs = [(a, b) for a in sources for b in targets if a.address.version == b.address.version]
    if not pairs:
        raise invalid_input(f"{source} and {target} have no IP version in common")
    return min(pairs, key=lambda pair: not _is_on_link(ctx, pair[0].port, pair[1].address))


def _is_callers(ctx: Context, end: End) -> bool:
    rows = ctx.tx.select(FloatingIp.floating_ip_address, [str(end.address)])
    return any(lookup.is_callers(ctx, row) for row in (*rows, *holders_of(ctx, end.address)))


def _ends(ctx: Context, name: str) -> list[End]:
    try:
        # A scope is free text, and means nothing here.
        return [End(None, ip_address(name.partition("%")[0]))]
    except ValueError:
        port = lookup.named(ctx, PORT, name)
    rows = sorted(ctx.tx.select(PortAddress.port_id, [port.id]), key=address_order)
    if not rows:
        raise invalid_input(f"port {name} has no address")
    return [End(port, ip_address(row.ip_address)) for row in rows]


def holders_of(ctx: Context, address: Address) -> list[Port]:
    rows = ctx.tx.select(PortAddress.ip_address, [str(address)])
    return ctx.tx.select(Port.id, (row.port_id for row in rows))


def _subnets(ctx: Context, port: Port | None) -> list[Subnet]:
    return related.subnets_of(ctx, port) if port else []


def _is_on_link(ctx: Context, port: Port | None, address: Address) -> bool:
    return any(address in ip_network(subnet.cidr) for subnet in _subnets(ctx, port))


def from_port(ctx: Context, port: Port, target: Address) -> Entry:
    """By the routes that DHCP or router advertisements give a guest."""
    subnets = [s for s in _subnets(ctx, port) if s.ip_version == target.version]
    anywhere = "::/0" if target.version == 6 else "0.0.0.0/0"
    routes = [
        *((s.cidr, str(target)) for s in subnets),
        *((r["destination"], r["nexthop"]) for s in subnets for r in s.host_routes),
        *((anywhere, s.gateway_ip) for s in subnets if s.gateway_ip),
    ]
    if str(target) == names.METADATA_IPV4:
        own = related.metadata_ports(ctx, port.network_id)
        held = ctx.tx.select(PortAddress.port_id, (each.id for each in own))
        near = {s.id for s in subnets}
        routes += [(f"{target}/32", row.ip_address) for row in held if row.subnet_id in near]
    usable = [(ip_network(to), hop) for to, hop in routes if target in ip_network(to)]
    if not usable:
        raise NoWay(f"its subnet has no gateway, and no route to {target}", "Give the subnet one.")
    hop = ip_address(max(usable, key=lambda route: route[0].prefixlen)[1])
    return towards(ctx, port, target if hop.is_unspecified else hop, is_target=hop == target)


def towards(ctx: Context, port: Port, hop: Address, *, is_target: bool) -> Entry:
    """As ARP or neighbour discovery would find the next hop."""
    mac = _mac_of(ctx, port.network_id, hop)
    if mac is None and not _localnet_port(ctx, port.network_id):
        if is_target:
            raise NoWay(f"no port on its network has {hop}", "Check the address.")
        advice = "Add the subnet to a router: `openstack router add subnet ROUTER SUBNET`."
        raise NoWay(f"nothing on its network has the next hop's address, {hop}", advice)
    # OVN sees the packets of an external port only as they come in from the wire.
    inport = (port.is_external and _localnet_port(ctx, port.network_id)) or port.id
    return Entry(port.network_id, inport, port.mac_address, mac or OUTSIDE_MAC)


def from_outside(ctx: Context, target: End) -> Entry:
    """On the wire that has the address, or else through a router of the target's network."""
    holders = holders_of(ctx, target.address)
    # A member must not try other projects' rules with any source address.
    floating = ctx.tx.select(FloatingIp.floating_port_id, (port.id for port in holders))
    own = {row.floating_port_id for row in floating if lookup.is_callers(ctx, row)}
    holders = [port for port in holders if port.id in own or lookup.is_callers(ctx, port)]
    if target.port:
        # Other networks may use the same address.
        holders = [
            p
            for p in holders
            if p.id == target.port.id or p.device_owner == names.FLOATING_IP_OWNER
        ]
    doors = [(port.network_id, _mac_of(ctx, port.network_id, target.address)) for port in holders]
    networks = [target.port.network_id] if target.port else [p.network_id for p in holders]
    router_ids = {p.router_id for p in ctx.tx.select(Port.network_id, networks) if p.router_id}
    for router in ctx.tx.select(Router.id, router_ids):
        # Nobody outside has a route to addresses that the router hides.
        if router.gw_port_id and (target.address.version == 6 or not router.enable_snat):
            (gateway,) = ctx.tx.select(Port.id, [router.gw_port_id])
            doors.append((gateway.network_id, gateway.mac_address))
    for network_id, mac in doors:
        if mac and (localnet_port := _localnet_port(ctx, network_id)):
            return Entry(network_id, localnet_port, OUTSIDE_MAC, mac)
    advice = "Associate a floating IP with the port."
    raise NoWay(f"no physical network leads to {target.address}", advice)


def _mac_of(ctx: Context, network_id: NetworkId, address: Address) -> str | None:
    port = next((p for p in holders_of(ctx, address) if p.network_id == network_id), None)
    if port and port.device_owner == names.FLOATING_IP_OWNER:
        # Its router answers for it.
        floating = ctx.tx.select(FloatingIp.floating_port_id, [port.id])
        others = ctx.tx.select(Port.router_id, filter(None, (f.router_id for f in floating)))
        port = next((other for other in others if other.network_id == network_id), None)
    elif port and is_vip(port):
        # The router of its network answers for a load balancer.
        port = next((p for p in ctx.tx.select(Port.network_id, [network_id]) if p.router_id), None)
    return port.mac_address if port else None


def balanced_port(ctx: Context, sender: Port | None, end: End) -> Port | None:
    """The port that reserves a load balancer's address, if the end is that or its floating IP."""
    ports = [end.port] if end.port else holders_of(ctx, end.address)
    floating = ctx.tx.select(FloatingIp.floating_port_id, (port.id for port in ports))
    if not end.port:
        # Any other network may use the same address.
        near = router_ports.routed_networks(ctx, sender.network_id) if sender else set()
        near |= {port.network_id for port in ports if _localnet_port(ctx, port.network_id)}
        ports = [port for port in ports if port.network_id in near]
    ports += ctx.tx.select(Port.id, filter(None, (row.port_id for row in floating)))
    candidates = [port for port in ports if port.device_owner != names.FLOATING_IP_OWNER]
    return candidates[0] if len(candidates) == 1 and is_vip(candidates[0]) else None


def beyond_the_wire(ctx: Context, localnet: str, address: Address) -> Port | None:
    """The external port that gets what leaves by this localnet port."""
    segments = ctx.tx.select(Segment.id, [SegmentId(localnet.removeprefix(names.LOCALNET_PREFIX))])
    networks = {segment.network_id for segment in segments}
    found = (p for p in holders_of(ctx, address) if p.is_external and p.network_id in networks)
    return next(found, None)


def is_tunnelled(ctx: Context, port: Port) -> bool:
    return not _localnet_port(ctx, port.network_id)


def _localnet_port(ctx: Context, network_id: NetworkId) -> str | None:
    wired = (s for s in segments.of_network(ctx, network_id) if s.physical_network)
    return next((names.LOCALNET_PREFIX + segment.id for segment in wired), None)
