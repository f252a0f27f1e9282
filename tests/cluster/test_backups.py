"""NB or SQL is lost, or comes back from a backup."""

import contextlib
import shutil
import sqlite3

import pytest

from deuteron.lab.cloud import Lab
from deuteron.lab.hosts import PHYSNET
from deuteron.lab.processes import wait_for
from harness import fleet
from harness import northbound as nb
from harness.auditor import Auditor
from harness.chassis import FakeChassis
from harness.command import deuteron
from harness.project import Project, refusal
from harness.raft_log import RaftLog
from harness.watch import watched

REPAIR = {"ovn": {"neutron_sync_mode": "repair"}}
DOUBTS = ("Keeping what differs", "never heard of", "NB is ahead", "Sync: ")


def wait_for_log(lab, words):
    wait_for(words, lambda: words in lab.server.log.read_text(), timeout=60)


def names(lab):
    return {row["name"] for row in nb.rows(lab, "Logical_Switch_Port")}


@pytest.mark.warns(
    "No OVN_Northbound", "Repaired", "Sync: ", "No gateway chassis", "maximum|at most"
)
def test_nb_comes_back_the_same_from_nothing_and_from_a_backup(request):
    with Lab(clustered=True) as lab, watched(lab, request):
        lab.start_server({"ovn": {"enable_distributed_floating_ip": True}})
        host = FakeChassis(lab.ovn, lab.central.sb.remote, physnets=[PHYSNET], gateway=True)
        with Project(lab) as api:
            public, network = api.public_network(), api.network("10.0.0.0/24", "fd00::/64")
            api.router(public, network)
            doomed, served = api.port(network), api.bound_port(network, host.host)
            api.port(network, port_security_enabled=False, security_groups=[])
            api.floating_ip(public, served["id"])
            rule = api.rule({"id": doomed["security_groups"][0]}, protocol="tcp")
            host.claim(served["id"])
            api.wait_for_status(served, "ACTIVE")
            host.release(served["id"])
            api.wait_for_status(served, "DOWN")
            wait_for("the router's chassis", lambda: nb.rows(lab, "HA_Chassis"))
            nb.assert_in_sync(lab)

            before, ports = lasting(lab), names(lab)
            assert nb.rows(lab, "NAT", type="dnat_and_snat")[0]["external_mac"]
            lab.central.nb.rebuild()
            history = RaftLog(lab.stack, [member.file for member in lab.central.nb.members])
            wait_for("the same rows", lambda: lasting(lab) == before)

            backup = nb.backup(lab)
            api.delete(f"ports/{doomed['id']}")
            api.delete(f"security-group-rules/{rule['id']}")
            newer = api.port(network)
            nb.assert_in_sync(lab)
        nb.restore(lab, backup)
        wait_for("the ports", lambda: names(lab) == ports - {doomed["id"]} | {newer["id"]})
        nb.assert_in_sync(lab)
        assert not [row for row in nb.rows(lab, "ACL") if "tcp" in row["match"]]
        auditor = Auditor(history.transactions())
        assert (auditor.exposed, auditor.denied()) == ({}, {served["id"], newer["id"]})


def lasting(lab):
    """Without what follows from routers' ports going down and up again."""
    found = nb.contents(lab)
    for row in (row for rows in found.values() for row in rows):
        for key in "deuteron:generation", "neutron:revision_number":
            row["external_ids"].pop(key, None)
    return found


def replace_database(lab, source):
    for file in lab.home.glob("deuteron.db*"):
        file.unlink()
    shutil.copy(source, lab.database)


@pytest.mark.out_of_sync
@pytest.mark.warns(*DOUBTS)
def test_an_empty_database_takes_nothing_out_of_nb(own_lab, tmp_path):
    lab = own_lab
    copy_database(lab, tmp_path / "empty")
    lab.start_server(REPAIR)
    with Project(lab) as api:
        api.port(api.network("10.0.0.0/24"))
    # A key that changed soon after its insert is written once more, with a new generation.
    nb.assert_in_sync(lab)
    fleet.stop(lab.server)
    before, whole = nb.contents(lab), tmp_path / "whole"
    copy_database(lab, whole)
    replace_database(lab, tmp_path / "empty")
    # The copy has the id of the database that it was taken from.
    with contextlib.closing(sqlite3.connect(lab.database)) as database, database:
        database.execute("UPDATE lineage SET id = 'another'")
    lab.server.start()
    wait_for_log(lab, "not repairing, because NB was written from another database")
    assert nb.contents(lab) == before
    assert "Take care before a repair" in deuteron(lab, "sync").stdout

    # The operator finds the right one, and nothing is left to be done.
    fleet.stop(lab.server)
    replace_database(lab, whole)
    lab.server.start()
    nb.assert_in_sync(lab)
    assert nb.contents(lab) == before


def copy_database(lab, target):
    with (
        contextlib.closing(sqlite3.connect(lab.database)) as source,
        contextlib.closing(sqlite3.connect(target)) as copy,
    ):
        source.backup(copy)


@pytest.mark.warns(*DOUBTS)
def test_an_older_database_changes_nothing_in_nb_until_the_operator_says_so(own_lab, tmp_path):
    lab = own_lab
    lab.start_server(REPAIR)
    with Project(lab) as api:
        network = api.network("10.0.0.0/24")
        changed, untouched = api.port(network), api.port(network)
        revoked = api.rule({"id": changed["security_groups"][0]}, protocol="tcp")
        nb.assert_in_sync(lab)
        copy_database(lab, tmp_path / "backup")
        newer = api.port(network, fixed_ips=[{"ip_address": "10.0.0.99"}])
        api.update(f"ports/{changed['id']}", name="newer")
        api.delete(f"security-group-rules/{revoked['id']}")
        fleet.stop(lab.server)
        before = nb.contents(lab)
        replace_database(lab, tmp_path / "backup")
        lab.server.start()
        wait_for_log(lab, "not repairing, because this database is older than NB")
        assert nb.contents(lab) == before

        for frozen in f"ports/{changed['id']}", f"networks/{network['id']}":
            error = refusal(api.update, frozen, name="refused")
            assert (error.status, error.type) == (409, "DatabaseBehindOvn")
        api.update(f"ports/{untouched['id']}", name="served")
        assert nb.contents(lab)["ACL"] == before["ACL"]

        assert deuteron(lab, "sync", "--mode=repair").returncode == 0
        assert newer["id"] not in names(lab)
        assert nb.switch_port(lab, changed["id"])["external_ids"]["neutron:port_name"] == ""
        assert revoked["id"] in {row["_uuid"] for row in nb.rows(lab, "ACL")}
        api.update(f"ports/{changed['id']}", name="accepted")
        api.update(f"networks/{network['id']}", name="accepted")
