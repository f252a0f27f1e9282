import signal

import pytest

from deuteron.lab.hosts import PHYSNET
from deuteron.lab.processes import wait_for


def test_a_real_client_leases_what_the_subnet_says(project, boot):
    network = project.network(mtu=1400)
    routes = [{"destination": "10.9.0.0/16", "nexthop": "10.0.0.9"}]
    project.subnet(network, "10.0.0.0/24", host_routes=routes, dns_nameservers=["10.0.0.53"])
    lease = boot(network).leased
    assert (lease["router"], lease["dns"], lease["mtu"]) == ("10.0.0.1", "10.0.0.53", "1400")
    assert lease["staticroutes"].split() == [
        *("169.254.169.254/32", "10.0.0.2"),
        *("10.9.0.0/16", "10.0.0.9"),
        *("0.0.0.0/0", "10.0.0.1"),
    ]


def test_a_changed_mtu_and_dhcp_switch_reach_the_guest(lab, project, boot):
    network = project.network("10.0.0.0/24")
    guest = boot(network)
    project.update(f"networks/{network['id']}", mtu=1300)
    lab.central.nbctl("--wait=hv", "sync")
    assert guest.lease()["mtu"] == "1300"
    project.update(f"subnets/{network['subnets'][0]}", enable_dhcp=False)
    lab.central.nbctl("--wait=hv", "sync")
    assert guest.lease(tries=1) is None


def test_the_default_group_admits_its_members_only(project, boot):
    network, other_group = project.network("10.0.0.0/24"), project.create("security-groups")
    one, two = boot(network, 0), boot(network, 1)
    stranger = boot(network, 0, security_groups=[other_group["id"]])
    assert one.can_ping(two.ip, "-s", str(1442 - 28))
    assert one.can_connect(two, two.ip, 22)
    assert not stranger.can_ping(two.ip)


def test_a_rule_opens_its_port_until_it_is_deleted(lab, project, boot):
    network, group = project.network("10.0.0.0/24"), project.create("security-groups")
    client, server = boot(network, 0), boot(network, 1, security_groups=[group["id"]])
    web = {"protocol": "tcp", "port_range_min": 80, "port_range_max": 81}
    rule = project.rule(group, **web, remote_ip_prefix=client.ip)
    lab.central.nbctl("--wait=hv", "sync")
    wait_for("the rule", lambda: client.can_connect(server, server.ip, 81))
    assert not client.can_connect(server, server.ip, 82)
    project.delete(f"security-group-rules/{rule['id']}")
    lab.central.nbctl("--wait=hv", "sync")
    wait_for("the rule to go", lambda: not client.can_connect(server, server.ip, 81))


def test_port_security_stops_a_spoofed_address(lab, project, boot):
    network = project.network("10.0.0.0/24")
    spoofer, target = boot(network, 0), boot(network, 1, port_security_enabled=False)
    spoofer.namespace.run("ip", "addr", "add", "10.0.0.200/24", "dev", "eth0")
    assert spoofer.can_ping(target.ip)
    assert not spoofer.can_ping(target.ip, "-I", "10.0.0.200")
    project.update(f"ports/{spoofer.port_id}", port_security_enabled=False, security_groups=[])
    wait_for("the spoof to pass", lambda: spoofer.can_ping(target.ip, "-I", "10.0.0.200"))


def test_ipv6_crosses_hosts(project, boot):
    network = project.network("10.0.0.0/24", "fd00::/64")
    guests = boot(network, 0), boot(network, 1)
    for guest in guests:
        guest.ip6 = guest.port["fixed_ips"][1]["ip_address"]
        guest.namespace.run("ip", "addr", "add", f"{guest.ip6}/64", "dev", "eth0")
    wait_for("TCP over IPv6", lambda: guests[0].can_connect(guests[1], guests[1].ip6, 22))


@pytest.mark.parametrize("network_type", ["flat", "vlan"])
def test_a_provider_network_crosses_hosts_on_its_wire(project, boot, network_type):
    provider = {"provider:network_type": network_type, "provider:physical_network": PHYSNET}
    network = project.network("10.0.0.0/24", **provider)
    one, two = boot(network, 0), boot(network, 1)
    wait_for("a full-size ping", lambda: one.can_ping(two.ip, "-s", str(1500 - 28)))
    one.host.fabric.run("ip", "link", "set", "provider1", "down")
    try:
        assert not one.can_ping(two.ip)
    finally:
        one.host.fabric.run("ip", "link", "set", "provider1", "up")
    for guest in (one, two):
        project.delete(f"ports/{guest.port_id}")
    project.delete(f"networks/{network['id']}")


def test_unplugging_takes_the_port_down(lab, project, boot):
    guest = boot(project.network("10.0.0.0/24"))
    guest.unplug()
    lab.nova.wait_for_event("network-vif-unplugged", guest.port_id)
    assert project.status(guest.port) == "DOWN"


@pytest.mark.warns("is dead")
def test_a_host_whose_controller_is_silent_takes_no_port(lab, project):
    network, host = project.network(), lab.hosts[1]

    def binds():
        return project.bound_port(network, host.name)["binding:vif_type"] == "ovs"

    assert binds()
    host.controller.signal(signal.SIGSTOP)
    try:
        wait_for("the host to count as dead", lambda: not binds())
    finally:
        host.controller.signal(signal.SIGCONT)
    wait_for("the host to count as alive", binds)
