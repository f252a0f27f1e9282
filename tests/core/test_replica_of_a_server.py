"""Our client against a real ovsdb-server."""

import asyncio
import random
from contextlib import ExitStack

import pytest

from deuteron.core.config.ovsdb import Ovsdb
from deuteron.core.ovn import endpoints
from deuteron.core.ovsdb import operations as ops
from deuteron.core.ovsdb.client import Client, Endpoint, Rejected
from deuteron.core.ovsdb.replica import Replica
from deuteron.lab.installation import Installation
from deuteron.lab.ovsdb_server import OvsdbServer
from deuteron.lab.processes import run
from deuteron.lab.server import free_port
from harness import northbound as nb

COLUMNS = {
    "Logical_Switch": ("name", "ports", "other_config"),
    "Logical_Switch_Port": ("name", "addresses", "enabled", "tag_request", "options"),
}
SWITCH = "00000000-0000-4000-8000-000000000001"


@pytest.fixture
def server(tmp_path_factory):
    with ExitStack() as stack:
        home = tmp_path_factory.mktemp("ovsdb")
        server = OvsdbServer(Installation(), "ovn/ovn-nb.ovsschema", home, "nb")
        stack.callback(server.kill)
        yield server


def with_client(endpoint, work):
    async def main():
        client = Client(endpoints.NORTHBOUND, endpoint, Replica(COLUMNS))
        holders = client.replica.containers("Logical_Switch", "ports")
        running = asyncio.create_task(client.run())
        async with asyncio.timeout(60):
            await client.connected.wait()
            result = await work(client, holders)
        running.cancel()
        return result

    return asyncio.run(main())


def random_change(rng, present):
    port = f"00000000-0000-4000-8000-1000000000{rng.randrange(10, 20)}"
    row = {
        "addresses": ["set", rng.sample("abcd", rng.randrange(4))],
        "enabled": rng.choice([True, False, ["set", []]]),
        "tag_request": rng.choice([0, 7, ["set", []]]),
        "options": [
            "map",
            [[k, rng.choice(["", "x", '}{"'])] for k in rng.sample("kLm", rng.randrange(4))],
        ],
    }
    if port not in present:
        insert = ops.insert("Logical_Switch_Port", port, {"name": port, **row})
        return [
            insert,
            ops.mutate("Logical_Switch", SWITCH, ops.members("ports", "insert", [port])),
        ]
    if rng.random() < 0.2:
        return [ops.mutate("Logical_Switch", SWITCH, ops.members("ports", "delete", [port]))]
    return [ops.update("Logical_Switch_Port", port, row)]


def test_the_replica_equals_a_dump_through_changes_and_restarts(server):
    async def work(client, holders):
        rng, ports = random.Random(5), client.replica.tables["Logical_Switch_Port"]
        await client.transact([ops.insert("Logical_Switch", SWITCH, {"name": "s"})])
        for step in range(1, 301):
            await client.transact(random_change(rng, ports))
            if step % 100 == 50:
                reloaded = asyncio.Event()
                client.on_load.append(reloaded.set)
                server.kill()
                server.start()
                await reloaded.wait()
            if step % 10 == 0:
                dumped = nb.dump(Installation(), server.remote, ["Logical_Switch_Port"])
                assert ports == {
                    row["_uuid"]: as_replica(row) for row in dumped["Logical_Switch_Port"]
                }
                assert set(holders.keys()) == set(ports)

    with_client(Endpoint([server.remote]), work)


def as_replica(row):
    optional = {name: None if row[name] == [] else row[name] for name in ("enabled", "tag_request")}
    plain = {name: row[name] for name in ("_uuid", "name", "options")}
    return {**plain, **optional, "addresses": set(nb.as_list(row["addresses"]))}


def test_a_lost_race_is_told_from_a_bad_transaction(server):
    async def work(client, _):
        insert = ops.insert("Logical_Switch", SWITCH, {})
        await client.transact([insert])
        verdicts = []
        for bad in (
            insert,
            ops.require_no_row("Logical_Switch", SWITCH),
            ops.delete("Nothing", SWITCH),
        ):
            with pytest.raises(Rejected) as raised:
                await client.transact([bad])
            verdicts.append(raised.value.is_conflict)
        return verdicts

    assert with_client(Endpoint(["unix:/nonexistent", server.remote]), work) == [True, True, False]


def test_tls_with_a_client_certificate(server, tmp_path):
    key, cert, port = str(tmp_path / "key"), str(tmp_path / "cert"), free_port()
    subject = ["-subj", "/CN=lab", "-newkey", "rsa:2048", "-nodes"]
    run(["openssl", "req", "-x509", *subject, "-keyout", key, "-out", cert])
    server.kill()
    server.argv += [f"--remote=pssl:{port}:127.0.0.1", f"-p{key}", f"-c{cert}", f"-C{cert}"]
    server.start()

    async def work(client, _):
        await client.transact([ops.insert("Logical_Switch", SWITCH, {"name": "secret"})])
        return client.replica.only_row("Logical_Switch")["name"]

    settings = Ovsdb((f"ssl:127.0.0.1:{port}",), key, cert, cert)
    assert with_client(endpoints.northbound(settings), work) == "secret"
