"""Fills SQL and OVN with copies of one project, far faster than the API could."""

import itertools
import json
import re
import uuid

import sqlalchemy as sa

from deuteron.core.db.engines import create_engine
from deuteron.core.db.rows import metadata
from deuteron.core.db.transaction import chunks
from deuteron.core.ovn.endpoints import NORTHBOUND, SOUTHBOUND
from deuteron.core.ovsdb.client import Endpoint
from harness import northbound
from harness.clients import Running
from tools.bench.stage import PATIENCE, send

NETWORKS, PORTS = 10, 100

_OF_THE_SERVER = ("nodes", "outbox", "locks", "lineage", "jobs", "published_settings")
# The database numbers their rows, and no copy needs them.
_OF_THE_PAST = ("history", "past_addresses")
# Each copy's ids start with digits of its own.
_DIGITS = 6
_COPIES_AT_ONCE = 100
_FIRST_VNI = 1000


class Seeder:
    """The project has a router without a gateway, and networks with a subnet and unbound ports."""

    def __init__(self, stage, api):
        self._lab, self.projects = stage.lab, 1
        self._engine = create_engine(stage.lab.server.config["database"]["connection"], writes=True)
        before = self._rows()
        project_id = self._build(api)
        northbound.assert_in_sync(self._lab)
        sql, nb = (
            {
                table: [row for key, row in rows.items() if key not in old[table]]
                for table, rows in new.items()
            }
            for old, new in zip(before, self._rows(), strict=True)
        )
        ids = {row["id"] for rows in sql.values() for row in rows if "id" in row}
        ids |= {row["_uuid"][1] for rows in nb.values() for row in rows}
        spellings = "|".join([project_id, *(id_.replace("-", "[-_]") for id_ in ids)])
        # An odd factor gives each copy other digits, and scatters them over the indexes.
        scattered = (f"{n * 2654435761 % 16**_DIGITS:0{_DIGITS}x}" for n in itertools.count(1))
        originals = {id_[:_DIGITS] for id_ in (project_id, *ids)}
        self._unused_digits = (digits for digits in scattered if digits not in originals)
        self._template = re.sub(
            spellings, lambda id_: "\0" + id_[0][_DIGITS:], json.dumps([sql, nb])
        )
        (self._drop_group,) = northbound.rows(self._lab, "Port_Group", name="neutron_pg_drop")

    def grow(self, ports):
        """While no server and no northd runs. SB gets the rows that a server would replicate."""
        central, numbers = self._lab.central, range(self.projects, ports // PORTS)
        with (
            Running(Endpoint([central.nb.remote], probe_interval=0), {}) as nb,
            Running(Endpoint([central.sb.remote], probe_interval=0), {}, database=SOUTHBOUND) as sb,
        ):
            for part in chunks(numbers, _COPIES_AT_ONCE):
                copies = [self._copy(number) for number in part]
                writes = [
                    nb.start(self._nb_operations([rows for _, rows in copies])),
                    sb.start([each for rows, _ in copies for each in _sb_operations(rows)]),
                ]
                self._insert([rows for rows, _ in copies])
                for write in writes:
                    write.result(PATIENCE)
        self.projects = ports // PORTS

    def _build(self, api):
        networks = send(api, "POST", "networks", {"networks": [{}] * NETWORKS})
        router = api.create("routers")
        for number, network in enumerate(networks):
            subnet = api.create(
                "subnets", network_id=network["id"], ip_version=4, cidr=f"10.1.{number}.0/24"
            )
        send(
            api, "PUT", f"routers/{router['id']}/add_router_interface", {"subnet_id": subnet["id"]}
        )
        # The metadata ports and the interface count too.
        usual = [{"network_id": network["id"]} for network in networks] * (PORTS // NETWORKS - 1)
        send(api, "POST", "ports", {"ports": usual[1:]})
        return router["project_id"]

    def _rows(self):
        with self._engine.connect() as connection:
            sql = {
                table.name: {
                    tuple(row._mapping[column] for column in table.primary_key): dict(
                        zip(table.c.keys(), row, strict=True)
                    )
                    for row in connection.execute(sa.select(table))
                }
                for table in metadata.sorted_tables
                if table.name not in (*_OF_THE_SERVER, *_OF_THE_PAST)
            }
        selects = ({"op": "select", "table": table, "where": []} for table in northbound.TABLES)
        results = northbound.transact(
            self._lab.ovn, self._lab.central.nb.remote, NORTHBOUND, *selects
        )
        nb = {
            table: {row["_uuid"][1]: row for row in result["rows"]}
            for table, result in zip(northbound.TABLES, results, strict=True)
        }
        return sql, nb

    def _copy(self, number):
        sql, nb = json.loads(self._template.replace("\0", next(self._unused_digits)))
        for offset, segment in enumerate(sql["segments"]):
            segment["segmentation_id"] = _FIRST_VNI + number * NETWORKS + offset
            segment["claim"] = f"geneve:{segment['segmentation_id']}:"
        return sql, nb

    def _insert(self, copies):
        with self._engine.begin() as connection:
            for name in copies[0]:
                if rows := [row for copy in copies for row in copy[name]]:
                    connection.execute(metadata.tables[name].insert(), rows)

    def _nb_operations(self, copies):
        operations, secured = [], []
        for table, row in ((t, row) for copy in copies for t in copy for row in copy[t]):
            columns = {
                name: value
                for name, value in row.items()
                if name[0] != "_" and value not in (["set", []], ["map", []])
            }
            operations.append(
                {"op": "insert", "table": table, "uuid": row["_uuid"][1], "row": columns}
            )
            if table == "Logical_Switch_Port" and "port_security" in columns:
                secured.append(row["_uuid"])
        where = [["_uuid", "==", ["uuid", self._drop_group["_uuid"]]]]
        mutations = [["ports", "insert", ["set", secured]]]
        return [
            *operations,
            {"op": "mutate", "table": "Port_Group", "where": where, "mutations": mutations},
        ]


def _sb_operations(sql):
    datapaths = {}
    for segment in sql["segments"]:
        datapaths[segment["network_id"]] = id_ = str(uuid.uuid4())
        row = {"tunnel_key": segment["segmentation_id"]}
        yield {"op": "insert", "table": "Datapath_Binding", "uuid": id_, "row": row}
    for key, port in enumerate(sql["ports"], 1):
        datapath = ["uuid", datapaths[port["network_id"]]]
        row = {"logical_port": port["id"], "datapath": datapath, "tunnel_key": key}
        yield {"op": "insert", "table": "Port_Binding", "row": row}
