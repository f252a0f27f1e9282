"""What Placement calls the things that ports ask for."""

import re
from collections.abc import Mapping
from typing import NamedTuple, Protocol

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


class Shift(NamedTuple):
    """A change to what one server holds of one provider."""

    server_id: str
    provider_id: str
    amounts: Mapping[str, int]


class Allocations(Protocol):
    async def apply(self, shift: Shift) -> None:
        """Raises Conflict if the provider has no room for it."""

    async def revert(self, shift: Shift) -> bool:
        """Returns whether it is known to be done. Never raises."""
