"""The operations of an OVSDB transaction. Values are already in OVSDB's notation."""

from collections.abc import Mapping
from typing import Any

Operation = dict[str, Any]
Clause = tuple[str, str, Any]
# As a monitor's condition. An empty one would mean every row.
NO_ROW: list[Any] = [False]


def insert(table: str, uuid: str, row: Mapping[str, Any]) -> Operation:
    return {"op": "insert", "table": table, "uuid": uuid, "row": row}


def update(table: str, uuid: str, row: Mapping[str, Any]) -> Operation:
    return {"op": "update", "table": table, "where": [_is(uuid)], "row": row}


def mutate(table: str, uuid: str, *mutations: Clause) -> Operation:
    return {"op": "mutate", "table": table, "where": [_is(uuid)], "mutations": mutations}


def delete(table: str, uuid: str) -> Operation:
    return {"op": "delete", "table": table, "where": [_is(uuid)]}


def delete_where(table: str, column: str, value: str) -> Operation:
    return {"op": "delete", "table": table, "where": [(column, "==", value)]}


def require_row(table: str, uuid: str, *conditions: Clause) -> Operation:
    """Abort the transaction unless the row exists and meets the conditions."""
    return _wait(table, [_is(uuid), *conditions], until="!=")


def require_no_row(table: str, uuid: str) -> Operation:
    return _wait(table, [_is(uuid)], until="==")


def members(column: str, mutator: str, uuids: list[str]) -> Clause:
    """Add references to a set (`insert`) or take them out (`delete`)."""
    return (column, mutator, ["set", [["uuid", uuid] for uuid in uuids]])


def map_edits(column: str, edits: Mapping[str, str | None]) -> list[Clause]:
    """Set some keys of a map, or remove those given as None, and leave the others alone."""
    # `insert` does not overwrite, so the keys go first.
    pairs = [(key, value) for key, value in edits.items() if value is not None]
    return [(column, "delete", ["set", list(edits)]), (column, "insert", ["map", pairs])]


def _is(uuid: str) -> Clause:
    return ("_uuid", "==", ["uuid", uuid])


def _wait(table: str, where: list[Clause], until: str) -> Operation:
    return {
        "op": "wait",
        "timeout": 0,
        "table": table,
        "where": where,
        "columns": [],
        "until": until,
        "rows": [],
    }
