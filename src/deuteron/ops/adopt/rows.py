"""Collects SQL rows, and refuses by name those that the tables could not take."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import sqlalchemy as sa

from deuteron.ops.adopt.inventory import CARRIED, Inventory
from deuteron.ops.adopt.report import Report
from deuteron.resources.machinery.context import Json
from deuteron.resources.machinery.declaration import Resource
from deuteron.store import tables as t
from deuteron.store.transaction import Tx

_BLANKS: dict[type, Any] = {str: "", bool: False, int: 0}


class Rows:
    def __init__(self, cloud: Inventory, report: Report) -> None:
        self.cloud, self.report = cloud, report
        self._rows: dict[sa.Table, list[Json]] = defaultdict(list)

    def items(self, collection: str) -> list[Json]:
        return list(self.cloud.get(collection, {}).values())

    def carry(self, collection: str, item: Json, **derived: Any) -> Json:
        return self.add_as(CARRIED[collection], item, **derived)

    def add_as(self, resource: Resource, item: Json, **derived: Any) -> Json:
        """The declaration says which column each field shows. The others must be `derived`."""
        table, values = resource.kind.table, dict(resource.defaults)
        for name, source in resource.sources.items():
            if name in item and isinstance(source, sa.Column) and source.table is table:
                values[source.name] = item[name]
        if table in t.TAGS:
            for tag in item.get("tags") or ():
                self.add(t.TAGS[table], resource_id=item["id"], tag=tag)
        return self.add(table, **{**values, **derived})

    def add(self, table: sa.Table, /, **values: Any) -> Json:
        row = {column.name: _stored(column, values.get(column.name)) for column in table.c}
        self._rows[table].append(row)
        return row

    def check(self) -> None:
        ids = {table: {row.get("id") for row in rows} for table, rows in self._rows.items()}
        for table, rows in self._rows.items():
            for row, name, reason in (*_misfits(table, rows, ids), *_duplicates(table, rows)):
                self.report.refuse(f"{table.name}.{name}", reason, _whose(table, row))

    def insert(self, tx: Tx) -> None:
        for table in t.metadata.sorted_tables:
            tx.insert(table, *self._rows.get(table, ()))


def _stored(column: sa.Column[Any], value: Any) -> Any:
    """Old rows of Neutron's have null for an empty name, and some of its numbers are text."""
    if isinstance(column.type, sa.JSON):
        return [] if value is None else value
    if value is None:
        return None if column.nullable else _BLANKS[column.type.python_type]
    return column.type.python_type(value)


def _misfits(
    table: sa.Table, rows: list[Json], ids: dict[sa.Table, set[Any]]
) -> Iterator[tuple[Json, str, str]]:
    for column in table.c:
        name, most = column.name, getattr(column.type, "length", None)
        filled = [row for row in rows if row[name] is not None]
        for row in (row for row in filled if most and len(row[name]) > most):
            yield row, name, f"it is longer than {most} characters"
        for parent in (key.column.table for key in column.foreign_keys):
            for row in (row for row in filled if row[name] not in ids.get(parent, ())):
                yield row, name, f"it names one of {parent.name} that Neutron does not list"


def _duplicates(table: sa.Table, rows: list[Json]) -> Iterator[tuple[Json, str, str]]:
    unique = (c for c in table.constraints if isinstance(c, sa.UniqueConstraint))
    for names in (each.columns.keys() for each in (table.primary_key, *unique)):
        groups = defaultdict(list)
        for row in rows:
            groups[tuple(row[name] for name in names)].append(row)
        for values, group in groups.items():
            for row in group if len(group) > 1 and None not in values else ():
                yield row, names[-1], f"several have the same {' and '.join(names)}"


def _whose(table: sa.Table, row: Json) -> str:
    return " ".join(str(row[column.name]) for column in table.primary_key)
