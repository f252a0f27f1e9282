"""A purge deletes all of one project, and nothing of another."""

import json
import os
import pty
import subprocess
import sys

import pytest

from deuteron.admin import purge as admin_purge
from deuteron.admin.database import opened
from deuteron.core.db.tables import IdempotencyKey
from deuteron.core.history.tables import Entry
from deuteron.core.resources import purge
from deuteron.registry import REGISTRY
from harness import fleet, vpn
from harness.command import deuteron, deuteron_json
from harness.project import Project, refusal
from harness.world import RESOURCES

pytestmark = pytest.mark.warns("No gateway chassis")


def resources(project):
    return project.get(f"project-resources/{project.id}")


@pytest.fixture
def lab(full_lab):
    return full_lab


def test_a_resource_of_every_kind_goes_and_is_in_the_history(lab, new_world):
    world, bystander = new_world(), new_world()
    for name in RESOURCES:
        getattr(world, name)
    api, _ = world.admin, (world.own_quota, bystander.port, bystander.floatingip)
    subport = {"port_id": world.subport, "segmentation_type": "vlan", "segmentation_id": 5}
    api.call("PUT", f"trunks/{world.trunk}/add_subports", {"sub_ports": [subport]})
    api.update(f"trunks/{world.trunk}", admin_state_up=False)
    api.update(f"networks/{world.network}", qos_policy_id=api.create("qos/policies")["id"])
    policy_path = f"fwaas/firewall_policies/{world.firewall_policy}"
    api.call("PUT", policy_path, {"firewall_policy": {"firewall_rules": [world.firewall_rule]}})
    guarding = {"ports": [world.interface], "ingress_firewall_policy_id": world.firewall_policy}
    api.update(f"fwaas/firewall_groups/{world.firewall_group}", guarding)
    route = {"destination": "10.8.0.0/24", "nexthop": "10.0.0.9"}
    api.act({"id": world.router}, "add_extraroutes", router={"routes": [route]})
    before = bystander.state()

    listed = deuteron_json(lab, "purge", world.project, "--dry-run")["resources"]
    assert {each["kind"] for each in listed} == {kind.name for kind in purge.owned_kinds(REGISTRY)}
    assert listed == resources(api)

    outcome = deuteron_json(lab, "purge", world.project, "--yes")["purge"]
    assert (outcome["refused"], outcome["remaining"]) == ([], 0)
    assert sum(outcome["deleted"].values()) == len(listed)
    assert resources(api) == []
    assert bystander.state() == before
    assert api.get("ports", device_id=world.router) == []
    assert world.project not in json.dumps(api.get("quotas"))

    entries = api.get("history", project_id=world.project, limit=1000)
    for action in ("create", "delete"):
        recorded = {each["resource_id"] for each in entries if each["action"] == action}
        assert recorded >= {each["id"] for each in listed}
    assert entries[0]["actor"]["user_name"].endswith("(deuteron purge)")


def test_what_another_project_uses_stays_whole_until_it_is_free(lab, project):
    shared, group = project.network("10.0.0.0/24", shared=True), project.create("security-groups")
    remote, unused = project.create("security-groups"), project.network("10.1.0.0/24")
    public = project.public_network(physnet=None)
    with Project(lab) as other:
        grant = {"object_type": "security_group", "action": "access_as_shared"}
        for each in (group, remote):
            project.create("rbac-policies", grant, object_id=each["id"], target_tenant=other.id)
        port = other.port(shared, security_groups=[group["id"]])
        # A plain DELETE of the remote group, or of the external network, would take these along.
        rule = other.rule(other.create("security-groups"), remote_group_id=remote["id"])
        floating_ip = other.floating_ip(public)
        paths = [
            *(f"ports/{port['id']}", f"floatingips/{floating_ip['id']}"),
            *(f"security-group-rules/{rule['id']}", f"security-groups/{group['id']}"),
            f"networks/{shared['id']}",
        ]
        before = [other.get(path) for path in paths]
        used = {each["id"] for each in resources(project) if each["used_by"] == [other.id]}
        assert used == {shared["id"], remote["id"], public["id"]}

        outcome = project.call("DELETE", f"project-resources/{project.id}")
        reasons = {each["id"]: each["reason"] for each in outcome["refused"]}
        assert reasons.keys() == {group["id"], *used}
        assert rule["id"] in reasons[remote["id"]]
        assert floating_ip["id"] in reasons[public["id"]]
        assert [other.get(path) for path in paths] == before
        assert project.request("GET", f"networks/{unused['id']}").status == 404
        assert other.call("DELETE", f"project-resources/{other.id}")["remaining"] == 0
    assert project.call("DELETE", f"project-resources/{project.id}")["remaining"] == 0


def test_an_interrupted_purge_goes_on_where_it_stopped(lab, project):
    network = project.network("10.0.0.0/24")
    ports = {project.port(network)["id"] for _ in range(3)}

    def interrupt(_done, _total):
        raise InterruptedError

    with opened([lab.server.file]) as database:
        with pytest.raises(InterruptedError):
            admin_purge.run(database, project.id, interrupt)
        assert len(ports & {each["id"] for each in resources(project)}) == 2
        assert admin_purge.run(database, project.id, lambda *_: None).remaining == 0
    assert resources(project) == []


@pytest.mark.thorough
def test_it_asks_first_and_shows_progress_on_a_terminal(lab, project):
    project.network()
    refused = deuteron(lab, "purge", project.id)
    assert (refused.returncode, "--yes" in refused.stderr) == (1, True)
    for answer, status in ((b"\n", 1), (b"y\n", 0)):
        assert resources(project)
        ours, theirs = pty.openpty()
        os.write(ours, answer)
        argv = [sys.executable, "-m", "deuteron", "purge", project.id]
        done = subprocess.run(
            [*argv, f"--config-file={lab.server.file}"],
            stdin=theirs,
            stderr=theirs,
            stdout=subprocess.PIPE,
            env={**os.environ, "TERM": "xterm"},
            timeout=120,
        )
        os.close(theirs)
        screen = read_all(ours)
        assert done.returncode == status
        assert b"1 network" in screen
        assert (b"Deleting" in screen) == (status == 0)
    assert resources(project) == []


def read_all(terminal):
    screen = b""
    try:
        while part := os.read(terminal, 4096):
            screen += part
    except OSError:
        # So Linux says that the other end is closed.
        pass
    os.close(terminal)
    return screen


def test_a_blank_project_is_refused(project):
    assert refusal(project.call, "DELETE", "project-resources/%20").status == 400


def test_no_secret_reaches_the_history_or_an_idempotency_key(lab, new_world):
    world, key = new_world(), {"Idempotency-Key": "vpn"}
    api, made = world.admin, world.shown("ipsec_site_connection")
    names = ("vpnservice_id", "ikepolicy_id", "ipsecpolicy_id", "peer_address", "peer_id")
    values = {**{n: made[n] for n in names}, "psk": "hush-1", "peer_cidrs": ["10.7.0.0/24"]}
    first, second = (
        api.request("POST", vpn.CONNECTIONS, {"ipsec_site_connection": values}, key).body
        for _ in range(2)
    )
    assert first == second
    path = f"{vpn.CONNECTIONS}/{first['ipsec_site_connection']['id']}"
    api.update(path, psk="hush-2")
    api.delete(path)
    peer = {"peer_ip": "192.0.2.8", "remote_as": 64514, "auth_type": "md5", "password": "hush-3"}
    api.delete(f"bgp-peers/{api.create('bgp-peers', peer)['id']}")

    (update,) = (
        each["changes"]
        for each in api.get("history", kind="ipsec_site_connection", project_id=api.id)
        if each["action"] == "update"
    )
    assert update["psk"] == {"old": "***", "new": "***"}
    assert "hush" not in repr(
        fleet.in_sql(lab, lambda tx: [*map(tx.rows, (Entry, IdempotencyKey))])
    )


def test_an_admins_rule_in_another_projects_group_stays(lab, project):
    with Project(lab) as other:
        rule = project.rule(other.create("security-groups"), protocol="tcp")
        outcome = project.call("DELETE", f"project-resources/{project.id}")
        assert [each["id"] for each in outcome["refused"]] == [rule["id"]]
        assert project.get(f"security-group-rules/{rule['id']}")["id"] == rule["id"]
