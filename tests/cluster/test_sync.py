"""`deuteron sync`, and the sync at start-up."""

import json
import uuid
from types import SimpleNamespace

import pytest

from deuteron.core.db import pending
from deuteron.features.security_groups.ovn import port_group_name
from deuteron.lab.cloud import Lab
from deuteron.lab.processes import wait_for
from harness import fleet
from harness import northbound as nb
from harness.command import deuteron
from harness.project import Project

NO_HEALING = {"deuteron": {"heal_drift": False}}


@pytest.fixture(scope="module")
def _cloud():
    with Lab() as lab:
        lab.start_server(NO_HEALING)
        with Project(lab) as api:
            network = api.network("10.0.0.0/24")
            router, port = api.router(api.public_network(), network), api.port(network)
            gateway = api.gateway_port(router)["id"]
        nb.assert_in_sync(lab)
        router_name, group = f"neutron-{router['id']}", port_group_name(port["security_groups"][0])
        lab.central.nbctl(
            *("acl-add", group, "to-lport", "2000", "udp", "drop"),
            *("--", "pg-add", "firewall", port["id"]),
            *("--", "lr-route-add", router_name, "192.0.2.0/24", "10.0.0.9"),
            *("--", "lrp-add", router_name, "transit", "02:00:00:00:00:01", "100.64.0.1/24"),
            *("--", "lb-add", "balancer", "10.0.0.100:80", "10.0.0.3:80"),
            *("--", "ls-lb-add", f"neutron-{network['id']}", "balancer"),
            *("--", "ls-add", "theirs", "--", "lsp-add", "theirs", "their-port"),
        )
        (localnet,) = nb.rows(lab, "Logical_Switch_Port", type="localnet")
        yield SimpleNamespace(
            lab=lab, network=network["id"], port=port["id"], gateway=gateway, localnet=localnet
        )


@pytest.fixture
def cloud(_cloud):
    """With other programs' rows, and with damage that leaves every revision as it was."""
    cloud, lab = _cloud, _cloud.lab
    cloud.whole, cloud.orphan = contents(lab), str(uuid.uuid4())
    lab.central.nbctl(
        *("lsp-del", cloud.localnet["name"]),
        *("--", "lsp-set-type", cloud.gateway, "", "--", "lsp-set-options", cloud.gateway),
        *("--", "lsp-set-port-security", cloud.port),
        *("--", "lsp-add", f"neutron-{cloud.network}", cloud.orphan),
    )
    cloud.damaged = contents(lab)
    yield cloud
    assert contents(lab) == cloud.whole


def contents(lab):
    """A repair counts as a generation."""
    found = nb.contents(lab)
    for row in (row for rows in found.values() for row in rows):
        row["external_ids"].pop("deuteron:generation", None)
    return found


def generations(lab):
    return fleet.in_sql(lab, lambda tx: pending.read(tx, pending.all_keys(tx)))


def test_the_command_reports_without_writing_and_repairs_what_it_is_told_to(cloud):
    lab, before = cloud.lab, generations(cloud.lab)
    report = deuteron(lab, "sync")
    assert report.returncode == 1
    for line in (
        f"Logical_Switch_Port {cloud.localnet['name']} is missing",
        f"Logical_Switch_Port {cloud.gateway} has type '', and should have 'router'",
        f"port {cloud.orphan}\n  NB has its rows, and SQL has never heard of it",
        "4 differ; nothing was changed.",
    ):
        assert line in report.stdout
    assert (contents(lab), generations(lab)) == (cloud.damaged, before)

    one = deuteron(lab, "sync", "--mode=repair", "--json", cloud.port)
    result = json.loads(one.stdout)
    (finding,) = result["found"]
    assert (one.returncode, result["left"], finding["id"]) == (0, [], cloud.port)
    assert [(d["where"], d["actual"]) for d in finding["differences"]] == [("port_security", [])]
    assert nb.switch_port(lab, cloud.port)["port_security"]
    assert nb.switch_port(lab, cloud.orphan)

    rest = deuteron(lab, "sync", "--mode=repair")
    assert (rest.returncode, rest.stdout.splitlines()[-1]) == (0, "3 repaired, 0 left.")
    clean, unknown = deuteron(lab, "sync"), deuteron(lab, "sync", "no-such-id")
    assert (clean.returncode, clean.stdout) == (0, "Nothing differs.\n")
    assert (unknown.returncode, unknown.stdout) == (1, "")
    assert "knows a resource with the id no-such-id" in unknown.stderr


@pytest.mark.thorough
def test_the_mode_decides_what_a_start_does_and_nothing_is_judged_from_half_of_nb(cloud):
    lab, relay = cloud.lab, fleet.add_relay(cloud.lab, cloud.lab.central.nb.remote)

    def start(mode):
        fleet.stop(lab.server)
        lab.server.log.write_text("")
        ovn = {"neutron_sync_mode": mode, "ovn_nb_connection": relay.remote}
        fleet.restart(lab.server, {"ovn": ovn})

    def wait_for_log(words):
        wait_for(words, lambda: words in lab.server.log.read_text())

    start("off")
    wait_for_log("This worker leads")
    assert lab.api.get("agents") == []
    fleet.stop(lab.server)
    assert "Sync:" not in lab.server.log.read_text()
    start("log")
    wait_for_log("Sync: 4 key(s) differ")
    wait_for_log(f"Sync: port:{cloud.orphan}")
    assert contents(lab) == cloud.damaged

    fleet.stop(lab.server)
    relay.lag = 0.5
    relay.requests.clear()
    start("repair")
    wait_for("the request for NB's rows", lambda: relay.requests["monitor_cond_since"])
    relay.hold()
    assert lab.api.request("GET", "/readiness").body["nb"] is False
    assert (contents(lab), relay.requests["transact"]) == (cloud.damaged, 0)
    relay.mend()
    wait_for_log("Sync: repaired")
