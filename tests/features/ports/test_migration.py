"""Nova's calls for moving a server, and what it hears."""

import time

import pytest

from deuteron.lab.processes import wait_for
from harness import northbound as nb
from harness.chassis import FakeChassis
from harness.project import Project, refusal

PLUGGED = "network-vif-plugged"


class Move:
    def __init__(self, lab, project, **kind):
        self.lab, self.api = lab, project
        self.source, self.target = (
            FakeChassis(lab.ovn, lab.central.sb.remote, **kind) for _ in range(2)
        )
        self.network = project.network("10.0.0.0/24")
        self.port = project.bound_port(self.network, self.source.host)
        self.id, self.path = self.port["id"], f"ports/{self.port['id']}"
        self.source.claim(self.id)
        lab.nova.wait_for_event(PLUGGED, self.id)

    def start(self):
        self.since = time.monotonic()
        self.api.create(f"{self.path}/bindings", host=self.target.host)
        return self.api.update(self.path, {"binding:profile": {"migrating_to": self.target.host}})

    def activate(self):
        return self.api.request("PUT", f"{self.path}/bindings/{self.target.host}/activate").body

    def plugged(self):
        self.lab.nova.wait_for_event(PLUGGED, self.id, self.since)

    def status_events(self):
        return [name for name in self.lab.nova.heard(self.id) if "plugged" in name]

    def options(self):
        return nb.switch_port(self.lab, self.id)["options"]


def nb_cfg(lab):
    return nb.rows(lab, "NB_Global")[0]["nb_cfg"]


def test_nova_hears_of_the_target_only_once_it_has_caught_up_also_across_a_restart(own_lab):
    own_lab.start_server()
    with Project(own_lab) as project:
        move = Move(own_lab, project)
        move.target.answer(nb_cfg(own_lab))
        assert move.start()["status"] == "ACTIVE"
        both = f"{move.source.host},{move.target.host}"
        assert move.options() == {"requested-chassis": both, "activation-strategy": "rarp"}
        for step in (lambda: move.target.claim_too(move.id), own_lab.server.start):
            before = nb_cfg(own_lab)
            step()
            wait_for("a ping", lambda before=before: nb_cfg(own_lab) > before, timeout=30)
            assert move.status_events() == [PLUGGED]
            own_lab.server.kill()
        move.target.answer(10**6)
        own_lab.server.start()
        move.plugged()


def test_a_trunk_moves_with_its_parent_and_stays_active(lab, project):
    move = Move(lab, project)
    subport = project.port(move.network)
    tagged = {"port_id": subport["id"], "segmentation_type": "vlan", "segmentation_id": 7}
    project.create("trunks", port_id=move.id, sub_ports=[tagged])

    def places():
        ports = (project.get(f"ports/{id_}") for id_ in (move.id, subport["id"]))
        return {(port["binding:host_id"], port["status"]) for port in ports}

    move.start()
    move.target.claim_too(move.id)
    move.plugged()
    assert places() == {(move.source.host, "ACTIVE")}
    assert move.activate()["status"] == "ACTIVE"
    move.target.take_over(move.id)
    project.delete(f"{move.path}/bindings/{move.source.host}")
    assert move.options() == {"requested-chassis": move.target.host}
    assert places() == {(move.target.host, "ACTIVE")}
    assert move.status_events() == [PLUGGED, PLUGGED]
    move.target.release(move.id)
    wait_for("both to be DOWN", lambda: places() == {(move.target.host, "DOWN")})


def test_an_abort_leaves_the_source_as_it_was_and_the_next_try_is_heard_too(lab, project):
    move = Move(lab, project)
    move.target.claim_too(move.id)
    for _ in range(2):
        move.start()
        move.plugged()
        project.update(move.path, {"binding:profile": {}})
        project.delete(f"{move.path}/bindings/{move.target.host}")
        assert move.options() == {"requested-chassis": move.source.host}
        assert project.status(move.port) == "ACTIVE"
    assert move.status_events() == [PLUGGED] * 3


def test_a_cold_migration_waits_for_the_new_host(lab, project):
    move = Move(lab, project)
    move.since = time.monotonic()
    project.create(f"{move.path}/bindings", host=move.target.host)
    move.activate()
    assert project.status(move.port) == "DOWN"
    move.target.claim(move.id)
    move.plugged()


def test_a_vhost_user_port_has_nothing_to_wait_for(lab, project):
    move = Move(lab, project, has_dpdk=True)
    move.start()
    move.plugged()
    assert "activation-strategy" not in move.options()


@pytest.mark.warns("Refusing to bind")
def test_a_target_that_cannot_take_the_port_leaves_no_binding(lab, project):
    move = Move(lab, project)
    refused = refusal(project.create, f"{move.path}/bindings", host="nowhere")
    assert "OVN has no chassis for host nowhere" in str(refused)
    assert [each["host"] for each in project.get(f"{move.path}/bindings")] == [move.source.host]


def test_a_binding_that_a_port_update_made_active_does_not_come_back(lab, project):
    move = Move(lab, project)
    project.create(f"{move.path}/bindings", host=move.target.host)
    for host in (move.target.host, move.source.host):
        project.update(move.path, {"binding:host_id": host})
    assert [each["host"] for each in project.get(f"{move.path}/bindings")] == [move.source.host]
