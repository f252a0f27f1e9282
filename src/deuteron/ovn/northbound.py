"""The NB replica, indexed by what we own. No I/O."""

from collections.abc import Iterable, Iterator
from functools import partial

from deuteron.model.keys import Key
from deuteron.ovn.ownership import GENERATION, TABLES
from deuteron.ovn.rows.row import RowId, anchor
from deuteron.ovsdb.replica import Change, Replica, Row

GLOBAL = "NB_Global"


class Northbound:
    def __init__(self) -> None:
        columns = {
            name: (*table.columns, *table.maps, *table.containers, *table.observed)
            for name, table in TABLES.items()
        }
        self.replica = Replica({**columns, GLOBAL: ("nb_cfg", "external_ids")})
        self._by_owner = {name: self.replica.index(name, partial(_owners, name)) for name in TABLES}
        self._containers = [
            (name, column, member_table, self.replica.containers(name, column))
            for name, table in TABLES.items()
            for column, member_table in table.containers.items()
        ]

    def find(self, row_id: RowId) -> Row | None:
        """The UUID that we would give it comes first: it finds a row whose name was damaged."""
        table = row_id.table
        if row := self.replica.tables[table].get(row_id.uuid):
            return row
        owned = self._by_owner[table].get(row_id.owner)
        return next((row for row in owned if TABLES[table].identify(row) == row_id), None)

    def owned_by(self, key: Key) -> Iterator[tuple[str, Row]]:
        for table, index in self._by_owner.items():
            for row in index.get(key):
                yield table, row

    def holders_of(self, table: str, uuid: str) -> set[tuple[str, str, str]]:
        """The table, UUID and column of each set that holds the row, if that set is ours."""
        return {
            (name, holder["_uuid"], column)
            for name, column, member_table, index in self._containers
            if member_table == table
            for holder in index.get(uuid)
            if TABLES[name].identify(holder)
        }

    def generation(self, key: Key) -> int | None:
        """None without an anchor; 0 for an anchor that we have never written."""
        row = self.find(anchor(*key))
        if row is None:
            return None
        text = row["external_ids"].get(GENERATION, "")
        return int(text) if text.isascii() and text.isdecimal() and len(text) < 19 else 0

    def keys(self) -> set[Key]:
        return {key for index in self._by_owner.values() for key in index.keys()}  # noqa: SIM118

    def keys_touched(self, change: Change) -> Iterator[Key]:
        """The keys whose part of NB this change may have altered."""
        table = TABLES.get(change.table)
        if table is None:
            return
        before, after = change.before, change.after
        ours = (*table.columns, *table.maps)
        if before is None or after is None or any(before[name] != after[name] for name in ours):
            for row in change.rows:
                yield from _owners(change.table, row)
        for member_table in table.containers.values():
            rows = self.replica.tables[member_table]
            for uuid in change.members:
                if uuid in rows:
                    yield from _owners(member_table, rows[uuid])


def _owners(table: str, row: Row) -> Iterable[Key]:
    row_id = TABLES[table].identify(row)
    return (row_id.owner,) if row_id else ()
