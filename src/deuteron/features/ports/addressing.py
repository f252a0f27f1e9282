"""Which addresses a port gets. The caller holds the network's lock."""

from collections.abc import Sequence
from ipaddress import ip_address, ip_network

import sqlalchemy as sa

from deuteron.core import names
from deuteron.core.db.common_statements import in_list
from deuteron.core.errors import BadRequest, Conflict, invalid_input
from deuteron.core.net.addresses import eui64
from deuteron.core.net.macs import random_mac
from deuteron.core.resources import records
from deuteron.core.resources.context import Context
from deuteron.features.ids import NetworkId, PortId, SegmentId, SubnetId
from deuteron.features.networks.options import SEGMENTS_PLUGIN
from deuteron.features.networks.tables import NETWORK, Segment
from deuteron.features.ports import address_history, events, related
from deuteron.features.ports.extension_points import PortHooks
from deuteron.features.ports.requests import FixedIp
from deuteron.features.ports.tables import PORT, Port
from deuteron.features.subnets import ipam
from deuteron.features.subnets.options import SubnetOptions
from deuteron.features.subnets.tables import SUBNET, PortAddress, Subnet

_MAC_TRIES = 64

# In `Tx.notes`: those that were free on a network, for the next ports of a bulk request.
_FREE_MACS = "free MACs"

_TAKEN_MACS = sa.select(Port.mac_address).where(
    Port.network_id == sa.bindparam("network"), in_list(Port.mac_address)
)


def choose_mac(ctx: Context, network_id: NetworkId, requested: str | None) -> str:
    base = ctx.options(SubnetOptions).base_mac
    is_first = (_FREE_MACS, network_id) not in ctx.tx.notes
    free: set[str] = ctx.tx.notes.setdefault((_FREE_MACS, network_id), set())
    # A constraint catches the rare clash, and the next run then looks first. For a bulk on a
    # large network it would not be rare.
    if is_first and not (requested or ctx.tx.is_retry):
        return random_mac(base)
    if free and not requested:
        return free.pop()
    wanted = {requested} if requested else {random_mac(base) for _ in range(_MAC_TRIES)}
    taken = {mac for (mac,) in ctx.tx.all_in(_TAKEN_MACS, wanted, network=network_id)}
    if wanted == taken:
        raise Conflict(
            "MacAddressInUse",
            f"Unable to complete operation for network {network_id}. "
            f"The mac address {min(taken)} is in use.",
        )
    free |= wanted - taken
    free.remove(mac := requested or next(iter(free)))
    return mac


def assign_first(ctx: Context, port: Port, requested: Sequence[FixedIp] | None) -> bool:
    """Without a request: one address of each IP version that the network has.

    False if that must wait until the port has a host.
    """
    subnets = _subnets_for(ctx, port, is_explicit=requested is not None)
    if any(subnet.segment_id for subnet in subnets) and not (
        subnets := _nearby(ctx, port, subnets, requested)
    ):
        return False
    if requested is None:
        for version in (4, 6):
            choices = [s for s in subnets if s.ip_version == version and not s.is_automatic]
            if choices:
                _assign_any(ctx, port, choices)
    else:
        _assign_requested(ctx, port, subnets, requested)
    _assign_automatic(ctx, port, subnets)
    if subnets and requested != []:
        _check_more_addresses(ctx, port)
    return True


def is_routed(ctx: Context, network_id: NetworkId) -> bool:
    return any(subnet.segment_id for subnet in _subnets(ctx, network_id))


def check_host(ctx: Context, port: Port, host: str) -> bool:
    """The port's addresses must work on the host. Returns whether it has any."""
    held = related.address_segments(ctx, port)
    if any(held) and not held <= _segments_on_host(ctx, port.network_id, host):
        ctx.hosts.require_confirmed()
        raise Conflict(
            "HostNotCompatibleWithFixedIps",
            f"Host {host} is not connected to a segment where the existing fixed_ips on port "
            f"{port.id} will function given the routed network topology.",
        )
    return bool(held)


def _segments_on_host(ctx: Context, network_id: NetworkId, host_name: str) -> set[SegmentId | None]:
    """With None, since a subnet that is on no segment is on every host."""
    host = ctx.hosts.by_name.get(host_name)
    physnets: set[str | None] = {None, *host.physnets} if host else set()
    for hooks in ctx.registered(PortHooks):
        if hooks.host_physnets:
            physnets.update(hooks.host_physnets(ctx, host_name))
    carriers = ctx.tx.select(Segment.network_id, [network_id] if physnets else [])
    return {None, *(segment.id for segment in carriers if segment.physical_network in physnets)}


def _nearby(
    ctx: Context, port: Port, subnets: Sequence[Subnet], requested: Sequence[FixedIp] | None
) -> list[Subnet]:
    """Of a routed network's subnets, those that the port's host or its addresses allow."""
    if port.host and not port.router_id:
        reached = _segments_on_host(ctx, port.network_id, port.host)
        if not (subnets := [subnet for subnet in subnets if subnet.segment_id in reached]):
            ctx.hosts.require_confirmed()
            raise Conflict(
                "HostNotConnectedToAnySegment",
                f"Host {port.host} is not connected to any segments on routed provider network "
                f"'{port.network_id}'.  It should be connected to one.",
            )
        chosen = {subnets[0].segment_id}
    else:
        chosen = set()
    chosen = {
        _subnet_of(ctx, port, subnets, request).segment_id for request in requested or ()
    } or chosen
    if len(chosen - {None}) > 1 and port.device_owner != names.METADATA_OWNER:
        raise BadRequest(
            "FixedIpsSubnetsNotOnSameSegment", "Cannot allocate addresses from different segments."
        )
    return [subnet for subnet in subnets if subnet.segment_id in (None, *chosen)]


def _reassign(ctx: Context, port: Port, requested: Sequence[FixedIp] | None) -> bool:
    """Keep what the request still names, and follow a new MAC. Returns whether anything changed.

    Without a request, the port keeps all but its automatic addresses.
    """
    by_id = {s.id: s for s in ctx.tx.select(Subnet.network_id, [port.network_id])}
    before = _addresses(ctx, port.id)
    spare, wanted = dict(before), []
    for request in sorted(requested or (), key=lambda request: "ip_address" not in request):
        if "ip_address" in request:
            kept = request["ip_address"] if request["ip_address"] in spare else None
        else:
            kept = next((ip for ip, id_ in spare.items() if id_ == request.get("subnet_id")), None)
        if kept is None:
            wanted.append(request)
        else:
            del spare[kept]
    for address, subnet_id in before.items():
        subnet = by_id[subnet_id]
        if _configures_itself(port, subnet):
            is_dropped = address != _automatic_address(port, subnet)
        else:
            is_dropped = requested is not None and address in spare
        if is_dropped:
            address_history.release(ctx, subnet, port, address)
    subnets = _subnets_for(ctx, port, is_explicit=True)
    if any(subnet.segment_id for subnet in subnets):
        held = [FixedIp(subnet_id=subnet_id) for subnet_id in _addresses(ctx, port.id).values()]
        subnets = _nearby(ctx, port, subnets, [*held, *wanted])
    _assign_requested(ctx, port, subnets, wanted)
    _assign_automatic(ctx, port, subnets)
    if len(after := _addresses(ctx, port.id)) > len(before):
        _check_more_addresses(ctx, port)
    return after != before


def _check_more_addresses(ctx: Context, port: Port) -> None:
    for hooks in ctx.registered(PortHooks):
        if hooks.check_more_addresses:
            hooks.check_more_addresses(ctx, port)


def release_all(ctx: Context, port: Port) -> None:
    addresses = _addresses(ctx, port.id)
    subnets = {s.id: s for s in ctx.tx.select(Subnet.id, set(addresses.values()))}
    for address, subnet_id in addresses.items():
        address_history.release(ctx, subnets[subnet_id], port, address)


def spread(ctx: Context, subnet: Subnet) -> None:
    """Every port on the network will configure itself in a new automatic subnet."""
    for listed in ctx.tx.select(Port.network_id, [subnet.network_id]):
        port = records.lock(ctx, PORT, listed.id)
        is_near = not subnet.segment_id or subnet.segment_id in related.address_segments(ctx, port)
        if is_near and serves(subnet, port) and _assign_automatic(ctx, port, [subnet]):
            events.note_readdressed(ctx, port)


def _addresses(ctx: Context, port_id: PortId) -> dict[str, SubnetId]:
    rows = ctx.tx.select(PortAddress.port_id, [port_id])
    return {row.ip_address: row.subnet_id for row in rows}


def serves(subnet: Subnet, port: Port) -> bool:
    is_for_all = not subnet.service_types or port.device_owner in names.SELF_DELETING_OWNERS
    return is_for_all or port.device_owner in subnet.service_types


def _subnets(ctx: Context, network_id: NetworkId) -> list[Subnet]:
    return ctx.tx.select(Subnet.network_id, [network_id])


def _subnets_for(ctx: Context, port: Port, *, is_explicit: bool) -> list[Subnet]:
    """Those reserved for the port's kind of owner come first, then the oldest."""
    subnets = _subnets(ctx, port.network_id)
    serving = [subnet for subnet in subnets if serves(subnet, port)]
    if subnets and not serving and not is_explicit:
        raise Conflict(
            "IpAddressGenerationFailureNoMatchingSubnet",
            "No valid service subnet for the given device owner, "
            f"network {port.network_id}, service type {port.device_owner}.",
        )
    return sorted(serving, key=lambda s: (not s.service_types, s.created_at, s.cidr))


def _assign_requested(
    ctx: Context, port: Port, subnets: Sequence[Subnet], requested: Sequence[FixedIp]
) -> None:
    # Named addresses first, so that no free choice takes one of them.
    for request in sorted(requested, key=lambda request: "ip_address" not in request):
        subnet, address = _subnet_of(ctx, port, subnets, request), request.get("ip_address")
        if _configures_itself(port, subnet):
            if address not in (None, _automatic_address(port, subnet)):
                raise BadRequest(
                    "AllocationOnAutoAddressSubnet",
                    f"IPv6 address {address} cannot be directly assigned to a port on subnet "
                    f"{subnet.id} as the subnet is configured for automatic addresses",
                )
        elif address:
            address_history.assign(ctx, subnet, port, address)
        else:
            _assign_any(ctx, port, [subnet])


def _subnet_of(ctx: Context, port: Port, subnets: Sequence[Subnet], request: FixedIp) -> Subnet:
    if not subnets:
        raise invalid_input("IP allocation requires subnets for network")
    address = request.get("ip_address")
    if "subnet_id" in request:
        subnet = next((s for s in subnets if s.id == request["subnet_id"]), None)
        if subnet is None:
            records.get(ctx, SUBNET, request["subnet_id"])
            raise invalid_input(
                f"Failed to create port on network {port.network_id}, "
                f"because fixed_ips included invalid subnet {request['subnet_id']}"
            )
        if address and not _fits(port, subnet, address):
            raise BadRequest(
                "InvalidIpForSubnet",
                f"IP address {address} is not a valid IP for the specified subnet.",
            )
        return subnet
    if address is None:
        raise invalid_input("IP allocation requires subnet_id or ip_address")
    for subnet in subnets:
        if _fits(port, subnet, address):
            return subnet
    raise BadRequest(
        "InvalidIpForNetwork",
        f"IP address {address} is not a valid IP for any of the subnets on the specified network.",
    )


def _fits(port: Port, subnet: Subnet, text: str) -> bool:
    cidr, address = ip_network(subnet.cidr), ip_address(text)
    if address not in cidr:
        return False
    if cidr.version == 4:
        return cidr.prefixlen > 30 or address not in (cidr[0], cidr[-1])
    # The first IPv6 address is the routers'.
    return address != cidr[0] or port.device_owner in ("", *names.ROUTER_OWNERS)


def _assign_any(ctx: Context, port: Port, subnets: Sequence[Subnet]) -> None:
    if not any(address_history.assign_any(ctx, subnet, port) for subnet in subnets):
        raise Conflict(
            "IpAddressGenerationFailure",
            f"No more IP addresses available on network {port.network_id}.",
        )


def _configures_itself(port: Port, subnet: Subnet) -> bool:
    return subnet.is_automatic and port.device_owner not in names.ROUTER_INTERFACE_OWNERS


def _automatic_address(port: Port, subnet: Subnet) -> str:
    return str(eui64(ip_network(subnet.cidr), port.mac_address))


def _assign_automatic(ctx: Context, port: Port, subnets: Sequence[Subnet]) -> bool:
    assigned = False
    for subnet in subnets:
        if _configures_itself(port, subnet):
            address = _automatic_address(port, subnet)
            if ipam.holder(ctx.tx, subnet.id, address) != port.id:
                address_history.assign(ctx, subnet, port, address)
                assigned = True
    return assigned


def follow_update(
    ctx: Context, before: Port, port: Port, requested: Sequence[FixedIp] | None
) -> bool:
    """Gives an updated port the addresses that it needs now. Returns whether they changed."""
    is_moved = port.host not in ("", before.host) and not port.router_id
    if is_moved and requested is None and ctx.has(SEGMENTS_PLUGIN):
        has_addresses = check_host(ctx, port, port.host)
        if not has_addresses and port.ip_allocation == "deferred":
            records.lock_all(ctx, NETWORK, [port.network_id])
            return assign_first(ctx, port, None)
    is_readdressed = requested is not None or port.mac_address != before.mac_address
    return is_readdressed and _reassign(ctx, port, requested)
