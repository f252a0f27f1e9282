import os
import signal
import uuid

import pytest

from deuteron.core.names import METADATA_IPV4, METADATA_IPV6
from deuteron.lab.guests import Guest
from deuteron.lab.processes import wait_for
from tests.agent.support import (
    ask,
    devices,
    inner_link,
    inside,
    logged,
    metric,
    name_of,
    namespace,
    objects,
    processes,
    reconfigure,
)

ALWAYS = f"{METADATA_IPV4}/32"


def test_a_namespace_follows_its_addresses_and_mtu(project, compute, boot, host):
    network = project.network("10.0.0.0/24", "10.1.0.0/24", "10.2.0.0/24")
    subnets = {s["cidr"]: s["id"] for s in project.get("subnets", network_id=network["id"])}

    def boot_in(cidr):
        return boot(network, host, cidr, fixed_ips=[{"subnet_id": subnets[cidr]}])

    def wait_for_addresses(*cidrs):
        wait_for("the addresses", lambda: inner_link(host, network)["cidrs"] == {ALWAYS, *cidrs})

    first, second = boot_in("10.0.0.0/24"), boot_in("10.1.0.0/24")
    assert [name_of(first), name_of(second)] == ["10.0.0.0/24", "10.1.0.0/24"]
    wait_for_addresses("10.0.0.2/24", "10.1.0.2/24")
    built = objects(host, network)
    compute.destroy(second.port_id)
    wait_for_addresses("10.0.0.2/24")

    (own,) = project.get("ports", network_id=network["id"], device_owner="network:distributed")
    kept = [entry for entry in own["fixed_ips"] if entry["ip_address"] != "10.0.0.2"]
    project.update(f"ports/{own['id']}", fixed_ips=[*kept, {"ip_address": "10.0.0.99"}])
    project.update(f"networks/{network['id']}", mtu=1300)
    wait_for_addresses("10.0.0.99/24")
    wait_for("the MTU", lambda: inner_link(host, network)["mtu"] == 1300)
    assert "mtu 1300" in host.namespace.run("ip", "link", "show", devices(network)[0])
    wait_for("the new route", lambda: "10.0.0.99" in first.lease()["staticroutes"])
    assert name_of(first) == "10.0.0.0/24"

    subnets["six"] = project.subnet(network, "2001:db8::/64")["id"]
    for _ in range(2):
        six = boot_in("six")
        assert name_of(six, 6) == "six"
        assert f"{METADATA_IPV6}/128" in inner_link(host, network)["cidrs"]
        compute.destroy(six.port_id)
        wait_for_addresses("10.0.0.99/24")
    assert objects(host, network) == built
    assert "tx-checksumming: off" in inside(host, network, "ethtool", "-k", devices(network)[1])


def test_a_port_that_appears_bound_in_one_update_is_served(project, boot, host):
    """LP#2017748"""
    wait_for("the agent", lambda: metric(host, "southbound_connected"))
    host.agent.signal(signal.SIGSTOP)
    try:
        guest = boot(project.network("10.0.0.0/24"), host)
    finally:
        host.agent.signal(signal.SIGCONT)
    assert name_of(guest, timeout=5) == "vm"


@pytest.mark.warns("Repaired port")
def test_a_migrations_target_is_ready_before_the_guest_arrives(lab, project, boot, request):
    network, (source, target) = project.network("10.0.0.0/24"), lab.hosts
    guest = boot(network, source, "moving")
    name_of(guest)
    twin = Guest(target, guest.port_id, guest.port["mac_address"])
    request.addfinalizer(twin.destroy)
    twin.plug()

    def request_chassis(*hosts):
        wanted = ",".join(host.name for host in hosts)
        edit = "set", "Logical_Switch_Port", guest.port_id, f'options:requested-chassis="{wanted}"'
        lab.central.nbctl("--wait=hv", *edit)

    # It would put the row right.
    lab.server.signal(signal.SIGSTOP)
    try:
        request_chassis(source, target)
        wait_for("the target", lambda: namespace(network) in target.agent_namespaces())
        assert ask(guest) == (200, b"moving")
        request_chassis(source)
        wait_for("the abort", lambda: namespace(network) not in target.agent_namespaces())
        request_chassis(source, target)
        guest.namespace.run("ip", "link", "set", "eth0", "down")
        twin.power_on()
        twin.lease()
        assert name_of(twin) == "moving"
        built = objects(target, network)
        request_chassis(target)
        wait_for("the source", lambda: namespace(network) not in source.agent_namespaces())
        assert ask(twin) == (200, b"moving")
        assert objects(target, network) == built
    finally:
        request_chassis(source)
        lab.server.signal(signal.SIGCONT)


@pytest.mark.warns("Repaired port")
def test_a_metadata_port_that_comes_after_its_guests_is_found(lab, project, boot, host):
    network = project.network("10.0.0.0/24")
    (own,) = project.get("ports", network_id=network["id"], device_owner="network:distributed")
    guest = boot(network, host)
    name_of(guest)
    # It would put the row right.
    lab.server.signal(signal.SIGSTOP)
    try:
        lab.central.nbctl("lsp-del", own["id"])
        wait_for("the teardown", lambda: namespace(network) not in host.agent_namespaces())
    finally:
        lab.server.signal(signal.SIGCONT)
    assert name_of(guest) == "vm"


@pytest.mark.warns("Cannot set up network")
def test_a_broken_namespace_stops_no_other_and_is_mended(project, boot, host):
    broken, sound = project.network("10.0.0.0/24"), project.network("10.0.0.0/24")
    path = f"/run/netns/{namespace(broken)}"
    host.namespace.run("mkdir", "-p", path)
    waiting = boot(broken, host, "waiting")
    assert name_of(boot(sound, host, "sound")) == "sound"
    logged(host, f"Cannot set up network {broken['id']}")
    assert metric(host, "networks_failing") == 1
    # As a crash would leave it.
    host.namespace.script(f"rmdir {path}", f"touch {path}")
    assert name_of(waiting) == "waiting"
    assert metric(host, "networks_failing") == 0
    host.namespace.run("ip", "link", "del", devices(broken)[0])
    assert name_of(waiting) == "waiting"
    host.vsctl("del-port", devices(broken)[0])
    assert name_of(waiting) == "waiting"
    host.namespace.run("ip", "netns", "del", namespace(broken))
    wait_for("the namespace", lambda: namespace(broken) in host.agent_namespaces())
    assert name_of(waiting) == "waiting"


@pytest.mark.warns("has no bridge")
def test_the_ports_move_with_the_integration_bridge(lab, project, boot, host):
    network, bridge = project.network("10.0.0.0/24"), f"br-{uuid.uuid4().hex[:6]}"
    guest = boot(network, host)
    name_of(guest)
    device = devices(network)[0]
    announced = "wait-until", "Chassis_Private", host.chassis
    # It would release the guest, which stays behind.
    host.controller.signal(signal.SIGSTOP)
    try:
        host.vsctl("set", "Open_vSwitch", ".", f"external_ids:ovn-bridge={bridge}")
        logged(host, f"has no bridge {bridge}")
        host.vsctl(
            "add-br", bridge, "--", "set", "Bridge", bridge, f"datapath_type={host.datapath}"
        )
        wait_for("the move", lambda: host.vsctl("port-to-br", device) == bridge)
        lab.central.sbctl(*announced, f'external_ids:"neutron:ovn-bridge"={bridge}')
    finally:
        host.vsctl("remove", "Open_vSwitch", ".", "external_ids", "ovn-bridge")
        host.vsctl("--if-exists", "del-br", bridge)
        host.controller.signal(signal.SIGCONT)
    lab.central.sbctl(*announced, 'external_ids:"neutron:ovn-bridge"=br-int')
    assert name_of(guest) == "vm"


def test_namespaces_and_haproxies_that_were_left_are_taken_over(lab, project, compute, boot):
    """Neutron's agent leaves the same behind as ours does when it is killed."""
    host = lab.hosts[1]
    networks = [project.network("10.0.0.0/24", "2001:db8::/64") for _ in range(2)]
    staying, leaving = (boot(network, host) for network in networks)
    assert name_of(staying) == name_of(leaving)
    built = objects(host, networks[0])
    haproxies = [folder for network in networks for folder in processes(host, network["id"])]
    assert len(haproxies) == 2
    # The first is nsenter.
    agent = processes(host, "agent.ini")[1]
    os.kill(int(agent.name), signal.SIGKILL)
    host.agent.process.wait()
    compute.destroy(leaving.port_id)
    assert all((folder / "ns/net").exists() for folder in haproxies)
    try:
        reconfigure(host, {"deuteron": {"metadata_frontend": "builtin"}})
        wait_for("the eviction", lambda: not any((f / "ns/net").exists() for f in haproxies))
        assert name_of(staying) == name_of(staying, 6) == "vm"
        wait_for("the teardown", lambda: namespace(networks[1]) not in host.agent_namespaces())
        assert objects(host, networks[0]) == built
    finally:
        reconfigure(host)
