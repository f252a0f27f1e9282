import json
import socket
import sys
from pathlib import Path

import pytest

from deuteron.core.names import METADATA_IPV4, METADATA_IPV6
from deuteron.lab.processes import wait_for
from tests.agent.support import HOSTNAME, ask, logged, metric, name_of, status_from

CLOUD_INIT = Path(__file__).parents[2] / ".tools/cloud-init"
READ_AS_CLOUD_INIT = """
import json, sys
from cloudinit.sources.DataSourceOpenStack import read_metadata_service
found = [read_metadata_service(url, retries=0) for url in sys.argv[1:]]
print(json.dumps([
    [f["metadata"]["instance-id"], f["ec2-metadata"]["hostname"], f["userdata"].hex()]
    for f in found
]))
"""


def test_each_guest_gets_its_own_data_and_only_that(project, boot, either_host):
    one, other = (project.network("10.0.0.0/24", "2001:db8::/64") for _ in range(2))
    red = boot(one, either_host, "red")
    green = boot(one, either_host, "green")
    twin = boot(other, either_host, "twin", mac_address=red.port["mac_address"])
    assert twin.ip == red.ip
    claims = {
        "X-Instance-ID": green.server.id,
        "X-Tenant-ID": "another",
        "X-Forwarded-For": green.ip,
        "X-OVN-Network-ID": other["id"],
        "X-Metadata-Provider": "nsx",
        "Connection": "X-OVN-Network-ID, X-Forwarded-For",
    }
    for version in (4, 6):
        assert [name_of(guest, version) for guest in (red, green, twin)] == ["red", "green", "twin"]
        assert ask(red, headers=claims, ip_version=version) == (200, b"red")
        headers = red.server.requests[-1].headers
        assert {name for name in headers if name.startswith("X-")} == {
            *("X-Forwarded-For", "X-Instance-ID", "X-Tenant-ID", "X-Instance-ID-Signature")
        }
        assert headers["X-Forwarded-For"].startswith(red.ip if version == 4 else "fe80::f816:3eff")

    red.server.user_data = bytes(range(256)) * 256
    urls = f"http://{METADATA_IPV4}", f"http://[{METADATA_IPV6}%25eth0]"
    done = red.run(
        "env", f"PYTHONPATH={CLOUD_INIT}", sys.executable, "-c", READ_AS_CLOUD_INIT, *urls
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == [[red.server.id, "red", red.server.user_data.hex()]] * 2


def test_an_ipv6_only_network_is_served(project, boot, either_host):
    assert name_of(boot(project.network("2001:db8::/64"), either_host, "six"), 6) == "six"


@pytest.mark.warns("Refused 10.0.0")
def test_a_reused_address_belongs_to_its_new_port_at_once(project, compute, boot, host):
    network = project.network("10.0.0.0/24")
    boot(network, host, "keeps the namespace")
    old = boot(network, host, "old")
    assert name_of(old) == "old"
    compute.destroy(old.port_id)
    project.delete(f"ports/{old.port_id}")
    assert (
        name_of(boot(network, host, "new", fixed_ips=[{"ip_address": old.ip}]), timeout=2) == "new"
    )


def test_a_guest_that_takes_anothers_address_gets_no_reply(project, boot, host):
    network = project.network("10.0.0.0/24", port_security_enabled=False)
    owner, thief = boot(network, host, "owner"), boot(network, host, "thief")
    assert name_of(thief) == "thief"
    # Only the thief is left to answer ARP.
    owner.namespace.run("ip", "addr", "flush", "dev", "eth0")
    thief.namespace.run("ip", "addr", "add", f"{owner.ip}/24", "dev", "eth0")
    thief.run("ip", "route", "replace", METADATA_IPV4, "via", "10.0.0.2", "src", owner.ip)
    with pytest.raises(TimeoutError):
        ask(thief, timeout=0.5)
    assert not owner.server.requests


@pytest.mark.warns("Refused 10.0.0")
def test_an_address_of_two_ports_or_of_no_instance_gets_404(lab, project, boot, host):
    network = project.network("10.0.0.0/24")
    first, second = boot(network, host), boot(network, host)
    name_of(first)
    # northd would put the row right at once.
    lab.central.northd.kill()
    try:
        edit = "set", "Port_Binding", second.port_id
        lab.central.sbctl(*edit, f'external_ids:"neutron:cidrs"="{first.ip}/24"')
        wait_for("a 404", lambda: ask(first)[0] == 404)
        logged(host, "all have that address")
    finally:
        lab.central.northd.start()
    assert name_of(first) == "vm"
    project.update(f"ports/{first.port_id}", device_id="a\r\nX-Instance-ID: b")
    wait_for("a 404", lambda: ask(first)[0] == 404)


def test_the_replica_holds_only_this_hosts_ports(lab, project, boot, host):
    network = project.network("10.0.0.0/24")
    for _ in range(3):
        project.port(network)
    boot(project.network("10.0.0.0/24"), lab.hosts[1])
    name_of(boot(network, host))
    # The guest's, and its network's metadata port.
    assert metric(host, "port_bindings") == 2


@pytest.mark.warns("No port found")
def test_the_unix_socket_needs_one_network_and_one_address(lab, project, boot):
    host, network = lab.hosts[1], project.network("10.0.0.0/24")
    guest = boot(network, host)
    name_of(guest)
    path = Path(f"/proc/{host.namespace.pid}/root/run/agent/metadata_proxy")
    assert path.stat().st_mode & 0o777 == 0o600

    def status(*headers):
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(str(path))
            connection.sendall("\r\n".join([f"GET {HOSTNAME} HTTP/1.0", *headers, "", ""]).encode())
            return status_from(connection)

    named, address = f"X-OVN-Network-ID: {network['id']}", f"X-Forwarded-For: {guest.ip}"
    assert status(named, address) == 200
    assert status(named, "X-Forwarded-For: 10.0.0.99") == 404
    logged(host, f"No port found in network {network['id']} with IP address 10.0.0.99")
    for headers in ([named], [address], [named, named, address], [named, f"{address}, 10.0.0.9"]):
        assert status(*headers) == 400
