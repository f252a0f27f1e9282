"""The work that a request does, counted. It must not grow with the cloud."""

import asyncio
import json

import pytest
from falcon.testing import ASGIConductor

from deuteron.core.api.app import create_app
from deuteron.core.cluster.roles import Role
from deuteron.server.worker import Worker
from deuteron.settings import read_settings
from harness.northbound import assert_in_sync
from harness.project import Project
from harness.statements import listen

# The request's own transaction, the projection's snapshot, and the applied generation.
STATEMENTS_OF_A_CREATE = 13 + 5 + 2


def statements_and_transactions(lab, method, path, body=None, *, project_id):
    """Runs one request on a worker in this process, with only the loops that serve it."""

    async def measure():
        worker = Worker(read_settings([lab.server.file]), {Role.API})
        runner, guard = worker.runner, worker.writer.restore_guard
        loops = [loop for loop in worker.serving_loops() if loop != guard.run]
        tasks = [asyncio.create_task(loop()) for loop in loops]
        await worker.writer.north.connected.wait()
        guard.is_judged.set()
        statements, recorded = [], asyncio.Event()
        running = asyncio.get_running_loop()

        def note(statement):
            statements.append(statement)
            if statement.startswith("UPDATE generations"):
                running.call_soon_threadsafe(recorded.set)

        listen(runner.database, note)
        async with ASGIConductor(
            create_app(runner, explain=None), {"X-Project-Id": project_id, "X-Roles": "admin"}
        ) as api:
            reply = await api.simulate_request(method, f"/v2.0/{path}", json=body)
        assert reply.status_code < 300
        if method != "GET":
            await recorded.wait()
        for task in tasks:
            task.cancel()
        runner.database.close()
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
