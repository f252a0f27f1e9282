"""The check with a real hypervisor and a real guest."""

import json
import re
import signal
import uuid

from deuteron.core.names import METADATA_IPV4
from deuteron.lab.network_data import Interface, network_data
from deuteron.lab.processes import wait_for
from harness import northbound
from tools.conformance.openstack import guest_image

# Of 1500 bytes, IPv4 takes 20 and Geneve 38.
_MTU = 1442
_LONGEST_BOOT = 1500
_USER_DATA = f"""#!/usr/bin/python3
import json, socket, subprocess, urllib.request
url = "http://{METADATA_IPV4}/openstack/latest/network_data.json"
(_, link) = json.loads(subprocess.check_output(["ip", "--json", "address"]))
report = {{
    "hostname": socket.gethostname(),
    "mtu": link["mtu"],
    "addresses": [each["local"] for each in link["addr_info"] if each["scope"] == "global"],
    "network_data": json.load(urllib.request.urlopen(url)),
}}
print("REPORT", json.dumps(report), "END", file=open("/dev/ttyS0", "w"))
"""


def a_real_server_boots_and_runs_its_user_data(stage):
    openstack, api, home = stage.openstack, stage.lab.api, stage.lab.home
    image = guest_image.upload(stage.services.glance, home / "image")
    hypervisor = stage.start_hypervisor()
    network = _dual_stack_network(stage)
    (home / "user-data").write_text(_USER_DATA)
    openstack("flavor create --ram 512 --disk 1 real")

    # While OVN cannot see the port, Nova must keep the guest paused.
    hypervisor.host.controller.signal(signal.SIGSTOP)
    try:
        server = openstack(
            f"server create --flavor real --image {image} --network real "
            f"--user-data {home}/user-data --host {hypervisor.host.name} real"
        )["id"]
        stage.wait("a paused guest", lambda: _is_paused(stage, hypervisor, server))
        (port,) = api.get("ports", device_id=server)
        assert (openstack("server show real")["status"], port["status"]) == ("BUILD", "DOWN")
    finally:
        hypervisor.host.controller.signal(signal.SIGCONT)
    stage.wait_for_server(server, "ACTIVE", hypervisor.host.name)
    assert api.get(f"ports/{port['id']}")["status"] == "ACTIVE"
    log = f"nova-compute-{hypervisor.host.name}"
    assert stage.has_logged(log, "seconds for network-vif-plugged")

    report = _report(stage, hypervisor.console(server))
    addresses = [entry["ip_address"] for entry in port["fixed_ips"]]
    assert (report["hostname"], report["mtu"]) == ("real", _MTU), report
    assert set(report["addresses"]) == set(addresses), report
    subnets = api.get("subnets", network_id=network)
    stand_in = network_data([Interface(port, api.get(f"networks/{network}"), subnets)])
    assert report["network_data"] == stand_in, (report, stand_in)
    _ping_from_another_host(stage, network, next(each for each in addresses if "." in each))

    second = openstack("port create --network real second")["id"]
    openstack("server add port real second")
    stage.wait_for_port(second, "ACTIVE")
    openstack("server delete --wait real")
    stage.wait_for_port(second, "DOWN")
    assert api.get("ports", device_id=server) == []
    assert not hypervisor.virsh("list", "--all")
    assert f"tap{port['id'][:11]}" not in hypervisor.host.vsctl("list-ports", "br-int")
    northbound.assert_in_sync(stage.lab)


def _dual_stack_network(stage):
    network = stage.openstack("network create real")["id"]
    slaac = "--ip-version 6 --ipv6-address-mode slaac --ipv6-ra-mode slaac"
    for line in (
        "subnet create --network real --subnet-range 10.7.0.0/24 --dns-nameserver 10.7.0.53 four",
        f"subnet create --network real --subnet-range 2001:db8:7::/64 {slaac} six",
        "router create real",
        "router add subnet real four",
        "router add subnet real six",
    ):
        stage.openstack(line)
    return network


def _is_paused(stage, hypervisor, server_id):
    server = stage.nova.get(f"/v2.1/servers/{server_id}")
    assert server["status"] == "BUILD", server
    return server_id in hypervisor.virsh("list", "--state-paused", "--uuid")


def _report(stage, console):
    """What the user-data has printed."""
    try:
        wait_for("the user-data", lambda: b" END" in console.read_bytes(), _LONGEST_BOOT)
    finally:
        (stage.out / "console.log").write_bytes(console.read_bytes())
    return json.loads(re.search(rb"REPORT (.*) END", console.read_bytes())[1])


def _ping_from_another_host(stage, network, address):
    host = stage.lab.hosts[0]
    binding = f"--host {host.name} --device {uuid.uuid4()}"
    port = stage.openstack(f"port create --network {network} {binding} neighbour")["id"]
    neighbour = stage.plug(port, host)
    assert neighbour.lease(tries=60)["mtu"] == str(_MTU)
    stage.wait("a ping of full size", lambda: neighbour.can_ping(address, "-s", str(_MTU - 28)))
    neighbour.destroy()
