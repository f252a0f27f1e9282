"""The NB replica, indexed by what we own. No I/O."""

from collections.abc import Hashable, Iterable, Iterator, Set
from functools import partial
from typing import TypeVar

from deuteron.core.keys import CLOUD, Key, RowId
from deuteron.core.ovn import ownership
from deuteron.core.ovn.ownership import NbIndex, Owned, Table
from deuteron.core.ovn.rows import GENERATION
from deuteron.core.ovsdb.replica import Change, Index, Replica, Row
from deuteron.core.reconcile.matched_rows import MatchedRows
from deuteron.core.reconcile.projection import ForeignRows, Projection
from deuteron.core.registry import Registry

K = TypeVar("K", bound=Hashable)


class Northbound:
    def __init__(self, registry: Registry) -> None:
        self.registry = registry
        self.tables = tables = ownership.tables_of(registry)
        self.kinds = {each.kind.name: each.kind for each in registry.all(Projection)}
        optional = [
            f"{each.table}.{name}" for each in registry.all(Owned) for name in each.optional
        ]
        self.replica = Replica({name: tables[name].replicated for name in tables}, optional)
        self._by_owner = {
            name: self.replica.index(name, partial(self._owners_of, name)) for name in tables
        }
        self._owners = [(name, index.keys()) for name, index in self._by_owner.items()]
        # By the table of the members.
        self._containers: dict[str, list[tuple[str, str, Index[str]]]] = {n: [] for n in tables}
        for name, table in tables.items():
            for column, members in table.containers.items():
                self._containers[members].append(
                    (name, column, self.replica.containers(name, column))
                )
        self._indexes = {
            each: self.replica.index(each.table, each.values_of) for each in registry.all(NbIndex)
        }
        self._last_listed: tuple[object, dict[RowId, Row]] = None, {}
        self.matched = MatchedRows()
        self.foreign: ForeignRows = {each: index.keys() for each, index in self._indexes.items()}

    def index(self, declared: NbIndex[K]) -> Index[K]:
        return self._indexes[declared]

    def anchor(self, key: Key) -> RowId:
        return self.kinds[key.kind].anchor(key.id)

    def find(self, row_id: RowId) -> Row | None:
        """The UUID that we would give it comes first: it finds a row whose name was damaged."""
        table = row_id.table
        if row := self.replica.tables[table].get(row_id.uuid):
            return row
        owned = self._by_owner[table].get(row_id.owner)
        if row := next((row for row in owned if self.tables[table].identify(row) == row_id), None):
            return row
        if row_id.part and self.tables[table].can_be_a_child:
            return self._rows_of(row_id.owner).get(row_id)
        return None

    def _rows_of(self, key: Key) -> dict[RowId, Row]:
        """Kept for the last key: a router's 1,000 new routes would each search all the others."""
        if self._last_listed[0] != (key, self.replica.version):
            self._last_listed = (key, self.replica.version), dict(reversed([*self.owned_by(key)]))
        return self._last_listed[1]

    def owned_by(self, key: Key, but: Set[str] = frozenset()) -> Iterator[tuple[RowId, Row]]:
        """`but`: the UUIDs of rows to leave out, with their children."""
        for table in [table for table, owners in self._owners if key in owners]:
            for row in self._by_owner[table].get(key):
                if row["_uuid"] not in but and (row_id := self.tables[table].identify(row)):
                    yield row_id, row
                    yield from self._children(key, table, row, but)

    def only_index_of_holders(self, table: str) -> Index[str] | None:
        """None unless one column alone can hold the table's rows."""
        containers = self._containers[table]
        return containers[0][2] if len(containers) == 1 else None

    def holders_of(self, table: str, uuid: str) -> set[tuple[str, str, str]]:
        """The table, UUID and column of each set that holds the row, if that set is ours."""
        return {
            (name, holder["_uuid"], column)
            for name, column, index in self._containers[table]
            for holder in index.get(uuid)
            if self.tables[name].identify(holder)
        }

    def holder_keys(self, key: Key) -> set[Key]:
        """Of the switches, routers and groups that hold the key's rows."""
        return {
            owner
            for row_id, row in self.owned_by(key)
            for table, uuid, _ in self.holders_of(row_id.table, row["_uuid"])
            for owner in self._owners_of(table, self.replica.tables[table][uuid])
            if owner != CLOUD
        }

    def generation(self, key: Key) -> int | None:
        """None without an anchor; 0 for an anchor that we have never written."""
        row = self.find(self.anchor(key)) if key.kind in self.kinds else None
        if row is None:
            return None
        text = row["external_ids"].get(GENERATION, "")
        return int(text) if text.isascii() and text.isdecimal() and len(text) < 19 else 0

    def keys(self, id_prefix: str = "") -> set[Key]:
        return {key for _, owners in self._owners for key in owners if key.id.startswith(id_prefix)}

    def safest_first(self, keys: Iterable[Key]) -> list[list[Key]]:
        """Rules that may have to go come before the ports, and missing ones after.

        So no port is ever in a new group with an old rule, nor in an old group with a new rule.
        Within a phase, whatever others refer to comes first.
        """
        phases: list[list[Key]] = [[], [], []]
        ranks = {name: rank for rank, name in enumerate(self.kinds)}
        for key in sorted(
            (k for k in keys if k.kind in ranks), key=lambda k: (ranks[k.kind], k.id)
        ):
            is_rule = self.kinds[key.kind].allows_traffic
            phases[1 if not is_rule else 2 if self.generation(key) is None else 0].append(key)
        return phases

    def keys_touched(self, change: Change) -> Iterator[Key]:
        """The keys whose part of NB this change may have altered."""
        table = self.tables.get(change.table)
        if table is None:
            return
        before, after = change.before, change.after
        is_ours = before is None or after is None or _differ(table, before, after)
        if is_ours or (change.members and table.children):
            for row in change.rows:
                yield from self._owners_of(change.table, row)
            for name, uuid, _ in (
                self.holders_of(change.table, change.rows[0]["_uuid"])
                if table.can_be_a_child
                else ()
            ):
                yield from self._owners_of(name, self.replica.tables[name][uuid])
        for member_table in table.containers.values():
            rows = self.replica.tables[member_table]
            for uuid in change.members:
                if uuid in rows:
                    yield from self._owners_of(member_table, rows[uuid])

    def _owners_of(self, table: str, row: Row) -> Iterable[Key]:
        row_id = self.tables[table].identify(row)
        return (row_id.owner,) if row_id else ()

    def _children(
        self, key: Key, table: str, row: Row, but: Set[str]
    ) -> Iterator[tuple[RowId, Row]]:
        for column, name in self.tables[table].children.items():
            held, as_child = row[column], self.tables[name].as_child
            for uuid in sorted(({held} if isinstance(held, str) else held or set()) - but):
                child = self.replica.tables[name].get(uuid)
                if child and (part := as_child(child)):
                    yield RowId(name, key, part), child
                    yield from self._children(key, name, child, but)


def _differ(table: Table, before: Row, after: Row) -> bool:
    return any(before.get(name) != after.get(name) for name in table.columns) or any(
        not keys or any(before[name].get(key) != after[name].get(key) for key in keys)
        for name, keys in table.maps.items()
        if before.get(name) is not after.get(name) and before[name] != after[name]
    )
