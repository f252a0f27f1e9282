import sqlite3
from contextlib import closing

import pytest

from deuteron.lab.processes import wait_for
from harness import northbound, snapshots
from harness.full_cloud import NEWCOMER, OWNER
from harness.project import refusal
from tests.adoption.relay import edited

STRAY = "00000000-0000-4000-8000-00000000dead"


def _spell_rows_as_neutron_may(site):
    lab, spare = site.lab, site.cloud.spare
    backwards = " ".join([spare["mac_address"], "fd00:2::30", "10.2.0.4", "10.2.0.30"])
    lab.central.nbctl(
        *("lsp-set-addresses", spare["id"], backwards),
        *("--", "lsp-set-port-security", spare["id"], backwards),
        *("--", "set", "Logical_Switch_Port", spare["id"]),
        'external_ids:"neutron:revision_number"=0',
    )
    (group,) = northbound.rows(lab, "HA_Chassis_Group", name=f"neutron-{site.cloud.wired['id']}")
    members = {row["_uuid"]: row for row in northbound.rows(lab, "HA_Chassis")}
    # The opposite of our own choice.
    ranked = sorted(group["ha_chassis"], key=lambda uuid: -members[uuid]["priority"])
    for priority, uuid in enumerate(ranked, 1):
        lab.central.nbctl("set", "HA_Chassis", uuid, f"priority={priority}")
    return lambda: (
        sorted(
            ranked,
            key=lambda uuid: northbound.rows(lab, "HA_Chassis", _uuid=["uuid", uuid])[0][
                "priority"
            ],
        )
        == ranked
    )


def test_a_cloud_reads_back_the_same_and_keeps_its_rows_until_they_change(site):
    lab, cloud, is_in_neutrons_order = site.lab, site.cloud, _spell_rows_as_neutron_may(site)
    lab.central.nbctl("--wait=sb", "sync")
    for port in (cloud.web, cloud.parent):
        site.hosts[0].claim(port["id"])
        lab.central.nbctl("wait-until", "Logical_Switch_Port", port["id"], "up=true")
    answers, rows = snapshots.answers(site.old), snapshots.rows(lab)

    report = site.adopt()
    assert (report["adopted"], report["notes"], report["rows"]) == (True, [], [])
    assert report["resources"]["ports"] == len(site.old.get("ports"))
    api = site.serve()
    wait_for("our mark", lambda: "deuteron:database" in str(northbound.rows(lab, "NB_Global")))
    assert snapshots.differences(answers, snapshots.answers(api)) == []
    assert snapshots.differences(rows, snapshots.rows(lab)) == []
    assert snapshots.differences(answers, snapshots.answers(site.old)) == []
    assert site.json("adopt", "--changes") == {"changes": []}

    # What was rebuilt works: free addresses, attachments, blocks and the project's topology.
    taken = refusal(
        api.create, "ports", network_id=cloud.west["id"], fixed_ips=cloud.spare["fixed_ips"]
    )
    assert taken.type == "IpAddressAlreadyAllocated"
    new = api.create("ports", network_id=cloud.west["id"], project_id=OWNER, name="new")
    assert refusal(api.delete, f"routers/{cloud.router['id']}").type == "RouterInUse"
    assert api.get(f"auto-allocated-topology/{NEWCOMER}") == cloud.topology
    site.hosts[0].release(cloud.web["id"])
    wait_for("DOWN", lambda: api.get(f"ports/{cloud.web['id']}")["status"] == "DOWN")
    site.hosts[0].claim(cloud.web["id"])
    wait_for("ACTIVE", lambda: api.get(f"ports/{cloud.web['id']}")["status"] == "ACTIVE")

    before = northbound.switch_port(lab, cloud.spare["id"])
    revision = api.update(f"ports/{cloud.spare['id']}", name="[red]")["revision_number"]
    after = northbound.switch_port(lab, cloud.spare["id"])
    assert after["_uuid"] == before["_uuid"] != cloud.spare["id"]
    assert after["external_ids"]["neutron:revision_number"] == str(revision)
    api.update(f"networks/{cloud.wired['id']}", description="rewritten")
    assert is_in_neutrons_order()
    api.delete(f"ports/{cloud.open['id']}")
    assert northbound.switch_port(lab, cloud.open["id"]) is None

    assert sorted(site.run("adopt", "--changes").stdout.splitlines()) == sorted(
        [
            f"changed networks {cloud.wired['id']} wired: description",
            f"changed ports {cloud.spare['id']} [red]: name",
            f"created ports {new['id']} new",
            f"deleted ports {cloud.open['id']} open",
            "4 change(s) since the adoption.",
        ]
    )
    assert site.json("sync")["found"] == []
    assert site.warnings() == []
    again = site.run("adopt", f"--endpoint={site.url}")
    assert "has been used already" in again.stderr


@pytest.mark.thorough
def test_drifted_rows_are_listed_and_then_rewritten_and_leftovers_stay(site):
    lab, cloud = site.lab, site.cloud
    lab.central.nbctl(
        *("lsp-set-enabled", cloud.spare["id"], "disabled", "--", "lsp-del", cloud.open["id"]),
        *("--", "lsp-add", f"neutron-{cloud.west['id']}", STRAY),
    )
    untouched = site.database.read_bytes()
    dry = site.run("adopt", "--dry-run", f"--endpoint={site.url}")
    assert (
        f"Logical_Switch_Port {cloud.spare['id']} has enabled False, and should have True"
        in dry.stdout
    )
    assert f"Logical_Switch_Port {cloud.open['id']} is missing" in dry.stdout
    assert "The rows of 2 resource(s) will change. Nothing was written." in dry.stdout
    assert (dry.returncode, site.database.read_bytes()) == (0, untouched)

    assert {row["id"]: row["state"] for row in site.adopt()["rows"]} == {
        cloud.spare["id"]: "pending",
        cloud.open["id"]: "pending",
        STRAY: "unknown",
    }
    api = site.serve()
    wait_for("the port", lambda: northbound.switch_port(lab, cloud.open["id"]))
    wait_for("the repair", lambda: northbound.switch_port(lab, cloud.spare["id"])["enabled"])
    # The leftover casts no doubt on the database, which would freeze its network.
    assert api.update(f"networks/{cloud.west['id']}", name="edited")["name"] == "edited"
    assert northbound.switch_port(lab, STRAY)
    assert all(STRAY in line for line in site.warnings())


@pytest.mark.thorough
def test_a_rule_that_neutron_deletes_after_the_adoption_does_not_come_back(site):
    assert site.adopt()["adopted"]
    rule = site.old.get("security-group-rules", description="uplink")[0]

    def acls():
        return [row for row in northbound.rows(site.lab, "ACL") if rule["id"] in str(row)]

    group = f"pg_{rule['security_group_id'].replace('-', '_')}"
    site.lab.central.nbctl("remove", "Port_Group", group, "acls", acls()[0]["_uuid"])
    site.serve()
    assert "NB has lost rows since the adoption" in site.warnings()[0]
    assert [(f["id"], f["state"]) for f in site.json("sync")["found"]] == [(rule["id"], "frozen")]
    assert acls() == []


@pytest.mark.thorough
def test_a_cloud_that_deuteron_has_run_before_can_be_adopted_again(site):
    site.reset(with_our_keys=True)
    assert site.adopt()["rows"] == []
    site.serve().update(f"ports/{site.cloud.spare['id']}", admin_state_up=False)
    assert northbound.switch_port(site.lab, site.cloud.spare["id"])["enabled"] is False
    assert site.warnings() == []


@pytest.mark.thorough
def test_a_cloud_from_ml2_ovs_is_migrated(site):
    cloud, taken = site.cloud, site.cloud.east["provider:segmentation_id"]

    def as_on_ovs(path, body):
        for item in body.get("networks", []) + body.get("segments", []):
            for prefix in ("", "provider:"):
                if cloud.west["id"] in item.values() and f"{prefix}network_type" in item:
                    item |= {f"{prefix}network_type": "vxlan", f"{prefix}segmentation_id": taken}
        for port in body.get("ports", ()):
            if port["id"] == cloud.parent["id"]:
                port["binding:vif_details"] = {"bridge_name": "tbr-1", "datapath_type": "system"}
            if port["name"] == "child":
                port["binding:profile"] = {}
        for router in body.get("routers", ()):
            router |= {"distributed": True, "ha": False}
        for agent in body.get("agents", ()):
            agent["agent_type"] = "Open vSwitch agent"

    with edited(site.lab.server.port, as_on_ovs) as url:
        report = site.adopt(url=url)
    assert [note["name"] for note in report["notes"]] == ["agents"]
    site.configure({"ovn": {"neutron_sync_mode": "migrate"}})
    api = site.serve()

    wires = {
        network["name"]: (network["provider:network_type"], network["provider:segmentation_id"])
        for network in api.get("networks", name=["old", "west"])
    }
    assert wires["old"] == ("geneve", 900)
    assert wires["west"][0] == "geneve"
    assert wires["west"][1] != taken
    (switch,) = northbound.rows(site.lab, "Logical_Switch", name=f"neutron-{cloud.old['id']}")
    assert switch["external_ids"]["neutron:provnet-network-type"] == "geneve"
    details = api.get(f"ports/{cloud.parent['id']}")["binding:vif_details"]
    assert details == {"bridge_name": "br-int", "datapath_type": "system"}
    (child,) = api.get("ports", name="child")
    assert child["binding:profile"] == {"parent_name": cloud.parent["id"], "tag": 100}

    api.create("networks", {"provider:network_type": "vxlan"})
    synced = site.json("sync", "--mode=migrate")
    assert (synced["converted"], synced["left"]) == ({"segments": 1, "ports": 0}, [])
    assert api.get("networks", {"provider:network_type": "vxlan"}) == []


@pytest.mark.thorough
def test_a_machines_switch_is_left_alone_until_its_port_goes(site):
    assert site.adopt()["adopted"]
    api, path = site.serve(), f"ports/{site.machine['id']}"
    assert api.get(path)["status"] == "ACTIVE"
    with closing(sqlite3.connect(site.database, timeout=20)) as database:
        links = "SELECT name, confirmed = wanted FROM switch_links"
        assert database.execute(links).fetchall() == [("eth1", True)]
        api.delete(path)
        wait_for("the switch", lambda: not database.execute(links).fetchall())
