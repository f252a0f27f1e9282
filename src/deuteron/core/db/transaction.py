"""One SQL transaction, with the handful of statements that most services need.

Statements take effect in the order in which they are given. A write sees whatever others have
committed, so lock a row before relying on it, or on what belongs to it.
"""

from __future__ import annotations

import time
import zlib
from collections import Counter
from collections.abc import Callable, Generator, Hashable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar, TypeVarTuple

import sqlalchemy as sa

from deuteron.core.db import common_statements
from deuteron.core.db.common_statements import Dml
from deuteron.core.db.common_statements import in_list as in_list
from deuteron.core.db.executor import Executor
from deuteron.core.db.rows import IdentifiedRow, RowColumn, TableRow, row_type_of
from deuteron.core.db.statements import Params
from deuteron.core.db.tables import NamedLock
from deuteron.core.keys import Key

T = TypeVar("T")
Ts = TypeVarTuple("Ts")
R = TypeVar("R", bound=TableRow)
Identified = TypeVar("Identified", bound=IdentifiedRow)

if TYPE_CHECKING:
    Query = sa.Select[*Ts] | sa.CompoundSelect[*Ts]

# Well below every database's limit on parameters.
_CHUNK = 2048
# Galera has no shared locks, so one is any of this many rows, and an exclusive one is all of them.
_STRIPES = 16


class Contended(Exception):
    """Another transaction got there first. Running ours again will see what it did."""


class Tx:
    def __init__(self, executor: Executor, *, is_retry: bool = False) -> None:
        self.now = time.time()
        # An earlier run of the same work has lost a race.
        self.is_retry = is_retry
        # Keys whose NB rows this transaction may have changed. Stored just before the commit.
        self.marked: set[Key] = set()
        # This process will not write those rows itself, so the servers need not wait for it to.
        self.leaves_keys_to_servers = False
        # The services for which it has put messages into the outbox.
        self.posted_to: set[str] = set()
        # By project and resource, changes of usage that are stored just before the commit.
        self.usage_changes: Counter[tuple[str, str]] = Counter()
        # What a service has worked out under a lock, for its later calls in this transaction.
        self.notes: dict[Hashable, Any] = {}
        # These run once the work has returned.
        self.before_commit: list[Callable[[], None]] = []
        self._executor = executor
        self._locked: set[tuple[sa.Table, Hashable]] = set()

    def all(self, query: Query[*Ts], **params: Any) -> list[tuple[*Ts]]:
        return list(self._executor.read(query, params))

    def all_in(self, query: Query[*Ts], ids: Iterable[Any], **params: Any) -> list[tuple[*Ts]]:
        """Runs a query that uses `in_list`."""
        read = self._executor.read
        return [row for part in chunks(ids) for row in read(query, {"in_list": part, **params})]

    def first(self, query: Query[*Ts], **params: Any) -> tuple[*Ts] | None:
        return next(iter(self.all(query, **params)), None)

    def values(self, query: Query[T], **params: Any) -> list[T]:
        return [value for (value,) in self._executor.read(query, params)]

    def rows(self, row_type: type[R], query: Query[*Ts] | None = None, **params: Any) -> list[R]:
        """Those of a query for the table's columns. Without one, all of them, by primary key."""
        query_ = common_statements.all_rows(row_type.table) if query is None else query
        return [*map(row_type.from_values, self._executor.read(query_, params))]

    def rows_in(
        self, row_type: type[R], query: Query[*Ts], ids: Iterable[Any], **params: Any
    ) -> list[R]:
        return [*map(row_type.from_values, self.all_in(query, ids, **params))]

    def select(self, column: RowColumn[R, T], values: Iterable[T]) -> list[R]:
        """The rows that have one of these values, by primary key."""
        return self.rows_in(row_type_of(column), common_statements.rows_with(column), values)

    def find(self, column: RowColumn[R, T], value: T) -> R | None:
        """The first row with this value. No row has None."""
        return next(iter(self.select(column, [] if value is None else [value])), None)

    def grouped(self, column: RowColumn[R, T], values: Iterable[T]) -> dict[T, list[R]]:
        groups: dict[T, list[R]] = {value: [] for value in values}
        for row in self.select(column, groups):
            groups[getattr(row, column.key)].append(row)
        return groups

    def insert(self, *rows: TableRow) -> None:
        """All of one table."""
        if rows:
            self._executor.insert(rows[0].table, [*map(_parameters, rows)])

    def update(self, before: Identified, after: Identified) -> None:
        """Writes the columns that differ."""
        if values := before.differences(after):
            self._executor.update(before.table, before.id, values)

    def set_value(self, column: RowColumn[Identified, T], id_: str, value: T) -> None:
        self._executor.update(column.table, id_, {column.key: value})

    def delete(self, column: RowColumn[R, T], values: Iterable[T]) -> None:
        for part in chunks(values):
            self.run(common_statements.delete_with(column), in_list=part)

    def add_to(self, counter: RowColumn[R, int], *rows: R) -> None:
        """Inserts the rows. Where one exists, its `counter` is added to the stored one instead."""
        statement = common_statements.add_to(counter, self._executor.dialect.name)
        self.run_each(statement, [*map(_parameters, rows)])

    def run(self, statement: Dml, **params: Any) -> None:
        self._executor.write(statement, [params])

    def run_each(self, statement: Dml, rows: Sequence[Params]) -> None:
        """All rows have the same names."""
        if rows:
            self._executor.write(statement, rows)

    def count(self, statement: Dml, **params: Any) -> int:
        """Runs it, and returns the number of rows that matched."""
        return self._executor.count(statement, params)

    def lock(self, table: sa.Table, ids: Iterable[str]) -> None:
        """Keeps other writers from these `LockableRow`s until the commit. They need not exist.

        PostgreSQL may take several in any order, and the loser of a deadlock then starts again.
        """
        for part in chunks(sorted(id_ for id_ in set(ids) if not self.holds(table, id_))):
            self.run(common_statements.lock(table), in_list=part)
            self.note_locked(table, part)

    def lock_named(self, name: str) -> None:
        """Keeps other writers that name the same thing waiting, where no one row stands for it."""
        if not self.holds(NamedLock.table, name):
            self.add_to(NamedLock.lock_version, NamedLock(name=name, lock_version=1))
            self.note_locked(NamedLock.table, [name])

    def lock_shared(self, name: str, holder: str) -> None:
        """Keeps `lock_exclusive` waiting, but hardly ever another holder, such as a project."""
        self.lock_named(f"{name} {zlib.crc32(holder.encode()) % _STRIPES}")

    def lock_exclusive(self, name: str) -> None:
        # Servers of the first release take only the name itself.
        self.lock_named(name)
        for stripe in range(_STRIPES):
            self.lock_named(f"{name} {stripe}")

    def start_routine(self, routine: Hashable, known: Mapping[str, object]) -> None:
        """For `core`: what follows, up to the next lock, is much like this routine's last run."""
        self._executor.start_routine(routine, known)

    def holds(self, table: sa.Table, key: Hashable) -> bool:
        return (table, key) in self._locked

    def note_locked(
        self, table: sa.Table, keys: Iterable[Hashable], *, is_new: bool = False
    ) -> None:
        """We have just written these rows. Unless they are new, we may have waited for a writer."""
        self._locked.update((table, key) for key in keys)
        if not is_new:
            self._executor.note_lock()


def _parameters(row: TableRow) -> Params:
    generated = common_statements.generated_column(row.table)
    return {name: value for name, value in vars(row).items() if name != generated}


def chunks(values: Iterable[T], size: int = _CHUNK) -> Generator[list[T]]:
    listed = list(values)
    return (listed[start : start + size] for start in range(0, len(listed), size))
