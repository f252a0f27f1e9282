"""Traffic counts, metering and flows, against what real guests have sent."""

import json
import re
import socket

import pytest

from deuteron.lab.cloud import Lab
from deuteron.lab.machines import Outside
from deuteron.lab.processes import wait_for
from deuteron.lab.server import merged
from harness.command import deuteron_json
from harness.project import Project, refusal
from harness.watch import watched
from tests.packets.conftest import CONFIG

PAYLOAD, HEADERS, ETHERNET = 1000, 28, 14
FRAME = PAYLOAD + HEADERS + ETHERNET


@pytest.fixture(scope="module")
def _counting_lab():
    own = {
        "DEFAULT": {"service_plugins": "ovn-router,log,metering", "transport_url": "fake://"},
        "deuteron": {"traffic_report_interval": 1},
        "oslo_messaging_notifications": {"driver": "log"},
    }
    with Lab() as lab:
        lab.add_hosts(1, gateways=2)
        for gateway in lab.gateways:
            gateway.start_monitor(lab.central)
        lab.start_server(merged(CONFIG, own))
        lab.public = lab.create_public_network()
        wait_for("the agents", lambda: "on 3 host" in json.dumps(lab.api.get("checks")))
        yield lab


@pytest.fixture
def lab(_counting_lab, request):
    with watched(_counting_lab, request):
        yield _counting_lab


def exchange(guest, outside, address, count):
    """So many datagrams go out, and as many come back."""
    with (
        guest.namespace.socket(socket.AF_INET, socket.SOCK_DGRAM) as client,
        outside.namespace.socket(socket.AF_INET, socket.SOCK_DGRAM) as server,
    ):
        server.bind((address, 7))
        for each in (client, server):
            each.settimeout(5)
        for _ in range(count):
            client.sendto(bytes(PAYLOAD), (address, 7))
            server.sendto(*server.recvfrom(PAYLOAD))
            client.recv(PAYLOAD)


def metered(lab, label):
    found = re.findall(r'\{"message_id".*"l3\.meter".*\}', lab.server.log.read_text())
    payloads = (json.loads(each)["payload"] for each in found)
    return sum(each["bytes"] for each in payloads if each["label_id"] == label["id"])


def test_counts_survive_a_restart_and_a_failover(lab, project, boot, settle):
    network = project.network("10.0.0.0/24")
    router = project.router(lab.public, network)
    guest, far, near = boot(network), Outside.FAR_AWAY, Outside.NEXT_HOP
    floating_ip = project.floating_ip(lab.public, guest.port_id)
    label = project.create("metering/metering-labels")
    for prefix, excluded in ("0.0.0.0/0", False), (f"{near}/32", True):
        rule = {"direction": "egress", "destination_ip_prefix": prefix, "excluded": excluded}
        project.create("metering/metering-label-rules", rule, metering_label_id=label["id"])
    settle()
    paths = f"ports/{guest.port_id}", f"floatingips/{floating_ip['id']}", f"routers/{router['id']}"

    def send(address, count, total):
        wait_for("the way out", lambda: guest.can_ping(near))
        exchange(guest, lab.outside, address, count)

        def counted():
            found = [project.get(f"{path}/traffic") for path in paths]
            return [each[f"{way}_bytes"] for each in found for way in ("ingress", "egress")]

        wait_for("the counts", lambda: min(counted()) >= total * FRAME)
        assert counted() == pytest.approx([total * FRAME] * 6, rel=0.01)

    send(far, 500, 500)
    guest.host.agent.kill()
    exchange(guest, lab.outside, far, 200)
    guest.host.agent.start()
    send(near, 100, 800)

    active = project.gateway_port(router)["binding:host_id"]
    dead = next(host for host in lab.gateways if host.name == active)
    dead.crash()
    try:
        send(far, 200, 1000)
    finally:
        dead.recover(lab.hosts + lab.gateways)
    wait_for("the notifications", lambda: metered(lab, label) == 900 * (PAYLOAD + HEADERS))
    shown = deuteron_json(lab, "traffic", "floatingip", floating_ip["floating_ip_address"])
    assert shown["traffic"]["egress_bytes"] == pytest.approx(1000 * FRAME, rel=0.01)


def test_flows_are_named_for_their_own_project_alone(lab, project, boot, settle):
    network, group = project.network("10.0.0.0/24"), project.create("security-groups", name="db")
    web, db = boot(network, name="web-1"), boot(network, name="db-1", security_groups=[group["id"]])
    project.rule(group, protocol="tcp", port_range_min=22, port_range_max=22)
    project.create("log/logs", resource_type="security_group", resource_id=group["id"], event="ALL")
    settle()
    assert web.can_connect(db, db.ip, 22)
    assert not web.can_connect(db, db.ip, 5432)
    wanted = {
        "accepted, web-1 to db-1, tcp 22",
        "dropped, web-1 to db-1, tcp 5432, no ingress rule in group db",
    }
    path = f"ports/{db.port_id}/flows"
    with Project(lab, project.id, "reader") as reader, Project(lab, roles="reader") as other:
        wait_for("the flows", lambda: wanted <= {flow["text"] for flow in reader.get(path)})
        assert refusal(other.get, path).status == 404
    assert wanted <= {flow["text"] for flow in deuteron_json(lab, "flows", db.port_id)["flows"]}
