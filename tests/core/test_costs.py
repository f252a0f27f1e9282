"""The work that a request does, counted. It must not grow with the cloud."""

import asyncio
import json
import uuid
from dataclasses import replace
from unittest import mock

import pytest
from falcon.testing import ASGIConductor

from deuteron.core.api.app import create_app
from deuteron.core.api.json_io import PENDING_HEADER
from deuteron.core.cluster import presence
from deuteron.core.cluster.roles import Role
from deuteron.core.db import pending
from deuteron.core.db.statements import Compiled
from deuteron.core.db.tables import Node
from deuteron.core.keys import CLOUD
from deuteron.core.ovn.rows import PROJECTION_VERSION
from deuteron.core.reconcile import deferred_marks, planning
from deuteron.core.reconcile.writer import NorthWriter
from deuteron.core.resources.context import Caller
from deuteron.features.routers.tables import ROUTER_KEY
from deuteron.features.security_groups.tables import SECURITY_GROUP_RULE_KEY
from deuteron.features.subnets.tables import SUBNET_KEY
from deuteron.lab.processes import wait_for
from deuteron.server.api_worker import ApiWorker
from deuteron.server.ovn_worker import OvnWorker
from deuteron.settings import read_settings
from harness import fleet
from harness.northbound import assert_in_sync, rows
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


def send_in_process(lab, project, method, path, body, ovn_wait=0):
    """To an API worker that has no link to an OVN worker."""

    async def send():
        settings = read_settings([lab.server.file])
        settings = replace(settings, reconciling=replace(settings.reconciling, ovn_wait=ovn_wait))
        runner = ApiWorker(settings, {Role.API}, "none").runner
        async with ASGIConductor(create_app(runner, diagnose=None), project.headers) as api:
            reply = await api.simulate_request(method, f"/v2.0/{path}", json=body)
        runner.database.close()
        assert reply.status_code < 300, reply.text
        return reply

    return asyncio.run(send())


def values_read(lab, project, *request):
    read, original = [], Compiled.rows
    with mock.patch.object(
        Compiled, "rows", lambda self, found: read.extend(found) or original(self, found)
    ):
        send_in_process(lab, project, *request)
    return sum(map(len, read))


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
        costs.append(values_read(lab, project, "POST", "security-group-rules", rules(first)))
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


def test_a_subnet_reads_only_the_prefixes_and_pools_of_its_siblings(lab, project):
    usual, costs = {"network_id": project.network("10.9.0.0/24")["id"], "ip_version": 4}, []
    for first in (0, 100):
        body = {"subnet": {**usual, "cidr": f"10.0.{first}.0/24"}}
        costs.append(values_read(lab, project, "POST", "subnets", body))
        more = [{**usual, "cidr": f"10.0.{first + n}.0/24"} for n in range(1, 10)]
        project.call("POST", "subnets", {"subnets": more})
    assert costs[1] - costs[0] == 10 * 2


def test_an_interface_reads_only_the_prefixes_of_its_routers_others(lab, project):
    subnets = [project.network(f"10.0.{n}.0/24")["subnets"][0] for n in range(6)]
    path = f"routers/{project.router()['id']}/add_router_interface"
    costs = [values_read(lab, project, "PUT", path, {"subnet_id": id_}) for id_ in subnets]
    assert costs[5] - costs[1] == 4 * 2


def test_a_named_port_reads_none_of_its_networks_other_names(lab, project):
    usual, costs = {"network_id": project.network("10.0.0.0/24")["id"], "device_id": "a"}, []
    project.create("ports", usual)
    for name in "ab":
        body = {"port": {**usual, "dns_name": name}}
        costs.append(values_read(lab, project, "POST", "ports", body))
        project.call("POST", "ports", {"ports": [{**usual, "dns_name": name}] * 20})
    assert costs[1] == costs[0]


def test_a_routers_unchanged_routes_are_not_compared_again(lab, project):
    router = project.router(None, project.network("192.168.0.0/24"))
    key = ROUTER_KEY.key(router["id"])

    async def rows_compared(writer, count):
        routes = [{"destination": f"10.0.{n}.0/24", "nexthop": "192.168.0.9"} for n in range(count)]
        project.update(f"routers/{router['id']}", routes=routes)
        await writer.north.catch_up()
        with mock.patch.object(writer.nb, "holders_of", wraps=writer.nb.holders_of) as asked:
            plan = await planning.plan(writer.database, writer.nb, [key])
        assert not plan.edits[key]
        return asked.call_count

    async def measure():
        writer = NorthWriter(read_settings([lab.server.file]))
        running = asyncio.create_task(writer.north.run())
        await writer.north.connected.wait()
        costs = [await rows_compared(writer, count) for count in (20, 21, 28, 29)]
        running.cancel()
        writer.database.close()
        return costs

    # Each time the router itself, and the new routes. At first also the interface.
    assert asyncio.run(measure()) == [22, 2, 8, 2]


def test_a_large_fan_out_is_marked_after_the_commit_and_outlives_the_server(own_lab, monkeypatch):
    monkeypatch.setattr(deferred_marks, "MOST_AT_ONCE", 2)
    monkeypatch.setattr(deferred_marks, "_KEYS_OF_A_MESSAGE", 2)
    own_lab.start_server({"deuteron": {"heal_drift": False}})
    with Project(own_lab) as project:
        network = project.network(*(f"10.0.{n}.0/24" for n in range(5)))
        path, keys = f"networks/{network['id']}", [*map(SUBNET_KEY.key, network["subnets"])]

        def mtus():
            return [row["options"]["mtu"] for row in rows(own_lab, "DHCP_Options")]

        reply = send_in_process(own_lab, project, "PUT", path, {"network": {"mtu": 1300}}, 30)
        assert PENDING_HEADER in reply.headers
        wait_for("the subnets' rows", lambda: mtus() == ["1300"] * 5)
        assert_in_sync(own_lab)
        own_lab.server.kill()
        send_in_process(own_lab, project, "PUT", path, {"network": {"mtu": 1200}})
    assert set(fleet.in_sql(own_lab, pending.pending_keys)).isdisjoint(keys)
    own_lab.server.start()
    wait_for("the subnets' rows", lambda: mtus() == ["1200"] * 5)
    assert_in_sync(own_lab)


def test_deferred_keys_are_marked_while_the_ring_gives_them_to_a_worker_that_does_not(
    own_lab, monkeypatch
):
    monkeypatch.setattr(deferred_marks, "MOST_AT_ONCE", 1)
    own_lab.start_server({"deuteron": {"heal_drift": False}})
    fleet.wait_for_ring(own_lab, own_lab.server)
    # With these, it gets all of the ring.
    labels = [presence.OVN_WORKER, presence.CONNECTED, f"projection-{PROJECTION_VERSION + 1}"]

    def beat(tx):
        tx.delete(Node.id, ["idle"])
        tx.insert(Node(id="idle", host="other", pid=1, roles=labels, beat_at=tx.now))

    def wait_beside_it(what, condition):
        wait_for(what, lambda: fleet.in_sql(own_lab, beat, writes=True) or condition())

    def ring_changes():
        return own_lab.server.log.read_text().count("The ring has")

    with Project(own_lab) as project:
        path = f"networks/{project.network('10.0.0.0/24', '10.0.1.0/24')['id']}"
        before = ring_changes()
        wait_beside_it("the new ring", lambda: ring_changes() > before)
        send_in_process(own_lab, project, "PUT", path, {"network": {"mtu": 1300}})
    wait_beside_it(
        "the subnets' rows",
        lambda: [row["options"]["mtu"] for row in rows(own_lab, "DHCP_Options")] == ["1300"] * 2,
    )


def test_a_groups_rules_are_marked_with_it_however_many_they_are(own_lab, monkeypatch):
    monkeypatch.setattr(deferred_marks, "MOST_AT_ONCE", 1)
    own_lab.start_server()
    with Project(own_lab) as project:
        group = project.create("security-groups")
        assert_in_sync(own_lab)
        own_lab.server.kill()
        body = {"security_group": {"stateful": False}}
        send_in_process(own_lab, project, "PUT", f"security-groups/{group['id']}", body)
    first, second = (SECURITY_GROUP_RULE_KEY.key(r["id"]) for r in group["security_group_rules"])
    assert {first, second} <= set(fleet.in_sql(own_lab, pending.pending_keys))
    own_lab.server.start()
