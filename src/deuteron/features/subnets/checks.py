"""What makes a subnet valid. Pure functions of its request."""

from collections.abc import Iterable
from functools import partial
from ipaddress import ip_address, ip_network
from itertools import pairwise

from deuteron.core.errors import BadRequest, Conflict, invalid_input
from deuteron.core.net.addresses import Address, IpNetwork, overlap
from deuteron.features.ids import NetworkId
from deuteron.features.subnets.ipam import Pools
from deuteron.features.subnets.options import SubnetOptions
from deuteron.features.subnets.requests import SubnetRequest
from deuteron.features.subnets.tables import Subnet

_SMALLEST_MTU = {4: 68, 6: 1280}


def check_mtu(network_id: NetworkId, mtu: int, ip_version: int) -> None:
    for least in (_SMALLEST_MTU[4], _SMALLEST_MTU[ip_version]):
        if mtu < least:
            raise Conflict(
                "NetworkMTUSubnetConflict",
                f"MTU of {network_id} is not valid, subnet requires a minimum of {least}",
            )


def check_version(ip_version: int, name: str, address: str) -> None:
    if ip_network(address, strict=False).version != ip_version:
        raise invalid_input(f"{name} '{address}' does not match the ip_version '{ip_version}'")


def check_dhcp(cidr: IpNetwork) -> None:
    if cidr.num_addresses < 4:
        raise invalid_input(
            "Subnet has a prefix length that is incompatible with DHCP service enabled"
        )
    for is_special, what in (cidr.is_multicast, "Multicast"), (cidr.is_loopback, "Loopback"):
        if is_special:
            raise invalid_input(f"{what} IP subnet is not supported if enable_dhcp is True")
    if cidr.version == 4 and int(cidr.network_address) == 0:
        raise invalid_input(
            "First IP '0.0.0.0' of network is not supported if enable_dhcp is True."
        )


def _is_reserved(cidr: IpNetwork, address: str) -> bool:
    return cidr.version == 4 and ip_address(address) in (cidr[0], cidr[-1])


def check_derived_gateway(cidr: IpNetwork, gateway: str) -> None:
    """Where the request named only one of the two."""
    if _is_reserved(cidr, gateway):
        raise Conflict(
            "IpamValueInvalid",
            f"Gateway IP {gateway} is the network or broadcast address of {cidr}.",
        )


def check_options(
    limits: SubnetOptions, label: str, cidr: IpNetwork, request: SubnetRequest
) -> None:
    """The gateway, name servers and routes, as far as `request` has them."""
    if gateway := request.get("gateway_ip"):
        check_version(cidr.version, "gateway_ip", gateway)
        if _is_reserved(cidr, gateway):
            raise invalid_input("Gateway is not valid on subnet")
    servers, routes = request.get("dns_nameservers", ()), request.get("host_routes", ())
    for type_, what, count, limit in (
        ("DNSNameServersExhausted", "DNS nameservers", len(servers), limits.max_dns_nameservers),
        ("HostRoutesExhausted", "host routes", len(routes), limits.max_subnet_host_routes),
    ):
        if count > limit:
            raise BadRequest(
                type_,
                f"Unable to complete operation for {label}. "
                f"The number of {what} exceeds the limit {limit}.",
            )
    for server in servers:
        check_version(cidr.version, "dns_nameserver", server)
    for route in routes:
        for part in ("nexthop", "destination"):
            check_version(cidr.version, part, route[part])


def check_ipv6_modes(cidr: IpNetwork, subnet: Subnet) -> None:
    ra_mode, address_mode = subnet.ipv6_ra_mode, subnet.ipv6_address_mode
    if not (ra_mode or address_mode):
        return
    if cidr.version == 4:
        name = "ipv6_ra_mode" if ra_mode else "ipv6_address_mode"
        raise invalid_input(f"{name} is not valid when ip_version is 4")
    if not subnet.enable_dhcp:
        raise invalid_input(
            "ipv6_ra_mode or ipv6_address_mode cannot be set when enable_dhcp is set to False"
        )
    if ra_mode and address_mode and ra_mode != address_mode:
        raise invalid_input(
            f"ipv6_ra_mode set to '{ra_mode}' with ipv6_address_mode set to '{address_mode}' "
            "is not valid. If both attributes are set, they must be the same value"
        )
    if subnet.is_automatic and cidr.prefixlen != 64:
        raise invalid_input(
            f"Invalid CIDR {cidr} for IPv6 address mode. OpenStack uses the EUI-64 address "
            "format, which requires the prefix to be /64"
        )


def check_overlap(network_id: NetworkId, cidr: IpNetwork, others: Iterable[str]) -> None:
    if cidr.prefixlen == 0:
        raise invalid_input("0 is not allowed as CIDR prefix length")
    if any(map(partial(overlap, str(cidr)), others)):
        raise invalid_input(
            f"Requested subnet with cidr: {cidr} for network: {network_id} "
            "overlaps with another subnet"
        )


def default_gateway(cidr: IpNetwork, *, is_named: bool) -> str:
    """An IPv6 prefix that the request names has its gateway at ::0, one from a pool at ::1."""
    first = cidr.network_address
    is_last = int(first) == 2**first.max_prefixlen - 1
    gateway = str(first if (cidr.version == 6 and is_named) or is_last else first + 1)
    check_derived_gateway(cidr, gateway)
    return gateway


def default_pools(cidr: IpNetwork, gateway: str | None) -> list[dict[str, str]]:
    first, last = _usable(cidr)
    spans = [(first, last)]
    if gateway and first <= (middle := int(ip_address(gateway))) <= last:
        spans = [(first, middle - 1), (middle + 1, last)]
    make = type(cidr.network_address)
    return [{"start": str(make(low)), "end": str(make(high))} for low, high in spans if low <= high]


def check_pools(cidr: IpNetwork, pools: Pools, gateway: str | None) -> None:
    spans = [(ip_address(pool["start"]), ip_address(pool["end"])) for pool in pools]
    first, last = _usable(cidr)
    for pool, (start, end) in zip(pools, spans, strict=True):
        if not start.version == end.version == cidr.version or int(start) > int(end):
            raise BadRequest("InvalidAllocationPool", f"The allocation pool {pool} is not valid.")
        if int(start) < first or int(end) > last:
            raise BadRequest(
                "OutOfBoundsAllocationPool",
                f"The allocation pool {_show(start, end)} spans beyond the subnet cidr {cidr}.",
            )
    for lower, upper in pairwise(sorted(spans, key=lambda span: int(span[0]))):
        if int(upper[0]) <= int(lower[1]):
            raise Conflict(
                "OverlappingAllocationPools",
                f"Found overlapping allocation pools: {_show(*lower)} {_show(*upper)} "
                f"for subnet {cidr}.",
            )
    for start, end in spans:
        if gateway and int(start) <= int(ip_address(gateway)) <= int(end):
            raise Conflict(
                "GatewayConflictWithAllocationPools",
                f"Gateway ip {gateway} conflicts with allocation pool {_show(start, end)}.",
            )


def _usable(cidr: IpNetwork) -> tuple[int, int]:
    first, last = int(cidr[0]), int(cidr[-1])
    if first == last or (cidr.version == 4 and cidr.prefixlen == 31):
        return first, last
    return first + 1, last - (cidr.version == 4)


def _show(start: Address, end: Address) -> str:
    return f"{start}-{end}"
