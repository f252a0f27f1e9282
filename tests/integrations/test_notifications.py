import uuid
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from deuteron.core import outbox
from deuteron.core.db.tables import OutboxMessage
from deuteron.core.resources import notifications
from deuteron.core.resources.context import SYSTEM, Context
from deuteron.lab.processes import wait_for
from deuteron.settings import read_settings
from harness.chassis import FakeChassis
from harness.fleet import in_sql
from harness.project import refusal


def heard(lab, project, last):
    def ours():
        return [
            each for each in lab.bus.get("/") if each.get("for", {}).get("project_id") == project.id
        ]

    wait_for(last, lambda: last in [each["type"] for each in ours()])
    return ours()


def test_a_resources_life_is_announced_in_order(lab, project):
    created = project.create("networks", name="old")
    path, named = f"networks/{created['id']}", {"network_id": created["id"]}
    assert refusal(project.update, path, mtu=10**6).status == 400
    updated = project.update(path, name="new")
    project.call("PUT", f"{path}/tags/blue")
    last = project.get(path)
    project.delete(path)
    messages = heard(lab, project, "network.delete.end")
    tagged = {"obj_resource": "networks", "obj_resource_id": created["id"], "tags": ["blue"]}
    assert [(each["type"], each["payload"]) for each in messages] == [
        ("network.create.start", {"network": {"name": "old"}}),
        ("network.create.end", {"network": created}),
        ("network.update.start", {"network": {"name": "new"}, "id": created["id"]}),
        ("network.update.end", {"network": updated}),
        ("tag.create.start", tagged),
        ("tag.create.end", tagged),
        ("network.delete.start", named),
        ("network.delete.end", {**named, "network": last}),
    ]
    assert {each["by"] for each in messages} == {"network.controller"}


def test_a_notification_has_the_requests_own_id_beside_the_callers(lab, project):
    project.headers["X-OpenStack-Request-ID"] = callers = f"req-{uuid.uuid4()}"
    reply = project.request("POST", "networks", {"network": {}})
    messages = heard(lab, project, "network.create.end")
    assert {(each["for"]["request_id"], each["for"]["global_request_id"]) for each in messages} == {
        (reply.headers["X-OpenStack-Request-ID"], callers)
    }
    assert len({each["message_id"] for each in messages}) == 2


def test_each_delivery_has_the_id_and_the_time_of_the_change(lab, project):
    def post_twice(tx):
        tx.now = datetime(2020, 1, 2, 3, 4, 5, tzinfo=UTC).timestamp()
        caller = replace(SYSTEM, project_id=project.id)
        settings = read_settings([lab.server.file])
        notifications.post(Context(tx, settings, None, caller), "twice", "port.update.end", {})
        (stored,) = tx.select(OutboxMessage.subject, ["twice"])
        outbox.post(tx, stored.recipient, stored.subject, stored.body)
        # As the first release stored them.
        old = {"type": "old", "context": stored.body["context"], "payload": {}}
        outbox.post(tx, stored.recipient, stored.subject, old)

    in_sql(lab, post_twice, writes=True)
    first, again, old = heard(lab, project, "old")
    assert first == again
    assert first["timestamp"] == old["timestamp"] == "2020-01-02 03:04:05.000000"
    assert first["message_id"] != old["message_id"]


def test_bulks_and_router_interfaces_are_announced(lab, project):
    network = project.network("10.0.0.0/24")
    ports = project.call("POST", "ports", {"ports": [{"network_id": network["id"]}] * 2})
    router = project.router(None, network)
    payloads = {e["type"]: e["payload"] for e in heard(lab, project, "router.interface.create")}
    assert payloads["port.create.end"] == {"ports": ports}
    interface = payloads["router.interface.create"]["router_interface"]
    assert (interface["id"], interface["subnet_ids"]) == (router["id"], network["subnets"])


@pytest.mark.warns("Cannot tell Ironic", "Reports to Placement wait", "Cannot tell Nova")
def test_ironic_hears_of_its_ports_even_after_an_outage(lab, project):
    host, network = FakeChassis(lab.ovn, lab.central.sb.remote), project.network()
    values = {
        "binding:vnic_type": "baremetal",
        "binding:profile": {"capabilities": ["switchdev"]},
        "binding:host_id": host.host,
        "device_id": str(uuid.uuid4()),
    }
    port, ordinary = project.port(network, values), project.port(network)
    lab.peers.outage = 503
    host.claim(port["id"])
    project.wait_for_status(port, "ACTIVE")
    project.update(f"ports/{port['id']}", {"binding:host_id": "", "device_id": ""})
    for each in (ordinary, port):
        project.delete(f"ports/{each['id']}")
    wait_for("a try", lambda: "Cannot tell Ironic" in lab.server.log.read_text())
    lab.peers.outage = None

    def events():
        return [e for e in lab.peers.ironic_events if e["port_id"] in (port["id"], ordinary["id"])]

    wait_for("three events", lambda: len(events()) >= 3)
    assert [(e["event"], e["status"], e["port_id"]) for e in events()] == [
        ("network.bind_port", "ACTIVE", port["id"]),
        ("network.unbind_port", "DOWN", port["id"]),
        ("network.delete_port", "DELETED", port["id"]),
    ]
    host.remove()


def test_the_log_driver_writes_to_the_log(own_lab):
    own_lab.start_server(
        {"oslo_messaging_notifications": {"driver": "log", "transport_url": "fake://"}}
    )
    own_lab.api.call("POST", "networks", {"network": {}})
    wait_for("it", lambda: '"event_type": "network.create.end"' in own_lab.server.log.read_text())
