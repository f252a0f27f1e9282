"""An in-memory copy of some columns of a database, fed with the server's updates. No I/O."""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import msgspec

from deuteron.core.ovsdb.operations import NO_ROW, Clause
from deuteron.core.ovsdb.schema import Schema, Shape

# Column name to value, plus `_uuid`. An update replaces the dict, so a row that is held stays as
# it was, except for the columns given to `Replica.containers`.
Row = dict[str, Any]
K = TypeVar("K", bound=Hashable)


@dataclass(frozen=True, slots=True)
class Change:
    table: str
    before: Row | None
    after: Row | None
    # The UUIDs that joined or left the columns given to `Replica.containers`.
    members: Collection[str]

    @property
    def rows(self) -> list[Row]:
        return [row for row in (self.before, self.after) if row is not None]


class Index(Generic[K]):
    """Finds rows without a scan."""

    def __init__(self, rows: Mapping[str, Row]) -> None:
        self._rows = rows
        # Nearly every key has one row, and a set for it would be larger than the key.
        self._uuids: dict[K, str | set[str]] = {}

    def get(self, key: K) -> list[Row]:
        if (found := self._uuids.get(key)) is None:
            return []
        return [self._rows[uuid] for uuid in ([found] if isinstance(found, str) else sorted(found))]

    def has_only(self, key: K, uuid: str) -> bool:
        found = self._uuids.get(key)
        return found == uuid or found == {uuid}

    def keys(self) -> Collection[K]:
        """A view, which follows the index."""
        return self._uuids.keys()

    def add(self, keys: Iterable[K], uuid: str) -> None:
        for key in keys:
            found = self._uuids.setdefault(key, uuid)
            if not isinstance(found, str):
                found.add(uuid)
            elif found != uuid:
                self._uuids[key] = {found, uuid}

    def remove(self, keys: Iterable[K], uuid: str) -> None:
        for key in keys:
            found = self._uuids.get(key)
            if isinstance(found, set):
                found.discard(uuid)
            if found in (uuid, set()):
                del self._uuids[key]

    def clear(self) -> None:
        self._uuids.clear()


class Replica:
    def __init__(
        self, columns: Mapping[str, Sequence[str]], optional: Collection[str] = ()
    ) -> None:
        """`optional` names, as `table.column`, what older schemas lack."""
        self._optional = optional
        self.schema: Schema = {}
        # Counts up with each change.
        self.version = 0
        self.tables: dict[str, dict[str, Row]] = {table: {} for table in columns}
        # By table: only the rows that meet any of these clauses are held. None do if it has none.
        self.conditions: dict[str, list[Clause]] = {}
        # The other tables stay empty, and cost the server nothing.
        self.monitored: Collection[str] = columns.keys()
        self._columns = columns
        self._defaults: dict[str, Row] = {}
        self._indexes: dict[str, list[tuple[Index[Any], Callable[[Row], Iterable[Any]]]]] = {
            table: [] for table in columns
        }
        self._containers: dict[str, dict[str, Index[str]]] = {table: {} for table in columns}

    def index(self, table: str, keys_of: Callable[[Row], Iterable[K]]) -> Index[K]:
        index: Index[K] = Index(self.tables[table])
        self._indexes[table].append((index, keys_of))
        return index

    def containers(self, table: str, column: str) -> Index[str]:
        """Finds the rows whose `column` holds a UUID.

        Such a column may be large, so it changes in place: one more member costs the same
        whatever its size.
        """
        return self._containers[table].setdefault(column, Index(self.tables[table]))

    def only_row(self, table: str) -> Row | None:
        return next(iter(self.tables[table].values()), None)

    def missing_from(self, schema: Schema) -> list[str]:
        return [
            f"{table}.{column}"
            for table, columns in self._columns.items()
            for column in columns
            if column not in schema.get(table, ()) and f"{table}.{column}" not in self._optional
        ]

    def monitor_request(self, schema: Schema) -> dict[str, Any]:
        wheres = {table: {"where": where or NO_ROW} for table, where in self.conditions.items()}
        return {
            table: [
                {"columns": [c for c in columns if c in schema[table]], **wheres.get(table, {})}
            ]
            for table, columns in self._columns.items()
            if table in self.monitored
        }

    def load(self, schema: Schema, snapshot: Mapping[str, Any]) -> None:
        """Replace everything in one step, so that nobody sees a half-loaded replica."""
        self.schema = schema
        self.version += 1
        for table, columns in self._columns.items():
            self._defaults[table] = {
                c: schema[table][c].default for c in columns if c in schema[table]
            }
            self.tables[table].clear()
            for index, _ in self._indexes[table]:
                index.clear()
            for containers in self._containers[table].values():
                containers.clear()
            for uuid, update in snapshot.get(table, {}).items():
                (data,) = _decoded(update).values()
                self._insert(table, uuid, data)

    def apply(self, updates: Mapping[str, Any]) -> list[Change]:
        """Take in one `update2` notification."""
        self.version += 1
        return [
            self._apply(table, uuid, update)
            for table, rows in updates.items()
            for uuid, update in rows.items()
        ]

    def _apply(self, table: str, uuid: str, update: Any) -> Change:
        ((verb, data),) = _decoded(update).items()
        rows, containers = self.tables[table], self._containers[table]
        if (before := rows.get(uuid)) is not None:
            for index, keys_of in self._indexes[table]:
                index.remove(keys_of(before), uuid)
        if verb == "modify":
            after = dict(rows[uuid])
            members = self._merge(table, after, data)
            self._store(table, after)
            return Change(table, before, after, members)
        if verb == "delete":
            row = rows.pop(uuid)
            for column, index in containers.items():
                index.remove(row[column], uuid)
        else:
            row = self._insert(table, uuid, data)
        members = [member for column in containers for member in row[column]]
        return Change(table, before, rows.get(uuid), members)

    def _insert(self, table: str, uuid: str, data: Mapping[str, Any]) -> Row:
        row, types = {**self._defaults[table], "_uuid": uuid}, self.schema[table]
        for name, datum in data.items():
            row[name] = types[name].decode(datum)
        for name, index in self._containers[table].items():
            row[name] = set(row.get(name, ()))
            index.add(row[name], uuid)
        self._store(table, row)
        return row

    def _store(self, table: str, row: Row) -> None:
        self.tables[table][uuid := row["_uuid"]] = row
        for index, keys_of in self._indexes[table]:
            index.add(keys_of(row), uuid)

    def _merge(self, table: str, row: Row, data: Mapping[str, Any]) -> list[str]:
        """Sets and maps come as differences."""
        members: list[str] = []
        for name, datum in data.items():
            column = self.schema[table][name]
            value, old = column.decode(datum), row[name]
            if (index := self._containers[table].get(name)) is not None:
                index.remove(value & old, row["_uuid"])
                index.add(value - old, row["_uuid"])
                old ^= value
                members += value
            elif column.shape is Shape.SET and old:
                row[name] = old ^ value
            elif column.shape is Shape.MAP and old:
                # A pair that repeats what we have is a removal.
                row[name] = merged = {**old, **value}
                for key in [key for key in value if old.get(key) == value[key]]:
                    del merged[key]
            else:
                row[name] = value
        return members


def _decoded(update: Any) -> Any:
    return msgspec.json.decode(update) if isinstance(update, msgspec.Raw) else update
