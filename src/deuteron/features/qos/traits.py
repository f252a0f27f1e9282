"""What Placement calls the things that ports ask for."""

import re

BANDWIDTH = {"egress": "NET_BW_EGR_KILOBIT_PER_SEC", "ingress": "NET_BW_IGR_KILOBIT_PER_SEC"}
PACKET_RATE = {
    "egress": "NET_PACKET_RATE_EGR_KILOPACKET_PER_SEC",
    "ingress": "NET_PACKET_RATE_IGR_KILOPACKET_PER_SEC",
    "any": "NET_PACKET_RATE_KILOPACKET_PER_SEC",
}


def network_trait(physnet: str | None) -> str:
    return _trait(f"PHYSNET_{physnet}" if physnet else "NETWORK_TUNNEL_PROVIDER")


def vnic_trait(vnic_type: str) -> str:
    return _trait(f"VNIC_TYPE_{vnic_type}")


def _trait(name: str) -> str:
    return "CUSTOM_" + re.sub("[^0-9A-Za-z]+", "_", name).upper()
