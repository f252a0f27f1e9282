"""Each question is put to real packets and to `trace`, and the two must agree."""

import socket

import pytest

from deuteron.lab.machines import Outside
from deuteron.lab.processes import wait_for
from harness import firewalls as fw
from harness import northbound as nb
from harness.command import deuteron
from harness.firewalls import ANYTHING, GROUPS, RULES
from harness.project import Project, refusal
from harness.tracing import tracer


def outcome(source, target, address, port):
    """The target listens, so a refusal is the network's."""
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    with target.namespace.socket(family) as listener, source.namespace.socket(family) as client:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(("", port))
        listener.listen()
        client.settimeout(0.7)
        try:
            client.connect((address, port))
        except TimeoutError:
            return "deny"
        except ConnectionRefusedError:
            return "reject"
    return "allow"


def expect(wanted, *question):
    """The first packet of a path may be spent on finding a MAC."""
    wait_for(f"{wanted} for {question[2:]}", lambda: outcome(*question) == wanted)
    assert outcome(*question) == wanted


def broken_step(trace):
    return next(step for step in trace.steps if step.state.value == "broken")


@pytest.fixture
def open_guest(project, boot):
    group = project.create("security-groups")
    for ethertype in ("IPv4", "IPv6"):
        project.rule(
            group, protocol="tcp", port_range_min=20, port_range_max=29, ethertype=ethertype
        )
    return lambda *args, **values: boot(*args, security_groups=[group["id"]], **values)


def test_the_first_matching_rule_decides_routed_traffic(lab, project, open_guest, settle):
    east, west = project.network("10.1.0.0/24"), project.network("10.2.0.0/24")
    router = project.router(None, east, west)
    one, two = open_guest(east, 0), open_guest(west, 1)
    ingress = (
        fw.tcp("deny", 21, name="ftp"),
        fw.tcp("reject", 23),
        fw.tcp("allow", "21:24"),
        fw.tcp("allow", 80),
    )
    group = fw.group(
        project, fw.interfaces(project, router, network_id=west["id"]), ingress, ANYTHING
    )
    settle()
    trace = tracer(lab)
    # The last is stopped by the security group.
    for port, wanted in {22: "allow", 21: "deny", 23: "reject", 25: "deny", 80: "deny"}.items():
        expect(wanted, one, two, two.ip, port)
        told = trace(one.port_id, two.port_id, "tcp", port)
        assert told.cause == {22: None, 80: "no_ingress_rule"}.get(port, "firewall")
    assert "ingress rule ftp" in broken_step(trace(one.port_id, two.port_id, "tcp", 21)).text

    # It keeps no state, so the ingress policy drops the replies to what goes out.
    expect("deny", two, one, one.ip, 22)
    assert trace(two.port_id, one.port_id, "tcp", 22).cause == "reply_firewall"
    replies = {"action": "allow", "protocol": "tcp", "source_port": "20:29"}
    fw.insert(project, group["ingress_firewall_policy_id"], replies)
    settle()
    expect("allow", two, one, one.ip, 22)
    assert trace(two.port_id, one.port_id, "tcp", 22).passes
    rule_id = fw.insert(project, group["egress_firewall_policy_id"], fw.tcp("reject", 22))
    settle()
    expect("reject", two, one, one.ip, 22)
    project.update(f"{RULES}/{rule_id}", enabled=False)
    settle()
    expect("allow", two, one, one.ip, 22)
    assert group["id"] in deuteron(lab, "explain", "router", router["id"]).stdout


def test_it_filters_ipv6(project, open_guest, settle):
    networks = [project.network(f"10.{n}.0.0/24", f"2001:db8:{n}::/64") for n in (1, 2)]
    router = project.router(None, *networks)
    one, two = guests = [open_guest(network, n) for n, network in enumerate(networks)]
    for guest, network in zip(guests, networks, strict=True):
        (guest.ip6,) = (a["ip_address"] for a in guest.port["fixed_ips"] if ":" in a["ip_address"])
        (subnet,) = project.get("subnets", network_id=network["id"], ip_version=6)
        guest.namespace.run("ip", "addr", "add", f"{guest.ip6}/64", "dev", "eth0", "nodad")
        guest.namespace.run("ip", "-6", "route", "add", "default", "via", subnet["gateway_ip"])
    ingress = (
        fw.tcp("allow", 22, ip_version=6, source_ip_address="2001:db8:1::/64"),
        fw.tcp("allow", 23),
    )
    fw.group(
        project, fw.interfaces(project, router, network_id=networks[1]["id"]), ingress, ANYTHING
    )
    settle()
    expect("allow", one, two, two.ip6, 22)
    expect("deny", one, two, two.ip6, 23)
    expect("deny", one, two, two.ip, 22)


def test_it_filters_snat_and_floating_traffic(lab, project, open_guest, public, settle):
    network = project.network("10.0.0.0/24")
    router, guest = project.router(public, network), open_guest(network)
    replies = {"action": "allow", "protocol": "tcp", "source_port": 443}
    egress = fw.tcp("reject", 25), {"action": "allow"}
    fw.group(
        project,
        fw.interfaces(project, router),
        [replies, fw.tcp("allow", 22, destination_ip_address=guest.ip)],
        egress,
    )
    settle()
    trace = tracer(lab)
    for port, wanted, cause in (
        (443, "allow", None),
        (25, "reject", "firewall"),
        (80, "deny", "reply_firewall"),
    ):
        expect(wanted, guest, lab.outside, Outside.FAR_AWAY, port)
        assert trace(guest.port_id, Outside.FAR_AWAY, "tcp", port).cause == cause
    address = project.floating_ip(public, guest.port_id)["floating_ip_address"]
    settle()
    for port, wanted, cause in (22, "allow", None), (23, "deny", "firewall"):
        expect(wanted, lab.outside, guest, address, port)
        assert trace(Outside.FAR_AWAY, guest.port_id, "tcp", port).cause == cause


def test_an_admins_group_comes_before_a_servers_security_groups(lab, project, open_guest, settle):
    network = project.network("10.0.0.0/24")
    one, two = open_guest(network, 0), open_guest(network, 1)
    ingress, egress = (
        (fw.tcp("deny", 23), *ANYTHING),
        (fw.tcp("reject", 25), fw.tcp("allow", "20:29")),
    )
    with Project(lab) as admin, Project(lab, project.id, "member,reader") as member:
        if not nb.has_column(lab, "ACL", "tier"):
            refused = refusal(fw.group, admin, [two.port_id], ingress, egress)
            assert (refused.status, refused.type) == (409, "FirewallGroupPortNotSupported")
            return
        group = fw.group(admin, [two.port_id], ingress, egress)
        settle()
        trace = tracer(lab)
        for port, cause in {22: None, 23: "firewall", 80: "no_ingress_rule"}.items():
            expect("deny" if cause else "allow", one, two, two.ip, port)
            assert trace(one.port_id, two.port_id, "tcp", port).cause == cause
        expect("reject", two, one, one.ip, 25)
        expect("allow", two, one, one.ip, 22)
        assert two.lease()["ip"] == two.ip

        wide_open = member.create("security-groups")
        member.rule(wide_open)
        member.update(f"ports/{two.port_id}", security_groups=[wide_open["id"]])
        assert refusal(member.create, GROUPS, ports=[two.port_id]).type == "FirewallGroupPortInUse"
        settle()
        expect("allow", one, two, two.ip, 80)
        expect("deny", one, two, two.ip, 23)
        member.update(f"ports/{two.port_id}", security_groups=[], port_security_enabled=False)
        settle()
        expect("deny", one, two, two.ip, 23)
        admin.update(f"{GROUPS}/{group['id']}", ports=[])
        settle()
        expect("allow", one, two, two.ip, 23)
        assert not [row for row in nb.rows(lab, "ACL", tier=1) if row["action"] != "drop"]


def test_a_group_that_allows_all_does_not_open_a_private_vlan(lab, project, open_guest, settle):
    network = project.network("10.0.0.0/24", pvlan=True)
    one, two = (open_guest(network, n, pvlan_type="isolated") for n in (0, 1))
    hub = open_guest(network, pvlan_type="promiscuous")
    if nb.has_column(lab, "ACL", "tier"):
        fw.group(project, [one.port_id, two.port_id], ANYTHING, ANYTHING)
    settle()
    expect("allow", hub, two, two.ip, 22)
    expect("deny", one, two, two.ip, 22)
