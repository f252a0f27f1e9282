"""Collects the SQL rows for Neutron's resources, and names those that the tables could not take."""

import copy
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import KW_ONLY, dataclass
from functools import cache
from typing import Any, TypeVar

import sqlalchemy as sa

from deuteron.core.adoption.ovn_snapshot import OvnSnapshot
from deuteron.core.adoption.report import Report
from deuteron.core.config.settings import ServerSettings
from deuteron.core.db.rows import IdentifiedRow, TableRow, metadata
from deuteron.core.db.transaction import Tx
from deuteron.core.json import Json
from deuteron.core.keys import Key
from deuteron.core.resources import catalog
from deuteron.core.resources.context import Context
from deuteron.core.resources.declaration import Resource

R = TypeVar("R", bound=TableRow)
Identified = TypeVar("Identified", bound=IdentifiedRow)

# A whole cloud as its API shows it to an admin: by collection, and then by id. A collection that
# the API lacks is left out.
Inventory = dict[str, dict[str, Json]]


class Importer:
    def __init__(
        self,
        settings: ServerSettings,
        cloud: Inventory,
        ask: Callable[[str], list[Json] | None],
        ovn: OvnSnapshot,
        report: Report,
    ) -> None:
        self.settings = settings
        self.cloud = cloud
        # Lists a path of Neutron's API, for what no resource shows. None: there is no such path.
        self.ask = ask
        self.agents = ask("agents") or []
        self.ovn = ovn
        self.report = report
        self._rows: dict[sa.Table, list[Any]] = defaultdict(list)
        self._positions: dict[tuple[sa.Table, str], int] = {}

    def items(self, resource: Resource[Any, Any]) -> list[Json]:
        return list(self.cloud.get(resource.collection, {}).values())

    def row_for(self, resource: Resource[Identified, Any], item: Json) -> Identified:
        """With the columns that the item's fields show. The others are the caller's to fill."""
        kind, whole = resource.kind, catalog.resources(self.settings.registry)[resource.collection]
        values = dict(whole.defaults)
        for name, source in whole.sources.items():
            if name in item and isinstance(source, sa.Column) and source.table is kind.table:
                values[source.key] = item[name]
        if kind.tags:
            for tag in item.get("tags") or ():
                self.add(kind.tags(resource_id=item["id"], tag=tag))
        return _normalised(kind.row_type().updated_from(values))

    def carry(self, resource: Resource[Any, Any]) -> None:
        """For a resource whose fields show all of its columns."""
        for item in self.items(resource):
            self.add(self.row_for(resource, item))

    def add(self, row: R) -> R:
        if isinstance(row, IdentifiedRow):
            self._positions[row.table, row.id] = len(self._rows[row.table])
        self._rows[row.table].append(row := _normalised(row))
        return row

    def find(self, row_type: type[Identified], id_: str) -> Identified | None:
        position = self._positions.get((row_type.table, id_))
        return None if position is None else self._rows[row_type.table][position]

    def rows(self, row_type: type[R]) -> list[R]:
        return list(self._rows[row_type.table])

    def amend(self, row: IdentifiedRow) -> None:
        """Replaces the row that has been added with the same id."""
        self._rows[row.table][self._positions[row.table, row.id]] = row

    def check(self) -> None:
        tables = {table: [dict(vars(row)) for row in rows] for table, rows in self._rows.items()}
        ids = {table: {row.get("id") for row in rows} for table, rows in tables.items()}
        for table, rows in tables.items():
            for row, name, reason in (*_misfits(table, rows, ids), *_duplicates(table, rows)):
                self.report.refuse(f"{table.name}.{name}", reason, _whose(table, row))

    def insert(self, tx: Tx) -> None:
        for table in metadata.sorted_tables:
            tx.insert(*self._rows.get(table, ()))


@dataclass(frozen=True)
class Adopter:
    """A feature's part in an adoption. Each step runs for all features before the next begins."""

    # Adds its rows, and may amend those of the features below it.
    translate: Callable[[Importer], None]
    _: KW_ONLY
    # For columns that depend on what other features have amended.
    complete: Callable[[Importer], None] = lambda _importer: None
    after_insert: Callable[[Context, Importer], None] = lambda _ctx, _importer: None
    # Its keys that are not simply one for each row of a resource. It gets the keys that NB has.
    keys: Callable[[Tx, Collection[Key]], Iterable[Key]] = lambda _tx, _in_nb: ()


def _normalised(row: R) -> R:
    """Old rows of Neutron's have null for an empty name, and some of its numbers are text."""
    blank, values = _blank(row.table), []
    for column_, value in zip(row.table.c, vars(row).values(), strict=True):
        if value is None:
            value = None if column_.nullable else copy.copy(getattr(blank, column_.key))
        elif not isinstance(column_.type, sa.JSON):
            value = column_.type.python_type(value)
        values.append(value)
    return row.from_values(values)


@cache
def _blank(table: sa.Table) -> object:
    return table.info["row_type"]()


def _misfits(
    table: sa.Table, rows: list[Json], ids: dict[sa.Table, set[Any]]
) -> Iterator[tuple[Json, str, str]]:
    for column in table.c:
        name, most = column.key, getattr(column.type, "length", None)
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
    return " ".join(str(row[column.key]) for column in table.primary_key)
