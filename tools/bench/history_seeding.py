"""Fills the history with the lives of many ports, by statements that make rows from numbers.

Each port is created, bound, comes up and is deleted, and leaves an address and a MAC behind.
"""

import json
import time
from typing import NamedTuple

import sqlalchemy as sa

from deuteron.core.config.retention import DAY
from deuteron.core.history.tables import Entry
from deuteron.features.ports.tables import PastAddress

# Of every 25th port.
COMMON_NAME, COMMON_ADDRESS, COMMON = "web-1", "10.0.0.5", 25
# The large one has every other port, and 500 small ones share the rest.
LARGE_PROJECT, SMALL_PROJECT = (f"{number}-{'f' * 29}" for number in (0, 25))

_PERIOD, _LIFE = 80 * DAY, 3600
# An odd factor scatters the ids over their index.
_SCATTER, _ID_END = 2654435761, "-4000-8000-00000000000000"
_PORTS_AT_ONCE = 50_000
_NETWORK = "00000000-0000-4000-8000-000000000000"
_ACTOR = {"request_id": f"req-{_NETWORK}", "user_id": "u" * 32, "project_id": "p" * 32}
_PORT = {
    "network_id": _NETWORK,
    "status": "DOWN",
    "admin_state_up": True,
    "port_security_enabled": True,
    "binding:vnic_type": "normal",
    "binding:vif_type": "unbound",
    "fixed_ips": [{"subnet_id": _NETWORK, "ip_address": COMMON_ADDRESS}],
    "security_groups": [_NETWORK],
}
_BOUND = {"device_id": _NETWORK, "device_owner": "compute:nova", "binding:host_id": "compute-17"}
_STEPS = (
    ("create", {}, _PORT),
    ("update", dict.fromkeys(_BOUND, ""), _BOUND),
    ("status", {"status": "DOWN"}, {"status": "ACTIVE"}),
    ("delete", _PORT | _BOUND, {}),
)

_NUMBERS = sa.Table("numbers", sa.MetaData(), sa.Column("n", sa.BigInteger, nullable=False))


class Seeded(NamedTuple):
    ports: int
    start: float

    def alive_at(self, number):
        return self.start + number * (_PERIOD / self.ports) + _LIFE / 2

    def sample(self, count, shift):
        """Numbers of ports from all of the period, of which none has the common name."""
        step = self.ports // count // COMMON * COMMON
        return [n * step + 1 + shift for n in range(count)]


def port_id(number):
    return f"{number * _SCATTER % 2**32}{_ID_END}"


def name(number):
    return f"port-{number}"


def address(number):
    return f"10.{1 + number % 250}.{number // 250 % 250}.9"


def mac(number):
    return "12:" + ":".join(str(10 + number // 90**place % 90) for place in range(5))


def seed(url, entries):
    engine = sa.create_engine(url.replace("mysql+pymysql", "mysql+mysqldb"), poolclass=sa.NullPool)
    ports = entries // len(_STEPS)
    seeded = Seeded(ports, time.time() - _PERIOD - 2 * _LIFE)
    indexes = [*Entry.table.indexes, *PastAddress.table.indexes]
    with engine.begin() as connection:
        _NUMBERS.create(connection)
        connection.execute(_NUMBERS.insert(), [{"n": n} for n in range(_PORTS_AT_ONCE)])
        # Building them afterwards takes a fraction of the time.
        for index in indexes:
            index.drop(connection)
    for first in range(0, ports, _PORTS_AT_ONCE):
        with engine.begin() as connection:
            for table, values in _rows(_NUMBERS.c.n + first, seeded):
                source = sa.select(*values.values()).where(_NUMBERS.c.n < ports - first)
                connection.execute(table.insert().from_select([*values], source))
    with engine.begin() as connection:
        _NUMBERS.drop(connection)
        for index in indexes:
            index.create(connection)
        # PostgreSQL's autovacuum would have done so long since.
        if engine.name == "postgresql":
            connection.exec_driver_sql("ANALYZE")
    return seeded


def _rows(n, seeded):
    """The same as the functions above, in SQL."""
    is_common, born = n % COMMON == 0, seeded.start + n * (_PERIOD / seeded.ports)
    id_ = _text(n * _SCATTER % 2**32, _ID_END)
    project_id = _text(n % 2 * (n % 1000), LARGE_PROJECT[1:])
    name_ = sa.case((is_common, COMMON_NAME), else_=_text("port-", n))
    for step, (action, old, new) in enumerate(_STEPS):
        values = {
            "at": born + (_LIFE if action == "delete" else step),
            "action": sa.literal(action),
            "kind": sa.literal("port"),
            "resource_id": id_,
            "project_id": project_id,
            "name": name_,
            **({"deleted_name": name_} if action == "delete" else {}),
            **{"actor": _json(_ACTOR), "old": _json(old), "new": _json(new)},
        }
        yield Entry.table, values
    own = _text("10.", 1 + n % 250, ".", n // 250 % 250, ".9")
    digits = (part for place in range(5) for part in (":", 10 + n // 90**place % 90))
    for held in (sa.case((is_common, COMMON_ADDRESS), else_=own), _text("12", *digits)):
        values = {
            **{"address": held, "held_since": born, "held_until": born + _LIFE},
            **{"port_id": id_, "project_id": project_id, "network_id": sa.literal(_NETWORK)},
        }
        yield PastAddress.table, values


def _text(*parts):
    first, *others = (
        sa.literal(part) if isinstance(part, str) else sa.cast(part, sa.String) for part in parts
    )
    return sum(others, first)


def _json(value):
    return sa.literal_column(f"'{json.dumps(value)}'")
