"""The scenario about machines on switches. Its Neutron needs networking-generic-switch."""

from harness.parity.builders import at, provider, subnet
from harness.switch import cabled

CONFIG = {
    "ml2": {"mechanism_drivers": "ovn,genericswitch"},
    "genericswitch:tor": {"device_type": "netmiko_fake", "ngs_physical_networks": "public"},
}
_PXE = [
    {"opt_name": "tag:!ipxe,67", "opt_value": "undionly.kpxe"},
    {"opt_name": "tag:ipxe,67", "opt_value": "http://192.0.2.5:8080/boot.ipxe"},
    {"opt_name": "66", "opt_value": "192.0.2.5"},
    {"opt_name": "150", "opt_value": "192.0.2.5"},
    {"opt_name": "server-ip-address", "opt_value": "192.0.2.5"},
    {"opt_name": "210", "opt_value": "/tftpboot/"},
]
_SHOWN = "fields=status&fields=binding:vif_type&fields=binding:vif_details"


def play(t):
    t.chassis("gw-1", physnets=["public"], gateway=True, name="gw-1")
    network = t.create("networks", provider("vlan", "public", 55))
    subnet(t, network, "10.55.0.0/24")
    machine = {"binding:vnic_type": "baremetal", "extra_dhcp_opts": _PXE}
    port = t.create("ports", machine, network_id=network["id"], fixed_ips=at("10.55.0.9"))
    path = f"ports/{port['id']}"
    for cabling, vif_type in (
        (cabled("eth1", switch="unknown"), "binding_failed"),
        (cabled("eth1"), "other"),
        ({"binding:host_id": "", "binding:profile": {}}, "unbound"),
    ):
        t.unrecorded("PUT", path, {"port": cabling})
        t.settle()
        t.request("GET", f"{path}?{_SHOWN}")
        t.rows(f"while it is {vif_type}")
