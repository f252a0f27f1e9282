"""Looks into OVN's databases, and asks what a full sync would do."""

import asyncio
import json
import subprocess
from pathlib import Path

from deuteron.core.db import pending
from deuteron.core.db.database import Database
from deuteron.core.db.tables import OutboxMessage
from deuteron.core.ovn.endpoints import NORTHBOUND
from deuteron.core.ovsdb.client import Client, Endpoint
from deuteron.core.reconcile import deferred_marks, planning, rollout
from deuteron.core.reconcile.diff import transaction
from deuteron.core.reconcile.northbound import Northbound
from deuteron.lab.installation import Installation
from deuteron.lab.processes import environment, run, wait_for
from deuteron.registry import REGISTRY

TABLES = (
    *("Logical_Switch", "Logical_Switch_Port", "DHCP_Options", "Port_Group", "ACL"),
    *("Address_Set", "Logical_Router", "Logical_Router_Port", "Logical_Router_Static_Route"),
    *("NAT", "BFD", "Load_Balancer", "HA_Chassis_Group", "HA_Chassis"),
    *("DNS", "QoS", "Meter", "Meter_Band", "Mirror", "Logical_Router_Policy"),
)
# northd's.
NOT_OURS = ("_version", "up", "tag", "dynamic_addresses", "status", "ipv6_prefix")


def _plain(datum):
    match datum:
        case ["uuid", uuid]:
            return uuid
        case ["set", atoms]:
            return [_plain(atom) for atom in atoms]
        case ["map", pairs]:
            return dict(pairs)
    return datum


def transact(ovn, remote, database, *operations):
    """Through OVSDB's own client, so that ours is not its own witness."""
    request = json.dumps([database, *operations])
    results = json.loads(run([ovn.program("ovsdb-client"), "transact", remote, request]))
    assert not any(result and "error" in result for result in results), results
    return results


def convert(ovn, remote, folder, edit=lambda _schema: None):
    """Gives the running NB its own schema again, after an edit."""
    schema = json.loads(Path(ovn.schema("ovn/ovn-nb.ovsschema")).read_text())
    edit(schema)
    (file := folder / "edited.ovsschema").write_text(json.dumps(schema))
    run([ovn.program("ovsdb-client"), "convert", remote, file])


def _columns(lab, table):
    schema = json.loads(Path(lab.ovn.schema("ovn/ovn-nb.ovsschema")).read_text())
    return schema["tables"][table]["columns"]


def has_column(lab, table, column):
    return column in _columns(lab, table)


def has_dynamic_routing():
    """Whether the OVN that labs use has all of it, as 26.03 does. Known before any lab runs."""
    schema = json.loads(Path(Installation().schema("ovn/ovn-nb.ovsschema")).read_text())
    return "output_port" in schema["tables"]["Logical_Router_Policy"]["columns"]


def allows(lab, table, column, value):
    """Whether this OVN's schema has the value among a column's choices."""
    return value in _columns(lab, table)[column]["type"]["key"]["enum"][1]


def backup(lab):
    return run([lab.ovn.program("ovsdb-client"), "backup", lab.central.nb.remote, NORTHBOUND])


def restore(lab, text):
    """In one transaction, which gives every row a new UUID."""
    argv = [
        lab.ovn.program("ovsdb-client"),
        "-vreconnect:off",
        "restore",
        lab.central.nb.remote,
        NORTHBOUND,
    ]
    (path := lab.home / "nb.backup").write_text(text)
    with path.open() as file:
        subprocess.run(argv, stdin=file, env=environment(), check=True, timeout=60)


def dump(ovn, remote, tables=TABLES, where=()):
    selects = ({"op": "select", "table": table, "where": where} for table in tables)
    return {
        table: [
            {name: _plain(datum) for name, datum in row.items() if name not in NOT_OURS}
            for row in result["rows"]
        ]
        for table, result in zip(tables, transact(ovn, remote, NORTHBOUND, *selects), strict=True)
    }


def rows(lab, table, **equal):
    where = [[name, "==", value] for name, value in equal.items()]
    return dump(lab.ovn, lab.central.nb.remote, [table], where)[table]


def switch_port(lab, port_id):
    return next(iter(rows(lab, "Logical_Switch_Port", name=port_id)), None)


def as_list(value):
    """OVSDB writes a set of one as that one."""
    return value if isinstance(value, list) else [value]


def members(lab, group_name):
    return {
        uuid for row in rows(lab, "Port_Group", name=group_name) for uuid in as_list(row["ports"])
    }


def contents(lab):
    """All of our rows, in a form that can be compared."""
    found = dump(lab.ovn, lab.central.nb.remote)
    return {table: sorted(found[table], key=lambda row: row["_uuid"]) for table in found}


def _has_work(tx):
    unmarked = tx.find(OutboxMessage.recipient, deferred_marks.RECIPIENT)
    return unmarked or pending.pending_keys(tx) or rollout.current(tx)


def sync_plan(lab):
    """Everything that a full sync would do or complain of."""

    async def plan():
        nb, database = Northbound(REGISTRY), Database(lab.server.config["database"]["connection"])
        client = Client(
            NORTHBOUND, Endpoint(lab.central.nb.remote.split(","), leader_only=True), nb.replica
        )
        running = asyncio.create_task(client.run())
        try:
            async with asyncio.timeout(20):
                while await database.read(_has_work):  # noqa: ASYNC110
                    await asyncio.sleep(0.02)
                await client.connected.wait()
                await client.catch_up()
            found = await planning.plan_everything(database, nb)
        finally:
            running.cancel()
            database.close()
        operations = transaction(edits for edits in found.edits.values() if edits)
        return [*operations, *found.stuck.items(), *found.unknown, *found.frozen, *found.overtaken]

    return asyncio.run(plan())


def assert_in_sync(lab):
    """A status may still be on its way, but nothing may need a repair: the log would tell."""
    if sync_plan(lab):
        wait_for("NB to settle", lambda: not sync_plan(lab), timeout=3)
