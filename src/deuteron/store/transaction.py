"""One SQL transaction, with the handful of statements that most rules need.

Building a statement costs more than running it, so these are built once for each table.
"""

import time
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any, TypeVar, cast

import sqlalchemy as sa
from sqlalchemy.dialects import mysql, postgresql, sqlite

from deuteron.model.keys import Key
from deuteron.store import statements
from deuteron.store.statements import Params
from deuteron.store.statements import Record as Record
from deuteron.store.tables import locks

T = TypeVar("T")
Change = sa.Insert | sa.Update | sa.Delete

# Well below every database's limit on parameters.
_CHUNK = 2048


class Contended(Exception):
    """Another transaction got there first. Running ours again will see what it did."""


class Tx:
    def __init__(self, connection: sa.Connection) -> None:
        self.connection = connection
        self.now = time.time()
        # Keys whose NB rows this transaction may have changed. Stored just before the commit.
        self.marked: set[Key] = set()
        self.hands_over = False
        self.posted_to: set[str] = set()
        # By project and resource, what no longer counts against a quota. Stored with the marks.
        self.given_back: Counter[tuple[str, str]] = Counter()
        # The table and key of each row that nobody else can write until the commit.
        self.locked: set[tuple[sa.Table, Hashable]] = set()
        self._remembered: dict[object, dict[Hashable, Any]] = {}
        self._unsent: dict[sa.Table, list[Params]] = {}

    def all(self, statement: sa.Executable, **params: Any) -> list[Record]:
        compiled = statements.compiled(self.connection.dialect, statement, params)
        self._send_inserts_for(compiled.sql)
        return compiled.query(self.connection, params)

    def first(self, statement: sa.Executable, **params: Any) -> Record | None:
        return next(iter(self.all(statement, **params)), None)

    def values(self, statement: sa.Executable, **params: Any) -> Sequence[Any]:
        return [row[0] for row in self.all(statement, **params)]

    def run(self, statement: Change, **params: Any) -> int:
        """The number of rows that matched."""
        return self.run_each(statement, [params])

    def run_each(self, statement: Change, rows: Sequence[Params]) -> int:
        if not rows:
            return 0
        compiled = statements.compiled(self.connection.dialect, statement, rows[0])
        if statement.is_delete:
            # It may cascade, or be held back by a reference.
            self.send_inserts()
            self._remembered.clear()
        self._send_inserts_for(compiled.sql)
        self._remembered.pop(statement.table, None)
        return compiled.change(self.connection, rows)

    def recall(self, table: sa.Table, key: Hashable, read: Callable[[], T]) -> T:
        """Reads only once, until we write to the table. For what others' writes cannot outdate."""
        if key not in self._remembered.get(table, ()):
            value = read()
            self._remembered.setdefault(table, {})[key] = value
        return cast(T, self._remembered[table][key])

    def all_in(self, statement: sa.Executable, ids: Iterable[Any], **params: Any) -> list[Record]:
        """Run a statement that uses `among`."""
        return [row for part in chunks(ids) for row in self.all(statement, among=part, **params)]

    def select(self, column: sa.Column[Any], values: Iterable[Any]) -> list[Record]:
        """The rows that have one of these values, in primary key order."""
        return self.all_in(_select(column), values)

    def grouped(self, column: sa.Column[Any], values: Collection[str]) -> dict[str, list[Record]]:
        groups: dict[str, list[Record]] = {value: [] for value in values}
        for row in self.select(column, groups):
            groups[getattr(row, column.name)].append(row)
        return groups

    def insert(self, table: sa.Table, *rows: Mapping[str, Any]) -> None:
        self.run_each(_insert(table), rows)

    def insert_later(self, table: sa.Table, *rows: Mapping[str, Any]) -> None:
        """With the table's other new rows, before its next use. Nothing may refer to them."""
        self._unsent.setdefault(table, []).extend(rows)

    def send_inserts(self) -> None:
        for table in [*self._unsent]:
            self.insert(table, *self._unsent.pop(table, ()))

    def _send_inserts_for(self, sql: str) -> None:
        for table in [table for table in self._unsent if table.name in sql]:
            self.insert(table, *self._unsent.pop(table, ()))

    def update(self, table: sa.Table, id_: str, **values: Any) -> None:
        self.run(_update(table), the_id=id_, **values)

    def delete(self, column: sa.Column[Any], values: Iterable[Any]) -> None:
        for part in chunks(values):
            self.run(_delete(column), among=part)

    def add_to(self, counter: sa.Column[Any], *rows: Mapping[str, Any]) -> None:
        """Insert the rows; where one exists, add its `counter` to the stored one instead."""
        self.run_each(_add_to(counter, self.connection.dialect.name), rows)

    def take_turn(self, name: str) -> None:
        """Keep other writers that name the same thing waiting, where no one row stands for it."""
        self.add_to(locks.c.turn, {"name": name, "turn": 1})


def among(column: sa.ColumnElement[Any], suffix: str = "") -> sa.ColumnElement[bool]:
    """Its list is the parameter `among`, with the suffix."""
    return column.in_(sa.bindparam(statements.LIST + suffix, expanding=True))


def chunks(values: Iterable[T], size: int = _CHUNK) -> Iterator[list[T]]:
    listed = list(values)
    return (listed[start : start + size] for start in range(0, len(listed), size))


@cache
def _select(column: sa.Column[Any]) -> sa.Executable:
    return sa.select(column.table).where(among(column)).order_by(*column.table.primary_key)


@cache
def _insert(table: sa.Table) -> Change:
    return table.insert().inline()


@cache
def _update(table: sa.Table) -> Change:
    return table.update().where(table.c.id == sa.bindparam("the_id"))


@cache
def _delete(column: sa.Column[Any]) -> Change:
    return sa.delete(column.table).where(among(column))


@cache
def _add_to(counter: sa.Column[Any], dialect: str) -> Change:
    """A nullable column that is null in the stored row also takes the new row's value."""
    table = counter.table

    def changes(new: Any) -> dict[str, Any]:
        filled = {c.name: sa.func.coalesce(c, new[c.name]) for c in table.c if c.nullable}
        return {counter.name: counter + new[counter.name], **filled}

    if dialect in ("mysql", "mariadb"):
        insert = mysql.insert(table)
        return insert.on_duplicate_key_update(changes(insert.inserted))
    upsert = postgresql.insert(table) if dialect == "postgresql" else sqlite.insert(table)
    return upsert.on_conflict_do_update(
        index_elements=list(table.primary_key), set_=changes(upsert.excluded)
    )
