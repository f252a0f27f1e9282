"""What the server and the agent agree on for `evpn`. The names are Neutron's."""

# In the external_ids of a router's port into its VNI.
VNI_KEY = "vni"
VLAN_KEY = "vlan"

# The host's devices, through which FRR and OVN tell each other what they know. No packet uses them.
BRIDGE = "brevpn-0"
VXLAN = "vxlanevpn-0"
VLAN_PREFIX = "vl-0-"
DUMMY_PREFIX = "loevpn-"


def vrf(router_id: str) -> str:
    return f"vr{router_id[:13]}"
