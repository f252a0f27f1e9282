"""Address arithmetic that more than one layer needs."""

from functools import lru_cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_network

Address = IPv4Address | IPv6Address
IpNetwork = IPv4Network | IPv6Network

LINK_LOCAL = IPv6Network("fe80::/64")


# Each new subnet or route is compared with all its siblings, and parsing one takes 10 µs.
@lru_cache(maxsize=4096)
def bounds(cidr: str) -> tuple[int, int, int]:
    """The IP version, and the first and the last number. An address is a prefix too."""
    network = ip_network(cidr, strict=False)
    return network.version, int(network.network_address), int(network.broadcast_address)


def overlap(one: str, other: str) -> bool:
    (version, first, last), (others_version, low, high) = bounds(one), bounds(other)
    return version == others_version and first <= high and low <= last


def eui64(prefix: IpNetwork, mac: str) -> IPv6Address:
    """The address that a host with this MAC gives itself in a /64 (RFC 4291, appendix A)."""
    octets = bytes.fromhex(mac.replace(":", ""))
    suffix = bytes([octets[0] ^ 0x02, *octets[1:3], 0xFF, 0xFE, *octets[3:]])
    return IPv6Address(int(prefix.network_address) | int.from_bytes(suffix))
