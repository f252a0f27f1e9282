"""Whatever dies in the middle of a boot, neither the port nor its event is lost."""

import signal

import pytest

from deuteron.core.api.json_io import PENDING_HEADER
from deuteron.lab.processes import wait_for
from harness.chassis import FakeChassis
from harness.northbound import switch_port
from harness.project import Project

PLUGGED = "network-vif-plugged"


@pytest.fixture
def project(own_lab):
    own_lab.start_server({"deuteron": {"ovn_wait": 0.3}, "ovn": {"ovsdb_probe_interval": 1000}})
    with Project(own_lab) as project:
        yield project


@pytest.fixture
def host(own_lab):
    return FakeChassis(own_lab.ovn, own_lab.central.sb.remote)


def assert_boots(project, port):
    project.lab.nova.wait_for_event(PLUGGED, port["id"])
    assert project.status(port) == "ACTIVE"


def test_the_server_is_dead_when_the_port_comes_up(own_lab, project, host):
    port = project.bound_port(project.network("10.0.0.0/24"), host.host)
    own_lab.server.kill()
    host.claim(port["id"])
    own_lab.server.start()
    assert_boots(project, port)


@pytest.mark.warns("No OVN_Northbound")
@pytest.mark.parametrize("server_dies_too", [False, True])
def test_nb_is_dead_when_the_port_is_made(own_lab, project, host, server_dies_too):
    network = project.network("10.0.0.0/24")
    own_lab.central.nb.kill()
    port = project.bound_port(network, host.host)
    reply = project.request("PUT", f"ports/{port['id']}", {"port": {"name": "patient"}})
    assert (reply.status, reply.headers[PENDING_HEADER]) == (200, "true")
    if server_dies_too:
        own_lab.server.kill()
        own_lab.server.start()
    own_lab.central.nb.start()
    host.claim(port["id"])
    assert_boots(project, port)
    assert switch_port(own_lab, port["id"])["external_ids"]["neutron:port_name"] == "patient"
    reply = project.request("PUT", f"ports/{port['id']}", {"port": {"name": "served"}})
    assert PENDING_HEADER not in reply.headers


@pytest.mark.warns("No OVN_Northbound")
def test_nb_is_dead_when_the_port_comes_up(own_lab, project, host):
    port = project.bound_port(project.network("10.0.0.0/24"), host.host)
    own_lab.central.nbctl("--wait=sb", "sync")
    own_lab.central.nb.kill()
    host.claim(port["id"])
    own_lab.central.nb.start()
    assert_boots(project, port)


@pytest.mark.warns("No OVN_Northbound")
def test_nb_hangs_with_our_transaction_unanswered(own_lab, project, host):
    network = project.network("10.0.0.0/24")
    own_lab.central.nb.signal(signal.SIGSTOP)
    port = project.bound_port(network, host.host)
    wait_for("the probe", lambda: "does not answer" in own_lab.server.log.read_text())
    own_lab.central.nb.signal(signal.SIGCONT)
    host.claim(port["id"])
    assert_boots(project, port)


@pytest.mark.warns("Cannot tell Nova")
@pytest.mark.parametrize("server_dies_too", [False, True])
def test_nova_answers_503(own_lab, project, host, server_dies_too):
    port = project.bound_port(project.network("10.0.0.0/24"), host.host)
    own_lab.nova.outage = 503
    host.claim(port["id"])
    wait_for("two tries", lambda: own_lab.nova.requests_refused >= 2)
    if server_dies_too:
        own_lab.server.kill()
        own_lab.server.start()
    own_lab.nova.outage = None
    assert_boots(project, port)
    assert own_lab.nova.heard(port["id"]) == [PLUGGED]


@pytest.mark.warns("Cannot tell Nova")
def test_a_server_that_nova_fails_on_holds_up_no_other(own_lab, project, host):
    network = project.network("10.0.0.0/24")
    broken, *others = (project.bound_port(network, host.host) for _ in range(4))
    own_lab.nova.servers[broken["device_id"]].is_broken = True
    host.claim(*(port["id"] for port in (broken, *others)))
    for port in others:
        assert_boots(project, port)
    own_lab.nova.servers[broken["device_id"]].is_broken = False
    assert_boots(project, broken)
