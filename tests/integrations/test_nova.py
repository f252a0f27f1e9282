"""More of Nova's events is in `cloud/test_status.py` and `cloud/test_faults.py`."""

import pytest

from deuteron.lab.processes import wait_for
from harness.chassis import FakeChassis
from harness.project import Project


def wait_until_told(lab, port):
    wait_for("the event", lambda: port["id"] in [each["tag"] for each in lab.peers.nova_events])


def test_a_token_that_is_no_longer_taken_is_replaced(lab, project):
    ports = [project.bound_port(network, "") for network in [project.network()] * 2]
    for port in ports:
        lab.peers.tokens.clear()
        project.delete(f"ports/{port['id']}")
        wait_until_told(lab, port)


@pytest.mark.warns("Cannot tell Nova", "Nova refuses", "Reports to Placement wait")
def test_one_refused_event_costs_no_other(lab, project):
    ports = [project.bound_port(network, "") for network in [project.network()] * 5]
    refused = ports[2]
    lab.peers.malformed_servers.add(refused["device_id"])
    lab.peers.outage = 503
    for port in ports:
        project.delete(f"ports/{port['id']}")
    lab.peers.outage = None
    for port in ports:
        if port is not refused:
            wait_until_told(lab, port)
    wait_for(
        "the complaint",
        lambda: f"{refused['id']}'}}, so it is dropped" in lab.server.log.read_text(),
    )


@pytest.mark.warns("Cannot tell Nova", "Reports to Placement wait")
def test_a_proxys_400_drops_no_event(lab, project):
    port = project.bound_port(project.network(), "")
    lab.peers.outage = 400
    project.delete(f"ports/{port['id']}")
    wait_for("a try", lambda: "events wait: it answers 400" in lab.server.log.read_text())
    lab.peers.outage = None
    wait_until_told(lab, port)


@pytest.mark.parametrize(
    ("switched_off", "expected"),
    [
        ("status", ["network-changed"]),
        ("data", ["network-vif-plugged", "network-vif-unplugged"]),
    ],
)
def test_each_kind_of_event_has_its_switch(own_lab, switched_off, expected):
    own_lab.start_server({"DEFAULT": {f"notify_nova_on_port_{switched_off}_changes": False}})
    host = FakeChassis(own_lab.ovn, own_lab.central.sb.remote)
    with Project(own_lab) as project:
        port = project.bound_port(project.network(), host.host)
        host.claim(port["id"])
        project.wait_for_status(port, "ACTIVE")
        if switched_off == "data":
            own_lab.nova.wait_for_event(expected[0], port["id"])
        project.update(f"ports/{port['id']}", admin_state_up=False)
        project.wait_for_status(port, "DOWN")
        own_lab.nova.wait_for_event(expected[-1], port["id"])
    assert own_lab.nova.heard(port["id"]) == expected
