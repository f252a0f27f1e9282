"""One SQL transaction, with the handful of statements that most rules need.

A write waits, in order, for the next statement whose answer is needed, and fails only then.
"""

import time
from collections import Counter
from collections.abc import (
    Callable,
    Collection,
    Generator,
    Hashable,
    Iterable,
    Mapping,
    Sequence,
)
from typing import Any, TypeVar, cast

import sqlalchemy as sa

from deuteron.model.keys import Key
from deuteron.store import statements, usual
from deuteron.store.statements import Params
from deuteron.store.statements import Record as Record
from deuteron.store.tables import locks
from deuteron.store.trips import Errand, Line
from deuteron.store.usual import Change
from deuteron.store.usual import among as among

T = TypeVar("T")

# Well below every database's limit on parameters.
_CHUNK = 2048
_MOST_ROWS_WAITING = 64


class Contended(Exception):
    """Another transaction got there first. Running ours again will see what it did."""


class Tx:
    def __init__(self, line: Line, *, is_retry: bool = False) -> None:
        self.now = time.time()
        # An earlier run of the same work has lost a race.
        self.is_retry = is_retry
        # Keys whose NB rows this transaction may have changed. Stored just before the commit.
        self.marked: set[Key] = set()
        self.hands_over = False
        self.posted_to: set[str] = set()
        # By project and resource, what no longer counts against a quota. Stored with the marks.
        self.given_back: Counter[tuple[str, str]] = Counter()
        # The table and key of each row that nobody else can write, from our next query until the
        # commit. The row need not exist.
        self.locked: set[tuple[sa.Table, Hashable]] = set()
        self._line = line
        self._waiting: list[Errand] = []
        self._rows_waiting = 0
        self._expected: list[Errand] = []
        self._remembered: dict[object, dict[Hashable, Any]] = {}
        self._gathered: dict[sa.Table, list[Params]] = {}

    def all(self, statement: sa.Executable, **params: Any) -> list[Record]:
        compiled = statements.compiled(self._line.dialect, statement, params)
        arguments = [compiled.arguments(params)]
        for errand in self._expected:
            if errand.sql is compiled.sql and errand.arguments == arguments:
                self._expected.remove(errand)
                break
        else:
            errand = self._queue(compiled.sql, arguments)
        if errand in self._waiting:
            self.send()
        return compiled.records(errand.rows)

    def first(self, statement: sa.Executable, **params: Any) -> Record | None:
        return next(iter(self.all(statement, **params)), None)

    def values(self, statement: sa.Executable, **params: Any) -> Sequence[Any]:
        return [row[0] for row in self.all(statement, **params)]

    def expect(self, statement: sa.Executable, **params: Any) -> None:
        """Ask now, so that the query shares a round trip.

        The same query then gets that answer, unless we have since taken a lock, or written to one
        of its tables.
        """
        compiled = statements.compiled(self._line.dialect, statement, params)
        errand = self._queue(compiled.sql, [compiled.arguments(params)])
        self._expected.append(errand)

    def expect_in(self, statement: sa.Executable, ids: Iterable[Any], **params: Any) -> None:
        """For a later `all_in`."""
        for part in chunks(ids):
            self.expect(statement, among=part, **params)

    def expect_rows(self, column: sa.Column[Any], values: Iterable[Any]) -> None:
        """For a later `select`."""
        self.expect_in(usual.rows_with(column), values)

    def run(self, statement: Change, **params: Any) -> None:
        self._change(statement, [params])

    def run_each(self, statement: Change, rows: Sequence[Params]) -> None:
        """All rows have the same names."""
        if rows:
            self._change(statement, rows)

    def count(self, statement: Change, **params: Any) -> int:
        """Run it now, and return the number of rows that matched."""
        errand = self._change(statement, [params])
        self.send()
        return errand.matches

    def send(self) -> None:
        if errands := self._waiting:
            self._waiting, self._rows_waiting = [], 0
            self._line.send(errands)

    def unsent(self) -> list[Errand]:
        """All that has yet to go to the database, for whoever commits."""
        self._queue_gathered()
        errands, self._waiting, self._rows_waiting = self._waiting, [], 0
        return errands

    def recall(self, table: sa.Table, key: Hashable, read: Callable[[], T]) -> T:
        """Reads only once, until we write to the table. For what others' writes cannot outdate."""
        if key not in self._remembered.get(table, ()):
            value = read()
            self._remembered.setdefault(table, {})[key] = value
        return cast(T, self._remembered[table][key])

    def all_in(self, statement: sa.Executable, ids: Iterable[Any], **params: Any) -> list[Record]:
        """Run a statement that uses `among`."""
        if len(listed := list(ids)) <= _CHUNK:
            return self.all(statement, among=listed, **params) if listed else []
        return [row for part in chunks(listed) for row in self.all(statement, among=part, **params)]

    def select(self, column: sa.Column[Any], values: Iterable[Any]) -> list[Record]:
        """The rows that have one of these values, in primary key order."""
        return self.all_in(usual.rows_with(column), values)

    def grouped(self, column: sa.Column[Any], values: Collection[str]) -> dict[str, list[Record]]:
        groups: dict[str, list[Record]] = {value: [] for value in values}
        for row in self.select(column, groups):
            groups[getattr(row, column.name)].append(row)
        return groups

    def insert(self, table: sa.Table, *rows: Mapping[str, Any]) -> None:
        self.run_each(usual.insert_into(table), rows)

    def insert_later(self, table: sa.Table, *rows: Mapping[str, Any]) -> None:
        """With the table's other new rows, before its next use. Nothing may refer to them."""
        self._gathered.setdefault(table, []).extend(rows)
        self._forget(table)

    def update(self, table: sa.Table, id_: str, **values: Any) -> None:
        self.run(usual.update_by_id(table), the_id=id_, **values)

    def delete(self, column: sa.Column[Any], values: Iterable[Any]) -> None:
        for part in chunks(values):
            self.run(usual.delete_with(column), among=part)

    def add_to(self, counter: sa.Column[Any], *rows: Mapping[str, Any]) -> None:
        """Insert the rows; where one exists, add its `counter` to the stored one instead."""
        if rows:
            self.run_each(usual.add_to(counter, frozenset(rows[0]), self._line.dialect.name), rows)

    def take_turn(self, name: str) -> None:
        """Keep other writers that name the same thing waiting, where no one row stands for it."""
        self.add_to(locks.c.turn, {"name": name, "turn": 1})
        self.note_locks(locks, [name])

    def note_locks(self, table: sa.Table, keys: Iterable[Hashable]) -> None:
        """We have just written these rows, and may have to wait for whoever else has."""
        self.locked.update((table, key) for key in keys)
        self._expected.clear()

    def _change(self, statement: Change, rows: Sequence[Params]) -> Errand:
        compiled = statements.compiled(self._line.dialect, statement, rows[0])
        if statement.is_delete and usual.is_referred_to(statement.table):
            # It may cascade, or be held back by a reference.
            self._queue_gathered()
            self._remembered.clear()
            self._expected.clear()
        self._forget(cast(sa.Table, statement.table))
        return self._queue(compiled.sql, [*map(compiled.arguments, rows)])

    def _forget(self, table: sa.Table) -> None:
        self._remembered.pop(table, None)
        if self._expected:
            self._expected = [errand for errand in self._expected if table.name not in errand.sql]

    def _queue(self, sql: str, arguments: Sequence[Sequence[Any]]) -> Errand:
        if self._gathered:
            self._queue_gathered(sql)
        # A server ends a transaction that stays silent for long.
        if self._rows_waiting >= _MOST_ROWS_WAITING:
            self.send()
        self._rows_waiting += len(arguments)
        self._waiting.append(errand := Errand(sql, arguments))
        return errand

    def _queue_gathered(self, for_sql: str | None = None) -> None:
        for table in [each for each in self._gathered if for_sql is None or each.name in for_sql]:
            self.insert(table, *self._gathered.pop(table, ()))


def chunks(values: Iterable[T], size: int = _CHUNK) -> Generator[list[T]]:
    listed = list(values)
    return (listed[start : start + size] for start in range(0, len(listed), size))
