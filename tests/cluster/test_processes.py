"""Only an OVN worker holds what grows with the cloud."""

import json
import os
import signal

import pytest

from deuteron.core.api.json_io import PENDING_HEADER
from deuteron.core.cluster import presence
from deuteron.core.db import pending
from deuteron.core.db.tables import KeyGeneration, Node
from deuteron.lab.processes import wait_for
from harness import fleet
from harness import northbound as nb
from harness.command import deuteron
from harness.project import Project, refusal

PORTS = 200


@pytest.fixture
def cloud(own_lab):
    """All of its servers and commands reach NB through one relay."""
    own_lab.relay = fleet.add_relay(own_lab, own_lab.central.nb.remote)
    own_lab.through_relay = {"ovn": {"ovn_nb_connection": own_lab.relay.remote}}
    own_lab.start_server(own_lab.through_relay)
    with Project(own_lab) as project:
        project.usual = {"network_id": project.network()["id"]}
        project.ports = project.call("POST", "ports", {"ports": [project.usual] * PORTS})
        nb.assert_in_sync(own_lab)
        own_lab.central.nbctl("--wait=sb", "sync")
        yield own_lab, project


@pytest.mark.thorough
def test_no_command_and_no_api_server_loads_nb(cloud):
    lab, project = cloud
    port_id, before = project.ports[0]["id"], lab.relay.bytes_received
    explained = json.loads(deuteron(lab, "explain", "port", port_id, "--json").stdout)
    assert [link["state"] for link in explained["explanation"]["chains"][0]["links"][:2]] == [
        "ok"
    ] * 2
    for command in ("sync", port_id), ("sync",), ("doctor",):
        assert "Traceback" not in (done := deuteron(lab, *command)).stderr
        assert done.stdout
    api = fleet.add_server(lab, lab.through_relay, roles="api")
    with Project(lab, project.id, server=api) as there:
        assert there.get(f"explanations/port/{port_id}")["chains"]
        assert nb.switch_port(lab, there.create("ports", project.usual)["id"])
    # Each connection gets the schema. One snapshot would be more than all of those.
    assert lab.relay.bytes_received - before < PORTS * 600


def without_ovn_worker(lab):
    nodes = fleet.in_sql(lab, presence.living_nodes)
    return [node.pid for node in nodes if presence.WITHOUT_OVN_WORKER in node.roles]


def test_an_api_server_finds_the_ovn_worker_of_another_on_its_machine(cloud):
    lab, _ = cloud
    (pid,) = fleet.workers(fleet.add_server(lab, lab.through_relay, roles="api"))
    wait_for(
        "its heartbeat", lambda: pid in [n.pid for n in fleet.in_sql(lab, presence.living_nodes)]
    )
    wait_for("both links", lambda: not without_ovn_worker(lab))


def test_an_api_server_on_another_machine_waits_for_its_rows_in_sql(cloud):
    lab, project = cloud
    # With another address for NB it finds no link, as on another machine.
    api = fleet.add_server(lab, roles="api")
    with Project(lab, project.id, server=api) as there:
        for _ in range(5):
            reply = there.request("POST", "ports", {"port": project.usual})
            assert PENDING_HEADER not in reply.headers
            assert nb.switch_port(lab, reply.body["port"]["id"])
    assert without_ovn_worker(lab) == fleet.workers(api)
    assert "also is an OVN worker" not in lab.server.log.read_text()


@pytest.mark.warns("starting another")
def test_a_request_outlives_the_ovn_worker(own_lab):
    own_lab.start_server({"deuteron": {"ovn_wait": 30}})
    with Project(own_lab) as project:
        network = project.network()
        os.kill(fleet.ovn_worker(own_lab.server), signal.SIGKILL)
        assert nb.switch_port(own_lab, project.port(network)["id"])


def test_new_settings_write_only_the_rows_that_they_change(cloud):
    lab, project = cloud
    subnet = project.subnet({"id": project.usual["network_id"]}, "10.0.0.0/24")
    nb.assert_in_sync(lab)
    before = nb.contents(lab)
    fleet.restart(lab.server, {"ovn": {"dhcp_default_lease_time": 600}})
    nb.assert_in_sync(lab)
    after = nb.contents(lab)
    assert [table for table in before if before[table] != after[table]] == ["DHCP_Options"]
    assert nb.rows(lab, "DHCP_Options", cidr=subnet["cidr"])[0]["options"]["lease_time"] == "600"


def test_stuck_keys_hide_no_others_from_the_sweep(own_lab):
    own_lab.start_server()
    with Project(own_lab) as project:
        port = project.port(project.network())
        nb.assert_in_sync(own_lab)

    def abandon(tx):
        # No worker knows their kind, so they stay pending.
        tx.insert(*(KeyGeneration(name=f"new:{n}", wanted=1, pending_since=1) for n in range(2500)))
        ours = KeyGeneration.table.update().where(KeyGeneration.name == f"port:{port['id']}")
        tx.run(ours.values(wanted=9, pending_since=2))

    fleet.in_sql(own_lab, abandon, writes=True)
    wait_for(
        "the port's key",
        lambda: nb.switch_port(own_lab, port["id"])["external_ids"]["deuteron:generation"] == "9",
    )
    stuck = fleet.in_sql(own_lab, pending.pending_keys)
    fleet.in_sql(
        own_lab,
        lambda tx: tx.delete(KeyGeneration.name, (str(key) for key in stuck if key.kind == "new")),
        writes=True,
    )


def test_a_new_kind_of_key_waits_until_all_workers_know_it(own_lab):
    own_lab.start_server()
    with Project(own_lab) as project:
        tunnel = {"mirror_type": "gre", "remote_ip": "192.0.2.9", "directions": {"IN": 1}}
        mirror = {**tunnel, "port_id": project.port(project.network())["id"]}
        fleet.in_sql(
            own_lab,
            lambda tx: tx.insert(Node(id="old", roles=["api"], beat_at=tx.now + 4)),
            writes=True,
        )
        assert (
            "all servers have been upgraded"
            in refusal(project.create, "taas/tap_mirrors", mirror).message
        )
        fleet.in_sql(own_lab, lambda tx: tx.delete(Node.id, ["old"]), writes=True)
        assert project.create("taas/tap_mirrors", mirror)
