"""What is left of a project that Keystone has deleted."""

from contextlib import closing

from deuteron.lab.client import ApiClient
from deuteron.lab.server import merged, write_config
from harness.command import deuteron, deuteron_json


def projects_check(lab, file=None):
    checks = deuteron_json(lab, "doctor", file=file)["checks"]
    return next(check for check in checks if check["name"] == "projects")


def test_doctor_names_it_and_a_purge_clears_it(lab, keystone):
    gone = keystone.user("member")
    colleague = keystone.user("member", project_id=gone.project_id)
    living, networks = keystone.user("member"), []
    for user in (gone, colleague, living):
        headers = {"X-Auth-Token": keystone.token(user), "Idempotency-Key": "the same"}
        with closing(ApiClient(lab.server.port, headers)) as api:
            networks.append(api.create("networks")["id"])
            newest = api.get("history", kind="network")[0]
            assert (newest["resource_id"], newest["actor"]["user_id"]) == (networks[-1], user.id)
    assert len(set(networks)) == 3
    keystone.request("DELETE", f"projects/{gone.project_id}")
    assert projects_check(lab)["state"] == "skipped"

    admin, file = keystone.user("admin"), lab.home / "with-an-admin.conf"
    credentials = {"username": admin.name, "project_id": admin.project_id}
    write_config(file, merged(lab.server.config, {"keystone_authtoken": credentials}))
    check = projects_check(lab, file)
    assert (check["state"], check["cause"]) == ("warning", "orphaned_resources")
    assert gone.project_id in check["text"]
    assert living.project_id not in check["text"]

    assert "2 network" in deuteron(lab, "purge", gone.project_id, "--yes").stdout
    assert gone.project_id not in projects_check(lab, file)["text"]
