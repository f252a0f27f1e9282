"""What the server and the agent agree on for `ovn-bgp`: the names of rows, and a chassis' note.

The names are Neutron's. A router port's MAC follows from its name, so the agent reads no NB.
"""

import re
import uuid
from ipaddress import IPv6Address

# In a chassis' notes: its bridges to BGP peers, with commas between them.
BRIDGES_KEY = "neutron-bgp-bridges"
# In the place of a chassis, it names the router that spans them all.
MAIN = "main"
# Such names go into OVN's matches, and both together into a key.
CHASSIS_NAME = re.compile(r"[\w.:-]{1,90}", re.ASCII)
BRIDGE_NAME = re.compile(r"\w[\w.-]{0,14}", re.ASCII)

_MAC_NAMESPACE = uuid.UUID("9eaaac59-33fc-4f45-a450-8c220d46ad95")


def router(chassis: str) -> str:
    return f"bgp-lr-{chassis}"


def link(chassis: str, bridge: str) -> str:
    return f"{chassis}-{bridge}"


def link_switch(link_name: str) -> str:
    return f"bgp-ls-{link_name}"


def interconnect(network_switch: str) -> str:
    return f"bgp-ls-interconnect-{network_switch}"


def router_port(router_name: str, towards: str) -> str:
    return f"bgp-lrp-{router_name}-to-{towards}"


def switch_port(switch: str, towards: str) -> str:
    return f"bgp-lsp-{switch}-to-{towards}"


def localnet_port(switch: str) -> str:
    return f"bgp-lsp-{switch}-localnet"


def mac(router_port_name: str) -> str:
    first, *rest = uuid.uuid5(_MAC_NAMESPACE, router_port_name).bytes[10:]
    # Locally administered, and no multicast address.
    return bytes([first & 0xFC | 2, *rest]).hex(":")


def link_local(router_port_name: str) -> str:
    octets = bytes.fromhex(mac(router_port_name).replace(":", ""))
    host = bytes([octets[0] ^ 2]) + octets[1:3] + b"\xff\xfe" + octets[3:]
    return str(IPv6Address(b"\xfe\x80" + bytes(6) + host))


def listed(text: str) -> list[str]:
    return sorted({word.strip() for word in text.split(",")} - {""})
