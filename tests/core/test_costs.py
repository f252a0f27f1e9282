"""The work that a request does, counted. It must not grow with the cloud."""

import asyncio
import json
import uuid
from dataclasses import replace
from unittest import mock

import pytest
from falcon.testing import ASGIConductor

from deuteron.core.api.app import create_app
from deuteron.core.cluster.roles import Role
from deuteron.core.db import pending
from deuteron.core.db.statements import Compiled
from deuteron.core.keys import CLOUD
from deuteron.core.resources.context import Caller
from deuteron.features.subnets.tables import SUBNET_KEY
from deuteron.server.api_worker import ApiWorker
from deuteron.server.ovn_worker import OvnWorker
from deuteron.settings import read_settings
from harness import fleet
from harness.northbound import assert_in_sync
from harness.project import Project
from harness.statements import listen

# The request's own transaction, the projection's snapshot, and the applied generation.
STATEMENTS_OF_A_CREATE = 14 + 6 + 2


def statements_and_transactions(lab, method, path, body=None, *, project_id):
    """Runs one request on two workers in this process, with only the loops that serve it."""

    async def measure():
        settings, name = read_settings([lab.server.file]), uuid.uuid4().hex
        api_worker = ApiWorker(settings, set(Role), name)
        ovn_worker = OvnWorker(settings, set(Role), [name])
        runner, writer = api_worker.runner, ovn_worker.writer
        statements, recorded = [], asyncio.Event()
        running = asyncio.get_running_loop()

        def note(statement):
            statements.append(statement)
            if statement.startswith("UPDATE generations"):
                running.call_soon_threadsafe(recorded.set)

        for database in runner.database, writer.database:
            listen(database, note)
        loops = (*api_worker.serving_loops(), *ovn_worker.serving_loops())
        tasks = [asyncio.create_task(loop()) for loop in loops if loop != writer.restore_guard.run]
        await writer.north.connected.wait()
        writer.restore_guard.is_judged.set()
        await writer.reconciler.wait_for_ovn([CLOUD], 10)
        await writer.reconciler.applied.flush()
        await runner.commit(Caller("any", is_admin=False, sees_all=False), lambda _ctx: None)
        await asyncio.sleep(0)
        statements.clear()
        recorded.clear()
        async with ASGIConductor(
            create_app(runner, diagnose=None), {"X-Project-Id": project_id, "X-Roles": "admin"}
        ) as api:
            reply = await api.simulate_request(method, f"/v2.0/{path}", json=body)
        assert reply.status_code < 300
        if method != "GET":
            await recorded.wait()
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
        runner.database.close()
        writer.database.close()
        return statements

    before = commits(lab)
    return asyncio.run(measure()), commits(lab) - before


def commits(lab):
    """From the database's own file: the transactions that changed more than northd's columns."""
    records = (json.loads(line) for line in lab.central.nb.file.read_text().splitlines()[1::2])
    return sum("_comment" not in record and "NB_Global" not in record for record in records)


@pytest.fixture(params=[1, 300], ids="{} ports".format)
def network(own_lab, request):
    own_lab.start_server()
    with Project(own_lab) as project:
        network = project.network("10.0.0.0/16")
        project.call("POST", "ports", {"ports": [{"network_id": network["id"]}] * request.param})
    assert_in_sync(own_lab)
    own_lab.server.kill()
    return {**network, "ports": request.param}


def test_the_cost_of_creating_and_listing_ports(own_lab, network):
    body, project_id = {"port": {"network_id": network["id"]}}, network["project_id"]
    statements, transactions = statements_and_transactions(
        own_lab, "POST", "ports", body, project_id=project_id
    )
    assert (len(statements), transactions) == (STATEMENTS_OF_A_CREATE, 1), "\n".join(statements)
    statements, transactions = statements_and_transactions(
        own_lab, "GET", "ports", project_id=project_id
    )
    # One for each part of a list, and one more to find the ids of a long one.
    assert (len(statements), transactions) == ({1: 1, 300: 2 + 1}[network["ports"]], 0)


def rows_read(lab, project, method, path, body):
    """By an API worker in this process, which does not wait for OVN."""

    async def measure():
        settings = read_settings([lab.server.file])
        settings = replace(settings, reconciling=replace(settings.reconciling, ovn_wait=0))
        runner = ApiWorker(settings, {Role.API}, "none").runner
        async with ASGIConductor(create_app(runner, diagnose=None), project.headers) as api:
            reply = await api.simulate_request(method, f"/v2.0/{path}", json=body)
        runner.database.close()
        assert reply.status_code < 300, reply.text

    rows, original = [], Compiled.rows
    with mock.patch.object(
        Compiled, "rows", lambda self, found: rows.extend(found) or original(self, found)
    ):
        asyncio.run(measure())
    return len(rows)


def test_a_rule_reads_none_of_its_groups_other_rules(lab, project):
    costs, group = [], project.create("security-groups")
    tcp = {"security_group_id": group["id"], "direction": "ingress", "protocol": "tcp"}

    def rules(*numbers):
        return {
            "security_group_rules": [
                {**tcp, "port_range_min": n, "port_range_max": n} for n in numbers
            ]
        }

    for first in (1000, 2000):
        costs.append(rows_read(lab, project, "POST", "security-group-rules", rules(first)))
        project.call("POST", "security-group-rules", rules(*range(first + 1, first + 200)))
    assert costs[1] == costs[0]


def test_a_subnet_marks_none_of_its_siblings(lab, project):
    network, marked = project.network(), []
    for number in range(6):
        body = {
            "subnet": {"network_id": network["id"], "ip_version": 4, "cidr": f"10.0.{number}.0/24"}
        }
        before = fleet.in_sql(lab, lambda tx: pending.read(tx, map(SUBNET_KEY.key, marked)))
        marked.append(project.call("POST", "subnets", body)["id"])
        after = fleet.in_sql(lab, lambda tx: pending.read(tx, map(SUBNET_KEY.key, marked[:-1])))
        assert [each.wanted for each in after.values()] == [each.wanted for each in before.values()]
