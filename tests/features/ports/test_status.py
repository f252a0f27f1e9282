import pytest

from deuteron.lab.processes import wait_for
from harness.chassis import FakeChassis
from harness.northbound import assert_in_sync, switch_port

PLUGGED, UNPLUGGED = "network-vif-plugged", "network-vif-unplugged"
CHANGED, DELETED = "network-changed", "network-vif-deleted"


@pytest.fixture
def host(lab):
    return FakeChassis(lab.ovn, lab.central.sb.remote)


@pytest.fixture
def port(project, host):
    return project.bound_port(project.network("10.0.0.0/24"), host.host)


def hears(lab, port, *expected, besides=CHANGED):
    def heard():
        return [name for name in lab.nova.heard(port["id"]) if name != besides]

    wait_for(f"Nova to hear {expected}", lambda: len(heard()) >= len(expected))
    assert heard() == list(expected)


def test_nova_hears_all_four_events_in_order(lab, project, host, port):
    host.claim(port["id"])
    hears(lab, port, PLUGGED)
    assert project.status(port) == "ACTIVE"
    project.update(f"ports/{port['id']}", fixed_ips=[{"ip_address": "10.0.0.99"}])
    host.release(port["id"])
    hears(lab, port, PLUGGED, UNPLUGGED)
    project.delete(f"ports/{port['id']}")
    hears(lab, port, PLUGGED, CHANGED, UNPLUGGED, DELETED, besides=None)


def test_a_port_is_active_only_while_plugged_and_enabled(lab, project, host, port):
    events = []
    for plugged, enabled in (1, 0), (1, 1), (1, 0), (0, 0), (0, 1), (1, 1), (0, 1):
        before = project.status(port)
        project.update(f"ports/{port['id']}", admin_state_up=bool(enabled))
        (host.claim if plugged else host.release)(port["id"])
        lab.central.nbctl("--wait=sb", "sync")
        expected = "ACTIVE" if plugged and enabled else "DOWN"
        project.wait_for_status(port, expected)
        if expected != before:
            events.append(PLUGGED if expected == "ACTIVE" else UNPLUGGED)
        hears(lab, port, *events)


def test_a_moved_port_waits_for_its_new_host(lab, project, host, port):
    target = FakeChassis(lab.ovn, lab.central.sb.remote)
    host.claim(port["id"])
    hears(lab, port, PLUGGED)
    project.update(f"ports/{port['id']}", {"binding:host_id": target.host})
    hears(lab, port, PLUGGED, UNPLUGGED)
    assert_in_sync(lab)
    assert project.status(port) == "DOWN"
    target.claim(port["id"])
    hears(lab, port, PLUGGED, UNPLUGGED, PLUGGED)
    assert_in_sync(lab)
    assert switch_port(lab, port["id"])["external_ids"]["neutron:host_id"] == target.host


def test_many_ports_at_once_get_one_event_each(lab, project, host):
    network = project.network("10.0.0.0/24")
    ports = [project.bound_port(network, host.host) for _ in range(60)]
    host.claim(*(port["id"] for port in ports))
    for port in ports:
        hears(lab, port, PLUGGED)
    assert_in_sync(lab)
    assert {tuple(lab.nova.heard(port["id"])) for port in ports} == {(PLUGGED,)}


def test_nova_hears_only_of_its_own_ports(lab, project, host, port):
    others = [
        project.port({"id": port["network_id"]}, {"binding:host_id": host.host, **owner})
        for owner in (
            {"device_owner": "Octavia", "device_id": port["device_id"]},
            {"device_owner": "compute:nova", "device_id": "not-a-uuid"},
        )
    ]
    host.claim(*(other["id"] for other in others))
    for other in others:
        project.wait_for_status(other, "ACTIVE")
    host.claim(port["id"])
    hears(lab, port, PLUGGED)
    assert [lab.nova.heard(other["id"]) for other in others] == [[], []]


def test_an_event_waits_until_its_server_has_a_host(lab, project, host, port):
    server, witness = (
        lab.nova.servers[port["device_id"]],
        project.bound_port({"id": port["network_id"]}, host.host),
    )
    server.host = None
    host.claim(port["id"], witness["id"])
    hears(lab, witness, PLUGGED)
    assert lab.nova.heard(port["id"]) == []
    server.host = host.host
    hears(lab, port, PLUGGED)


@pytest.mark.warns("Cannot tell Nova")
def test_an_event_that_has_become_false_is_not_sent(lab, project, host, port):
    refused = lab.nova.requests_refused
    lab.nova.outage = 503
    try:
        host.claim(port["id"])
        wait_for("a first try", lambda: lab.nova.requests_refused > refused)
        host.release(port["id"])
        project.wait_for_status(port, "DOWN")
    finally:
        lab.nova.outage = None
    hears(lab, port, UNPLUGGED)


def test_a_port_follows_its_chassis_to_another_host_name_and_back(lab, project):
    chassis = FakeChassis(lab.ovn, lab.central.sb.remote)
    port = project.bound_port(project.network("10.0.0.0/24"), chassis.host)
    chassis.claim(port["id"])
    project.wait_for_status(port, "ACTIVE")
    for name, status in ("renamed", "DOWN"), (chassis.host, "ACTIVE"):
        chassis.rename(name)
        project.wait_for_status(port, status)
