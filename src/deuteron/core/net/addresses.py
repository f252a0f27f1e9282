"""Address arithmetic that more than one layer needs."""

from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network

Address = IPv4Address | IPv6Address
IpNetwork = IPv4Network | IPv6Network

LINK_LOCAL = IPv6Network("fe80::/64")


def eui64(prefix: IpNetwork, mac: str) -> IPv6Address:
    """The address that a host with this MAC gives itself in a /64 (RFC 4291, appendix A)."""
    octets = bytes.fromhex(mac.replace(":", ""))
    suffix = bytes([octets[0] ^ 0x02, *octets[1:3], 0xFF, 0xFE, *octets[3:]])
    return IPv6Address(int(prefix.network_address) | int.from_bytes(suffix))
