"""Names that Neutron gave to things in OVN and in the API. Other programs depend on them."""

import re
from typing import NamedTuple

SWITCH_PREFIX = "neutron-"
LOCALNET_PREFIX = "provnet-"
ROUTER_PORT_PREFIX = "lrp-"
METADATA_PREFIX = "ovnmeta-"
DEFAULT_BRIDGE = "br-int"
# In Chassis_Private: where the agent's host plugs ports.
BRIDGE_KEY = "neutron:ovn-bridge"
# Also there: ports whose interface ovn-controller will not claim, as JSON of ids and reasons.
MISPLUGGED_KEY = "deuteron:misplugged"

METADATA_IPV4 = "169.254.169.254"
METADATA_IPV6 = "fe80::a9fe:a9fe"

METADATA_OWNER = "network:distributed"
# Octavia's OVN provider checks its members from such a port.
HEALTH_MONITOR_OWNER = "ovn-lb-hm:distributed"
# It reserves a load balancer's address with such a port, which no host ever has.
BALANCER_VIP_OWNER = "ovn-lb:vip"
FLOATING_IP_OWNER = "network:floatingip"
COMPUTE_OWNER_PREFIX = "compute:"
ROUTER_INTERFACE_OWNERS = (
    "network:router_interface",
    "network:router_interface_distributed",
    "network:ha_router_replicated_interface",
)
ROUTER_GATEWAY_OWNER = "network:router_gateway"
ROUTER_OWNERS = (*ROUTER_INTERFACE_OWNERS, ROUTER_GATEWAY_OWNER)
VPN_OWNERS = VPN_GATEWAY_OWNER, VPN_TRANSIT_OWNER = (
    "network:vpn_router_gateway",
    "network:vpn_namespace",
)
# Their ports go with their network, and keep no subnet from being deleted.
SELF_DELETING_OWNERS = ("network:dhcp", METADATA_OWNER, "network:floatingip_agent_gateway")

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class AgentKeys(NamedTuple):
    """Where in Chassis_Private one of Neutron's agents is noted."""

    id: str
    last_ping_answered: str
    description: str


METADATA_AGENT_KEYS = AgentKeys(
    "neutron:ovn-metadata-id", "neutron:ovn-metadata-sb-cfg", "neutron:description-metadata"
)
OVN_AGENT_KEYS = AgentKeys(
    "neutron:ovn-neutron-agent-id",
    "neutron:ovn-neutron-agent-sb-cfg",
    "neutron:description-neutron-agent",
)


VPN_AGENT_KEYS = AgentKeys(
    "neutron:ovn-vpnagent-id", "neutron:ovn-vpnagent-sb-cfg", "neutron:description-vpnagent"
)


def is_uuid(text: str) -> bool:
    return _UUID.fullmatch(text) is not None


def switch_name(network_id: str) -> str:
    return SWITCH_PREFIX + network_id


def metadata_name(network_id: str) -> str:
    """The `device_id` of a network's metadata port, and the name of its namespace on a host."""
    return METADATA_PREFIX + network_id


def is_metadata_port(device_owner: str, device_id: str) -> bool:
    return device_owner == METADATA_OWNER and device_id.startswith(METADATA_PREFIX)


def is_trusted(device_owner: str) -> bool:
    """The network's own ports are exempt from port security and security groups."""
    return device_owner.startswith("network:")


def is_network_device(device_owner: str) -> bool:
    return device_owner.startswith(("network:", "neutron:"))
