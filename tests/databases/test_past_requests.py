"""Idempotency keys, the history and a purge, with several workers on each database."""

import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

from deuteron.admin.database import opened
from deuteron.core.db.tables import IdempotencyKey
from harness.project import Project, addresses


def create(api, key, path="ports", **body):
    return api.request("POST", path, body, {"Idempotency-Key": key})


def test_concurrent_repeats_create_once_and_get_the_same_reply(lab, project):
    network, key = project.network("10.0.0.0/24"), str(uuid.uuid4())
    # A second create would be refused, since the address is taken.
    port = {"network_id": network["id"], "fixed_ips": [{"ip_address": "10.0.0.9"}]}

    def attempt(_):
        with Project(lab, project.id) as api:
            return create(api, key, port=port)

    with ThreadPoolExecutor(8) as threads:
        replies = list(threads.map(attempt, range(8)))
    assert [(each.status, each.body) for each in replies] == [(201, replies[0].body)] * 8
    assert sum("Idempotent-Replayed" in each.headers for each in replies) == 7
    assert len(project.get("ports", network_id=network["id"], device_owner="")) == 1


def test_a_key_belongs_to_one_project_and_one_request(lab, project):
    assert (
        create(project, "k", "networks", network={"qos_policy_id": str(uuid.uuid4())}).status == 404
    )
    first = create(project, "k", "networks", networks=[{"name": "a", "mtu": 1300}, {}])
    assert first.status == 201
    again = create(project, "k", "networks", networks=[{"mtu": 1300, "name": "a"}, {}])
    assert again.body == first.body
    for path, body in (("networks", {"network": {}}), ("routers", {"router": {}})):
        refused = create(project, "k", path, **body)
        assert (refused.status, refused.body["NeutronError"]["type"]) == (
            422,
            "IdempotencyKeyReused",
        )
    for key in ("", "k" * 256, "é"):
        assert create(project, key, "networks", network={}).status == 400
    assert len(project.get("networks", project_id=project.id)) == 2
    with Project(lab) as other:
        assert create(other, "k", "networks", network={}).body["network"]["project_id"] == other.id


def test_an_expired_key_creates_again(lab, project):
    first = create(project, "k", "networks", network={})
    with opened([lab.server.file]) as database:
        database.commit(
            lambda ctx: ctx.tx.run(IdempotencyKey.table.update().values(created_at=1.0))
        )
    second, third = (create(project, "k", "networks", network={}) for _ in range(2))
    assert first.body["network"]["id"] != second.body["network"]["id"]
    assert third.body == second.body


def test_a_purged_port_is_found_by_its_name_and_its_address(lab, project):
    port = project.port(project.network("10.0.0.0/24"), name="wéb 😀")
    then = datetime.now(UTC).isoformat()
    assert project.call("DELETE", f"project-resources/{project.id}")["remaining"] == 0
    with Project(lab, project.id, "reader") as reader:
        entries = reader.get("history", kind="port", resource=port["name"])
        assert [each["action"] for each in entries] == ["delete", "create"]
        for address in (*addresses(port), port["mac_address"]):
            (holder,) = reader.get(f"address-holders/{address}", at=then)
            assert (holder["id"], holder["name"]) == (port["id"], port["name"])
