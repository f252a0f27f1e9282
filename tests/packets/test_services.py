"""Trunks, tags, QoS, names, private VLANs and logs, as guests meet them."""

import contextlib
import socket
import struct

import pytest

from deuteron.lab.processes import wait_for
from harness import frames
from harness.project import Project


@pytest.fixture
def network(project):
    return project.network("10.0.0.0/24")


def test_tagged_frames_reach_a_subport_and_come_from_it(project, boot, network, settle):
    inner = project.network("10.1.0.0/24")
    parent, peer, subport = boot(network, 0), boot(inner, 1), project.port(inner)
    address, mac = subport["fixed_ips"][0]["ip_address"], frames.mac_of(subport)
    tagged = {"port_id": subport["id"], "segmentation_type": "vlan", "segmentation_id": 100}
    project.create("trunks", port_id=parent.port_id, sub_ports=[tagged])
    assert project.status(subport) == "ACTIVE"
    settle()
    with frames.Wire(parent) as wire:

        def is_answered():
            wire.send(frames.arp(mac, address, peer.ip, tag=100))
            return any(
                tag == 100 and frame[6:12] == frames.mac_of(peer.port)
                for frame, tag in wire.catch()
            )

        def is_reached():
            peer.can_ping(address)
            return any(
                tag == 100 and frame[:6] == mac and frame[12:14] == b"\x08\0"
                for frame, tag in wire.catch()
            )

        wait_for("an answer to the subport", is_answered)
        wait_for("a ping of the subport", is_reached)


@pytest.mark.parametrize("is_transparent", [True, False])
def test_only_a_transparent_network_carries_guests_tags(project, boot, is_transparent):
    network = project.network(
        "10.0.0.0/24", vlan_transparent=is_transparent, port_security_enabled=False
    )
    sender, receiver = boot(network, 0), boot(network, 1)
    with frames.Wire(sender) as out, frames.Wire(receiver) as wire:

        def arrives(tag):
            out.send(frames.arp(frames.mac_of(sender.port), "10.9.0.1", "10.9.0.2", tag=tag))
            return any(
                seen == tag and frame.endswith(b"\x0a\x09\0\2") for frame, seen in wire.catch()
            )

        wait_for("a plain frame", lambda: arrives(None))
        assert arrives(7) == is_transparent


def test_a_rate_limit_bites_and_packets_are_marked(project, boot, network, settle):
    sender, receiver = boot(network, 0), boot(network, 1)
    wait_for("the way to be open", lambda: sender.can_ping(receiver.ip))
    out, sink = (each.namespace.socket(kind=socket.SOCK_DGRAM) for each in (sender, receiver))

    def marks_of_a_burst():
        marks = []
        for _ in range(60):
            out.sendto(bytes(1250), (receiver.ip, 5000))
        with contextlib.suppress(TimeoutError):
            while True:
                marks.append(sink.recvmsg(2000, 64)[1][0][2][0] >> 2)
        return marks

    with out, sink:
        sink.bind(("", 5000))
        sink.settimeout(0.5)
        sink.setsockopt(socket.IPPROTO_IP, socket.IP_RECVTOS, 1)
        wait_for("a whole burst", lambda: marks_of_a_burst() == [0] * 60)
        policy = project.create("qos/policies")
        project.update(f"networks/{network['id']}", qos_policy_id=policy["id"])
        rules = f"qos/policies/{policy['id']}"
        project.create(f"{rules}/bandwidth_limit_rules", max_kbps=10, max_burst_kbps=100)
        project.create(f"{rules}/dscp_marking_rules", dscp_mark=16)
        settle()
        marks = wait_for("marked packets", lambda: [mark for mark in marks_of_a_burst() if mark])
    assert set(marks) == {16}
    assert len(marks) < 30


def ask(guest, name, type_):
    """The data of the first answer, from an address at which no resolver runs."""
    question = b"".join(bytes([len(label)]) + label.encode() for label in name.split("."))
    query = struct.pack("!6H", 1, 0x100, 1, 0, 0, 0) + question + struct.pack("!BHH", 0, type_, 1)
    with (
        guest.namespace.socket(kind=socket.SOCK_DGRAM) as client,
        contextlib.suppress(TimeoutError),
    ):
        client.settimeout(0.5)
        client.sendto(query, ("10.0.0.1", 53))
        return client.recv(512)[len(query) :]
    return b""


def test_a_name_resolves_both_ways_until_it_changes(project, boot, network):
    project.router(None, network)
    web, client = boot(network, 0, dns_name="web"), boot(network, 1)
    for name in ("web", "web.cloud.test"):
        wait_for(name, lambda name=name: ask(client, name, 1).endswith(socket.inet_aton(web.ip)))
    pointer = ".".join(reversed(web.ip.split("."))) + ".in-addr.arpa"
    assert ask(client, pointer, 12).endswith(b"\3web\5cloud\4test\0")
    project.update(f"ports/{web.port_id}", dns_name="app")
    wait_for("the new name", lambda: ask(client, "app", 1))
    assert not ask(client, "web", 1)


def test_a_private_vlan_lets_only_communities_and_promiscuous_ports_talk(project, boot):
    network = project.network("10.0.0.0/24", pvlan=True)
    red = {"pvlan_type": "community", "pvlan_community": "red"}
    hub, lonely = boot(network, 0), boot(network, 0, pvlan_type="isolated")
    first, second = boot(network, 0, **red), boot(network, 1, **red)
    for source, target in (lonely, hub), (second, hub), (first, second):
        wait_for("a ping", lambda source=source, target=target: source.can_ping(target.ip))
    assert not lonely.can_ping(first.ip)
    assert not second.can_ping(lonely.ip)


def test_only_the_logging_projects_drops_are_logged(lab, project, boot, network, settle):
    prober = boot(network, 0, port_security_enabled=False)
    with Project(lab) as other:
        group = other.create("security-groups")
    ours, theirs = boot(network, 0), boot(network, 0, security_groups=[group["id"]])
    with Project(lab, project.id, "manager,member,reader") as manager:
        log = manager.create("log/logs", resource_type="security_group", event="DROP")
    settle()

    def logged():
        for target in (theirs, ours):
            assert not prober.can_ping(target.ip)
        lines = (lab.hosts[0].home / "ovn-controller.log").read_text().splitlines()
        return [line for line in lines if "acl_log" in line]

    lines = wait_for("a logged drop", logged)
    project.delete(f"log/logs/{log['id']}")
    assert all(f'name="neutron-{log["id"]}", verdict=drop' in line for line in lines)
    assert not any(f"nw_dst={theirs.ip}," in line for line in lines)
