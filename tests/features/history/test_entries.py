"""Who changed what, and when."""

import json

import pytest
import sqlalchemy as sa

from deuteron.core.config.retention import DAY
from deuteron.core.db.database import transact
from deuteron.core.db.engines import create_engine
from deuteron.core.db.tables import IdempotencyKey
from deuteron.core.history.tables import Entry
from deuteron.features.ports.tables import PastAddress
from deuteron.lab.processes import wait_for
from harness import fleet, northbound
from harness.chassis import FakeChassis
from harness.command import deuteron, deuteron_json
from harness.personas import ROLES
from harness.project import Project, refusal


def history(api, kind, resource):
    """The oldest first."""
    return api.get("history", kind=kind, resource=resource)[::-1]


def changes(entry):
    return {name: (each["old"], each["new"]) for name, each in entry["changes"].items()}


@pytest.fixture
def member(lab, project):
    with Project(lab, project.id, ROLES["member"]) as member:
        yield member


def test_a_ports_life_is_told_after_its_end(lab, project):
    network, group = project.network("10.0.0.0/24"), project.create("security-groups")
    created = project.request("POST", "ports", {"port": {"network_id": network["id"], "name": "a"}})
    port = created.body["port"]
    path, moved = f"ports/{port['id']}", {**port["fixed_ips"][0], "ip_address": "10.0.0.77"}
    project.update(path, name="web-1", security_groups=[group["id"]], fixed_ips=[moved])
    project.update(path, name="web-1")
    assert refusal(project.update, path, name="b", security_groups=[port["id"]]).status == 404
    project.call("PUT", f"{path}/tags", {"tags": ["blue"]})
    project.delete(path)

    first, update, tagging, last = entries = history(project, "port", "web-1")
    assert [each["action"] for each in entries] == ["create", "update", "update", "delete"]
    assert history(project, "port", port["id"]) == entries
    assert first["request_id"] == created.headers["X-OpenStack-Request-ID"]
    assert first["actor"]["project_id"] == first["project_id"] == project.id
    for name in ("name", "mac_address", "fixed_ips", "security_groups"):
        assert changes(first)[name] == (None, port[name])
    assert changes(update) == {
        "name": ("a", "web-1"),
        "security_groups": (port["security_groups"], [group["id"]]),
        "fixed_ips": (port["fixed_ips"], [moved]),
    }
    assert changes(tagging) == {"tags": ([], ["blue"])}
    assert changes(last)["fixed_ips"] == ([moved], None)
    assert changes(last)["security_groups"] == ([group["id"]], None)

    done = deuteron(lab, "history", "port", "web-1", "--project", project.id)
    assert "name: a -> web-1" in done.stdout
    assert f"project {project.id}, {first['request_id']}" in done.stdout


def test_bindings_status_and_repairs_are_recorded_and_hosts_kept_from_members(
    lab, project, member, request
):
    request.applymarker(pytest.mark.warns("Repaired"))
    chassis, port = FakeChassis(lab.ovn, lab.central.sb.remote), project.port(project.network())
    with Project(lab) as nova:
        nova.update(f"ports/{port['id']}", {"binding:host_id": chassis.host})
    chassis.claim(port["id"])
    project.wait_for_status(port, "ACTIVE")
    damage = {
        "op": "update",
        "table": "Logical_Switch_Port",
        "where": [["name", "==", port["id"]]],
        "row": {"options": ["map", []]},
    }
    northbound.transact(lab.ovn, lab.central.nb.remote, "OVN_Northbound", damage)
    wait_for("the repair", lambda: len(history(project, "port", port["id"])) == 4)

    _, binding, status, repair = history(project, "port", port["id"])
    assert changes(binding)["binding:host_id"] == ("", chassis.host)
    assert binding["actor"]["project_id"] == nova.id
    assert (status["action"], status["actor"]) == ("status", None)
    assert changes(status) == {"status": ("DOWN", "ACTIVE"), "up_on_host": (None, chassis.host)}
    assert repair["action"] == "repair"
    assert "options" in changes(repair)["ovn"][1]

    seen = history(member, "port", port["id"])
    assert [each["action"] for each in seen] == ["create", "status", "repair"]
    for hidden in (chassis.host, chassis.name, nova.id, "binding:vif_type", "ovn"):
        assert hidden not in json.dumps(seen)
    project.delete(f"ports/{port['id']}")
    chassis.remove()


def test_a_member_sees_only_the_own_project_and_what_policy_shows(lab, project, member):
    network = project.network("10.0.0.0/24", name="ours")
    with Project(lab, roles=ROLES["manager"]) as stranger:
        assert history(stranger, "network", network["id"]) == []
        assert history(stranger, "network", "ours") == []
        assert stranger.get("history") == []
        assert refusal(stranger.get, "history", project_id=project.id).status == 403
    whole, seen = (history(api, "network", network["id"]) for api in (project, member))
    assert sorted(each["kind"] for each in whole) == ["network", "segment", "subnet"]
    assert [each["kind"] for each in seen] == ["network", "subnet"]
    assert "provider:segmentation_id" in json.dumps(whole)
    assert "provider:" not in json.dumps(seen)


def test_a_groups_history_has_its_rules_and_comes_in_pages(project):
    group = project.create("security-groups")
    rule = project.rule(group, protocol="tcp", port_range_min=22, port_range_max=22)
    project.delete(f"security-group-rules/{rule['id']}")
    whole = project.get("history", kind="security_group", resource=group["id"])
    assert [(e["action"], e["resource_id"]) for e in whole[:2]] == [
        ("delete", rule["id"]),
        ("create", rule["id"]),
    ]
    path = f"history?kind=security_group&resource={group['id']}&limit=3"
    first = project.request("GET", path).body
    second = project.request("GET", f"{path}&marker={first['next_marker']}").body
    assert first["history"] + second["history"] == whole
    assert second["next_marker"] is None


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ("history?kind=prot", "floatingip"),
        ("history?resource=web", "kind"),
        ("history?limit=0", "limit"),
        ("history?marker=99999999999999999999", "marker"),
        ("history?kind=port&kind=router", "one value"),
        ("history?name=x", "parameters"),
        ("address-holders/10.0.0.256", "neither"),
        ("address-holders/10.0.0.1?at=noon", "not a time"),
        ("address-holders/10.0.0.1?at=9999-01-01", "future"),
        ("address-holders/10.0.0.1?at=0001-01-01", "1970"),
    ],
)
def test_a_bad_question_is_refused_with_its_cause(project, query, cause):
    refused = refusal(project.call, "GET", query)
    assert refused.status == 400
    assert cause in refused.message


def test_the_command_prints_users_text_as_text(lab, project):
    network = project.network(description="\x1b[2J\n[bold]x")
    assert r"\x1b[2J\n[bold]x" in deuteron(lab, "history", "network", network["id"]).stdout
    assert deuteron_json(lab, "history", "network", "'; --")["history"] == []


def test_a_repair_by_sync_is_recorded(own_lab):
    own_lab.start_server({"deuteron": {"heal_drift": False}})
    fleet.wait_for_first_sync(own_lab)
    with Project(own_lab) as project:
        port = project.port(project.network())
        northbound.assert_in_sync(own_lab)
        own_lab.central.nbctl("lsp-set-enabled", port["id"], "disabled")
        assert deuteron(own_lab, "sync", "--mode", "repair").returncode == 0
        _, repair = history(project, "port", port["id"])
    assert "enabled" in changes(repair)["ovn"][1]


def test_the_leader_deletes_what_has_expired(own_lab):
    own_lab.start_server({"deuteron": {"tombstone_lifetime": 1, "history_days": 2}})
    with Project(own_lab) as project:
        network = project.network("10.0.0.0/24")
        body = {"port": {"network_id": network["id"]}}
        port = project.request("POST", "ports", body, {"Idempotency-Key": "k"}).body["port"]
        project.delete(f"ports/{port['id']}")
        young = project.network()
    times = (Entry.at, PastAddress.held_until, IdempotencyKey.created_at)

    def age(tx):
        for column in times:
            assert tx.values(sa.select(column))
            others = [Entry.resource_id != young["id"]] if column is Entry.at else []
            tx.run(column.table.update().where(*others).values({column: column - 3 * DAY}))

    def counts():
        return fleet.in_sql(own_lab, lambda tx: [len(tx.all(sa.select(c))) for c in times])

    engine = create_engine(own_lab.server.config["database"]["connection"], writes=True)
    transact(engine, age)
    engine.dispose()
    wait_for("the old rows to go", lambda: counts() == [1, 0, 0])
    with Project(own_lab) as project:
        assert [each["resource_id"] for each in project.get("history")] == [young["id"]]


def test_of_a_long_list_only_the_difference_is_kept(project):
    addresses = [f"10.0.{number}.0/24" for number in range(200)]
    group = project.create("address-groups", addresses=addresses)
    path = f"address-groups/{group['id']}/add_addresses"
    project.call("PUT", path, {"addresses": ["10.1.0.0/24"]})
    *_, last = history(project, "address_group", group["id"])
    assert changes(last)["addresses"] == ([], ["10.1.0.0/24"])
