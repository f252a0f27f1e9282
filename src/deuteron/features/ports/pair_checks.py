"""Which allowed address pairs a port can have. Pure."""

from collections.abc import Iterable
from ipaddress import ip_interface, ip_network

from deuteron.core.errors import BadRequest, malformed
from deuteron.features.ports.tables import AddressPair

_MULTICAST = {4: ip_network("224.0.0.0/4"), 6: ip_network("ff00::/8")}
# RFC 5798, section 7.3. The last octet is the virtual router's id.
_VRRP_MACS = {4: "00:00:5e:00:01:", 6: "00:00:5e:00:02:"}


def without_host_prefix(address: str) -> str:
    return address.removesuffix("/128" if ":" in address else "/32")


def check_unicast(pairs: Iterable[AddressPair], port_mac: str) -> None:
    for pair in pairs:
        address, mac = pair.ip_address, pair.mac_address
        cidr = ip_network(address, strict=False)
        multicast = _MULTICAST[cidr.version]
        # Neutron makes this exception for IPv4 alone.
        if cidr.overlaps(multicast) and cidr != ip_network("0.0.0.0/0"):
            raise malformed(f"The address pair {address} overlaps the multicast range {multicast}.")
        if mac != port_mac and int(mac[:2], 16) & 1:
            raise malformed(f"The MAC {mac} of an address pair is a multicast address.")


def check_vrrp(pairs: Iterable[AddressPair], port_mac: str) -> None:
    """For a port that OVN has bound."""
    for pair in pairs:
        mac, prefix = pair.mac_address, _VRRP_MACS[ip_interface(pair.ip_address).version]
        if mac != port_mac and not mac.startswith(prefix):
            raise BadRequest(
                "InvalidVirtualMACAddress",
                f"On a bound port, the MAC of the address pair {pair.ip_address} must be the "
                f"port's own or one of VRRP's ({prefix}XX), not {mac}.",
            )
