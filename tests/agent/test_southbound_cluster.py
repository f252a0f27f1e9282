"""LP#1996594, LP#1980211, LP#1829109"""

import pytest

from deuteron.lab.cloud import Lab
from deuteron.lab.processes import run, wait_for
from harness.project import Project
from harness.watch import watched
from tests.agent.support import ask, name_of, objects


@pytest.fixture
def lab(request):
    with Lab(clustered=True) as lab, watched(lab, request):
        lab.add_hosts(1)
        lab.start_server()
        yield lab


def change_leader(lab):
    old = lab.central.sb.leader()
    appctl = lab.ovn.program("ovs-appctl"), f"--target={old.control}"
    run([*appctl, "cluster/failure-test", "transfer-leadership"])
    wait_for("another leader", lambda: lab.central.sb.leader() is not old)


@pytest.mark.warns("No OVN_")
@pytest.mark.thorough
def test_new_ports_are_served_after_elections_and_after_a_rebuild(lab):
    (host,), cluster = lab.hosts, lab.central.sb

    def boot(name):
        with Project(lab) as project:
            network = project.network("10.0.0.0/24")
        guest = lab.compute.boot(lab.compute.create_port(name, network["id"]), host)
        lab.central.nbctl("--wait=hv", "sync")
        assert guest.lease()
        assert name_of(guest) == name
        return network, guest

    network, first = boot("first")
    built = objects(host, network)
    for _ in range(20):
        change_leader(lab)
    # The agent may use any server, so each goes once.
    for server in cluster.members:
        server.kill()
        assert ask(first) == (200, b"first")
        cluster.start()
    boot("after the elections")

    # These two would refuse the new cluster as stale; the agent is left alone. They return in
    # turn, because ovn-controller 23.03 can crash if it starts while northd fills SB.
    lab.central.northd.kill()
    host.controller.kill()
    cluster.rebuild()
    lab.central.northd.start()
    lab.central.nbctl("--wait=sb", "sync")
    host.controller.start()
    lab.central.sbctl("wait-until", "Port_Binding", first.port_id, "up=true")
    boot("after the rebuild")
    assert name_of(first) == "first"
    assert objects(host, network) == built
