import contextlib
import re
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest

from deuteron.lab.processes import wait_for
from harness.chassis import FakeChassis
from harness.northbound import switch_port
from harness.project import Project, refusal


def chassis(lab, **options):
    return FakeChassis(lab.ovn, lab.central.sb.remote, **options)


def stored_refusal(lab, port):
    with contextlib.closing(sqlite3.connect(lab.home / "deuteron.db")) as database:
        query = "SELECT binding_refusal FROM ports WHERE id = ?"
        return database.execute(query, [port["id"]]).fetchone()[0]


def test_the_reply_is_bound_and_its_row_is_there(lab, project):
    port = project.port(project.network())
    host = chassis(lab, bridge="br-own").host
    bound = project.update(f"ports/{port['id']}", {"binding:host_id": host})
    assert bound["binding:vif_type"] == "ovs"
    details = bound["binding:vif_details"]
    assert (details["bridge_name"], details["datapath_type"]) == ("br-own", "system")
    assert switch_port(lab, port["id"])["options"] == {"requested-chassis": host}


@pytest.mark.warns("Refusing to bind")
@pytest.mark.parametrize(
    ("cause", "neutrons_words"),
    [
        ("vnic_type", "due to unsupported vnic_type: smart-nic"),
        ("no chassis", "due to no OVN chassis for host: unheard-of"),
        ("is dead", "to dead agent: "),
        ("no bridge mapping", "on host .* due to the OVN chassis bridge mapping physical networks"),
    ],
)
def test_a_refusal_is_stored_and_logged_with_its_reason(lab, project, cause, neutrons_words):
    flat = {"provider:network_type": "flat", "provider:physical_network": project.id}
    network = project.network(**flat)
    candidate = chassis(lab, physnets=["other"] if cause == "no bridge mapping" else [project.id])
    if cause == "is dead":
        candidate.fall_silent()
        # A bind needs no news of SB unless it is about to refuse.
        wait_for("the news", lambda: _is_refused(project, network, candidate.host))
    binding = {
        "binding:host_id": "unheard-of" if cause == "no chassis" else candidate.host,
        "binding:vnic_type": "smart-nic" if cause == "vnic_type" else "normal",
    }
    port = project.update(f"ports/{project.port(network)['id']}", binding)
    assert (port["binding:vif_type"], port["binding:vif_details"]) == ("binding_failed", {})
    assert cause in stored_refusal(lab, port)
    line = f"Refusing to bind port {port['id']} {neutrons_words}.*{stored_refusal(lab, port)}"
    assert re.search(line, lab.server.log.read_text())


def _is_refused(project, network, host):
    return project.bound_port(network, host)["binding:vif_type"] == "binding_failed"


@pytest.mark.warns("Refusing to bind")
def test_a_failed_binding_is_tried_again_with_the_next_update(lab, project):
    port = project.bound_port(project.network(), f"late-{project.id}")
    chassis(lab, host=f"late-{project.id}")
    port = project.update(f"ports/{port['id']}", name="again")
    assert (port["binding:vif_type"], stored_refusal(lab, port)) == ("ovs", None)


def test_contended_binds_all_succeed_and_the_last_one_stands(lab, project):
    port, hosts = project.port(project.network()), [chassis(lab).host for _ in range(4)]

    def bind(host):
        with Project(lab, project.id) as client:
            return client.update(f"ports/{port['id']}", {"binding:host_id": host})

    with ThreadPoolExecutor(8) as threads:
        replies = list(threads.map(bind, hosts * 10))
    assert [(r["binding:host_id"], r["binding:vif_type"]) for r in replies] == [
        (host, "ovs") for host in hosts * 10
    ]
    last = max(replies, key=lambda reply: reply["revision_number"])["binding:host_id"]
    assert switch_port(lab, port["id"])["options"] == {"requested-chassis": last}


@pytest.mark.warns("No OVN_Southbound")
def test_without_sb_a_bind_is_neither_refused_nor_stored(own_lab):
    own_lab.central.sb.kill()
    own_lab.start_server({"deuteron": {"ovn_wait": 0.2}})
    with Project(own_lab) as project:
        port = project.port(project.network())
        assert (
            refusal(project.update, f"ports/{port['id']}", {"binding:host_id": "h"}).status == 503
        )
        assert project.get(f"ports/{port['id']}") == port


def test_a_port_is_bound_to_the_segment_of_its_address(lab, project):
    racks = [f"{project.id}-{rack}" for rack in "ab"]
    chassis = FakeChassis(lab.ovn, lab.central.sb.remote, physnets=racks)
    network = project.network(
        **{"provider:network_type": "flat", "provider:physical_network": racks[0]}
    )
    (unused,) = project.get("segments", network_id=network["id"])
    wire = {"network_type": "flat", "physical_network": racks[1]}
    segment = project.create("segments", wire, network_id=network["id"])
    project.subnet(network, "10.0.0.0/24", segment_id=segment["id"])
    host = {"binding:host_id": chassis.host}
    project.port(network, host)
    for fixed_ips in {}, {"fixed_ips": [{"ip_address": "10.0.0.99"}]}:
        project.update(f"ports/{project.port(network, fixed_ips)['id']}", host)
    # It could not go while a port was bound to it.
    project.delete(f"segments/{unused['id']}")
    assert not project.get("segments", id=unused["id"])
    chassis.remove()
