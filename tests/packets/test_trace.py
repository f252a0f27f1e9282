"""`trace` must agree with real packets."""

import os
import random
import socket
from functools import partial

import pytest

from deuteron.core import names
from deuteron.lab.hosts import PHYSNET
from deuteron.lab.machines import Outside
from deuteron.lab.processes import wait_for
from harness.command import deuteron, deuteron_json
from harness.project import refusal
from harness.tracing import tracer

ROUNDS = int(os.environ.get("DEUTERON_TRACE_ROUNDS", 3))
CIDRS = ("10.1.0.0/24", "10.2.0.0/24", "10.3.0.0/24")
PORTS = (22, 80)


def echoes(source, target, address, port):
    with (
        source.namespace.socket(socket.AF_INET, socket.SOCK_DGRAM) as client,
        target.namespace.socket(socket.AF_INET, socket.SOCK_DGRAM) as server,
    ):
        server.bind(("", port))
        for each in (client, server):
            each.settimeout(1)
        try:
            client.sendto(b"?", (address, port))
            server.sendto(b"!", server.recvfrom(1)[1])
            return client.recv(1) == b"!"
        except OSError:
            return False


def really_passes(source, target, address, protocol, port):
    if protocol == "icmp":
        return source.can_ping(address)
    probe = source.can_connect if protocol == "tcp" else partial(echoes, source)
    return probe(target, address, port)


def random_rule(rng, groups):
    protocol = rng.choice((None, None, "icmp", "tcp", "udp"))
    rule = {"direction": rng.choice(("ingress", "egress")), "protocol": protocol}
    if protocol in ("tcp", "udp") and rng.random() < 0.6:
        rule["port_range_min"], rule["port_range_max"] = rng.choice(((22, 22), (50, 100)))
    remotes = {}, {}, {"remote_ip_prefix": rng.choice(CIDRS)}
    return rule | rng.choice((*remotes, {"remote_group_id": rng.choice(groups)["id"]}))


@pytest.mark.thorough
def test_generated_rules_and_routes(lab, project, boot, settle, record_property):
    """The first two networks share a router, and the last two another."""
    rng, networks = random.Random(1), [project.network(cidr) for cidr in CIDRS]
    west, east = project.router(None, *networks[:2]), project.router(None, networks[2])
    joint = project.port(networks[1], fixed_ips=[{"ip_address": "10.2.0.254"}])
    project.act(east, "add_router_interface", port_id=joint["id"])
    groups = [project.create("security-groups", stateful=bool(n)) for n in range(4)]
    guests = [
        boot(networks[max(n - 1, 0)], n % 2, security_groups=[group["id"]])
        for n, group in enumerate(groups)
    ]
    causes = []
    trace = tracer(lab)
    for _ in range(ROUNDS):
        for rule in project.get("security-group-rules", project_id=project.id):
            project.delete(f"security-group-rules/{rule['id']}")
        for group in groups * 6:
            rule = {**random_rule(rng, groups), "security_group_id": group["id"]}
            project.request("POST", "security-group-rules", {"security_group_rule": rule})
        for router, to, hop in (west, CIDRS[2], "10.2.0.254"), (east, CIDRS[0], "10.2.0.1"):
            routes = [{"destination": to, "nexthop": hop}] * (rng.random() < 0.75)
            project.update(f"routers/{router['id']}", routes=routes)
        settle()
        for _ in range(6):
            source, target = rng.sample(guests, 2)
            protocol = rng.choice(("icmp", "tcp", "udp"))
            port = 0 if protocol == "icmp" else rng.choice(PORTS)
            said = trace(source.port_id, target.port_id, protocol, port)
            probe = partial(really_passes, source, target, target.ip, protocol, port)
            if said.passes:
                wait_for(f"packets, since {said}", probe)
            else:
                assert not probe(), said
            causes.append(said.cause)
    record_property("causes", sorted(map(str, causes)))
    assert None in causes
    assert len(set(causes)) > 2


@pytest.fixture
def behind_a_gateway(project, boot, public):
    network = project.network("10.0.0.0/24")
    router = project.router(public, network)
    wait_for("the gateway", lambda: project.gateway_port(router)["binding:host_id"])
    return boot(network)


def texts(said, name):
    return [step.text for step in said.steps if step.name == name]


def test_nat_is_named_as_the_far_end_sees_it(lab, project, public, behind_a_gateway, settle):
    guest, outside, far = behind_a_gateway, lab.outside, Outside.FAR_AWAY
    trace = tracer(lab)
    said = trace(guest.port_id, far, "tcp", 80)
    seen = wait_for("SNAT", lambda: guest.seen_as(outside, far, 80))
    assert (said.passes, texts(said, "NAT")) == (True, [f"source {guest.ip} becomes {seen}"])
    assert trace(far, guest.port_id, "tcp", 22).cause == "no_route"

    project.rule({"id": guest.port["security_groups"][0]}, protocol="tcp")
    shared = project.floating_ip(public)
    inside = {"internal_port_id": guest.port_id, "internal_ip_address": guest.ip}
    forwardings = f"floatingips/{shared['id']}/port_forwardings"
    project.create(forwardings, inside, protocol="tcp", external_port=2222, internal_port=22)
    settle()
    address = shared["floating_ip_address"]
    said = trace(far, address, "tcp", 2222)
    assert said.passes, said
    assert texts(said, "NAT") == [f"{address} port 2222 is forwarded to {guest.ip} port 22"]
    wait_for("the forwarding", lambda: outside.seen_as(guest, address, 2222, to=22))
    assert not trace(far, address, "tcp", 23).passes
    assert refusal(project.delete, f"floatingips/{shared['id']}").type == "FipInUseByPortForwarding"
    project.delete(f"{forwardings}/{project.get(forwardings)[0]['id']}")

    address = project.floating_ip(public, guest.port_id)["floating_ip_address"]
    settle()
    said = trace(far, guest.port_id, "tcp", 22)
    assert (said.passes, texts(said, "NAT")) == (True, [f"target {address} becomes {guest.ip}"])
    assert trace(far, address, "icmp").cause == "no_ingress_rule"
    assert trace(guest.port_id, "10.0.0.1", "icmp").passes
    assert trace(guest.port_id, "10.0.0.200", "icmp").cause == "no_route"


def test_the_command_names_the_missing_rule_and_then_the_rule(lab, project, boot, settle):
    network, group = project.network("10.0.0.0/24"), project.create("security-groups", name="db")
    web, db = boot(network, name=f"web-{project.id}"), boot(network, security_groups=[group["id"]])
    command = "trace", web.port["name"], db.port_id, "--tcp", "5432"
    done = deuteron(lab, *command)
    assert (done.returncode, done.stderr) == (1, "")
    assert f"--protocol tcp --dst-port 5432 --remote-ip {web.ip}/32 {group['id']}" in done.stdout
    rule = project.rule(group, protocol="tcp", remote_ip_prefix=web.ip)
    settle()
    said = deuteron_json(lab, *command)["trace"]
    assert said["passes"]
    assert rule["id"] in next(step["text"] for step in said["steps"] if step["name"] == "ingress")


def test_floods_metadata_and_addresses_that_mean_other_ports(
    lab, project, public, behind_a_gateway, settle
):
    guest, trace = behind_a_gateway, tracer(lab)
    # Users can give any port the metadata port's device id.
    network_id = project.get(f"ports/{guest.port_id}")["network_id"]
    place = {"network_id": network_id, "fixed_ips": [{"ip_address": "10.0.0.100"}]}
    project.create("ports", place, device_id=names.metadata_name(network_id))
    settle()
    # This only asks ovn-trace: no packet is sent.
    assert trace(guest.port_id, names.METADATA_IPV4, "tcp", 80).passes

    quiet = project.network()
    project.subnet(quiet, "10.7.0.0/24", enable_dhcp=False)
    first, *others = (project.port(quiet, port_security_enabled=False) for _ in range(3))
    address = project.floating_ip(public, guest.port_id)["floating_ip_address"]
    settle()
    for other in others:
        said = trace(first["id"], other["id"], "icmp")
        assert (other["id"] in texts(said, "to")[0], said.cause) == (True, "port_down")
    astray = trace(address, first["fixed_ips"][0]["ip_address"], "icmp")
    assert guest.port_id in texts(astray, "from")[0]
    assert [step.cause for step in astray.steps if step.cause] == ["other_network"]


def test_an_external_port_is_on_the_wire(lab, project, boot, settle):
    wire = {"provider:network_type": "vlan", "provider:physical_network": PHYSNET}
    network, trace = project.network("10.8.0.0/24", **wire), tracer(lab)
    guest = boot(network)
    card = project.port(network, {"binding:vnic_type": "direct"}, security_groups=[])
    settle()
    said = trace(guest.port_id, card["id"], "tcp", 22)
    assert (card["id"] in texts(said, "to")[0], said.cause) == (True, "port_down")
    assert trace(card["id"], guest.port_id, "tcp", 22).cause == "no_ingress_rule"
