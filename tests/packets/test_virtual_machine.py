"""A kernel of its own on a tap device, where the other tests have a namespace on a veth."""

import json

from deuteron.core.names import METADATA_IPV4
from harness.virtual_machine import VirtualMachine

SCRIPT = """
ip -4 -o addr show eth0 | awk '{{ print $4 }}'
ip -o link show eth0 | awk '{{ print $5 }}'
fetch() {{ wget -qO- http://{metadata}/openstack/latest/$1; }}
until fetch meta_data.json; do sleep 0.2; done; echo
fetch network_data.json; echo
fetch user_data | wc -c
ping -c1 -W20 -s {largest} {neighbour} | grep -o '1 packets received'
"""


def test_a_virtual_machine_gets_its_lease_and_metadata(lab, project, compute, boot, tmp_path):
    network, host = project.network("10.0.0.0/24", mtu=1400), lab.hosts[0]
    neighbour = boot(network, host=1)
    port = compute.bind(compute.create_port("real", network["id"]), host.name)
    lab.nova.servers[port["device_id"]].user_data = bytes(100_000)
    script = SCRIPT.format(metadata=METADATA_IPV4, neighbour=neighbour.ip, largest=1400 - 28)
    with VirtualMachine(host, port, tmp_path) as machine:
        lab.nova.wait_for_event("network-vif-plugged", port["id"])
        address, mtu, identity, network_data, size, ping = machine.run(script)
    assert (address, mtu) == (f"{port['fixed_ips'][0]['ip_address']}/24", "1400")
    assert json.loads(identity)["uuid"] == port["device_id"]
    (link,), (addressing,) = (json.loads(network_data)[key] for key in ("links", "networks"))
    assert (link["ethernet_mac_address"], link["mtu"]) == (port["mac_address"], 1400)
    assert (addressing["type"], addressing["network_id"]) == ("ipv4_dhcp", network["id"])
    assert (size, ping) == ("100000", "1 packets received")
