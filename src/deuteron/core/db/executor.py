"""Runs a transaction's statements in fewer round trips than one each. `Tx` hides all of this.

The figures here and in `statements.py` are medians for one worker, on a local MariaDB through
PyMySQL, with that one measure taken out. With all of them, creating a port takes 10.0 ms.

- A write waits for the next statement whose result is needed, and travels with it. Without that,
  a create takes 11.4 ms, and more over a network.
- After a lock, a repeated query is answered from memory, until we write to one of its tables or
  take another lock. Only those two can make a newer answer matter. Without that, a bulk of 100
  ports takes more than twice as long.
- New rows wait until their table is next used, and become one INSERT. Without that, the same
  bulk takes 17% longer.
- Updates that give several rows the same values become one. Without that, the statuses of 200
  ports take 40% more CPU time, even through mysqlclient.
- Queries that `read_ahead.py` foresees are asked early, and answered from that memory. Without
  that, a create takes 9% longer, and so does a bind.
"""

from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property
from itertools import takewhile
from typing import Any, NamedTuple, cast

import sqlalchemy as sa

from deuteron.core.db import common_statements, read_ahead, statements
from deuteron.core.db.common_statements import Dml
from deuteron.core.db.pipeline import Connection, Statement
from deuteron.core.db.statements import Compiled, Params

# A server ends a transaction that stays silent for long.
_MOST_ROWS_WAITING = 64
_MOST_NEW_ROWS = 200


class _Answer:
    """To a query that may not have been sent yet."""

    def __init__(self, compiled: Compiled, queued: Statement) -> None:
        self._compiled, self.queued = compiled, queued
        self.noted_by: read_ahead.Run | None = None

    @cached_property
    def rows(self) -> list[Any]:
        return self._compiled.rows(self.queued.rows)


class _Update(NamedTuple):
    table: sa.Table
    ids: list[str]
    values: Params


class Executor:
    def __init__(self, connection: Connection) -> None:
        self.dialect = connection.dialect
        self._connection = connection
        self._waiting: list[Statement] = []
        self._rows_waiting = 0
        # A table comes after those that it refers to.
        self._new_rows: dict[sa.Table, list[Params]] = {}
        # It comes after all that is waiting, and before the new rows.
        self._update: _Update | None = None
        self._keeps_answers = False
        # By the tables that they were read from, and then by statement and arguments.
        self._answers: dict[frozenset[sa.Table], dict[Hashable, _Answer]] = {}
        self._run: read_ahead.Run | None = None

    def read(self, query: sa.Executable, params: Params) -> Sequence[Any]:
        answer = self._ask(query, params)
        if self._run and answer.noted_by is not self._run:
            answer.noted_by = self._run
            if self._run.written.isdisjoint(statements.tables_of(query)):
                self._run.note(query, params)
        if not answer.queued.is_sent:
            self._send()
        return answer.rows

    def start_routine(self, routine: Hashable, known: Mapping[str, object]) -> None:
        self._end_routine()
        if self._connection.takes_several and (self._keeps_answers or self._connection.is_snapshot):
            self._keeps_answers, self._run = True, read_ahead.Run(routine, known)
            for query, params in self._run.expected():
                self._ask(query, params)

    def insert(self, table: sa.Table, rows: Sequence[Params]) -> None:
        if any(
            table in common_statements.parents_of(other)
            for other in takewhile(lambda other: other is not table, self._new_rows)
        ):
            self._insert_new_rows()
        self._note_written(table)
        self._new_rows.setdefault(table, []).extend(rows)
        if len(self._new_rows[table]) >= _MOST_NEW_ROWS:
            self._insert_new_rows()

    def update(self, table: sa.Table, id_: str, values: Params) -> None:
        self._prepare_for(common_statements.update_by_ids(table))
        last = self._update
        if last and last.table is table and len(last.ids) < _MOST_NEW_ROWS and _same(last, values):
            last.ids.append(id_)
        else:
            self._queue_update()
            self._update = _Update(table, [id_], values)

    def write(self, statement: Dml, rows: Sequence[Params]) -> Statement:
        self._prepare_for(statement)
        compiled = statements.compiled(self.dialect, statement, rows[0])
        return self._queue(compiled.sql, [*map(compiled.arguments, rows)])

    def _prepare_for(self, statement: Dml) -> None:
        table = cast(sa.Table, statement.table)
        if statement.is_delete and common_statements.is_referred_to(table):
            # It may cascade, or be held back by a reference.
            self._insert_new_rows()
            self._answers.clear()
        elif self._new_rows and not self._new_rows.keys().isdisjoint(
            statements.tables_of(statement) | common_statements.parents_of(table)
        ):
            self._insert_new_rows()
        self._note_written(table)

    def count(self, statement: Dml, params: Params) -> int:
        queued = self.write(statement, [params])
        self._send()
        return queued.matches

    def note_lock(self) -> None:
        self._end_routine()
        self._keeps_answers = True
        self._answers.clear()

    def commit(self) -> None:
        self._end_routine()
        self._insert_new_rows()
        self._queue_update()
        self._connection.commit(self._waiting)

    def _end_routine(self) -> None:
        if self._run:
            self._run.end()
        self._run = None

    def _ask(self, query: sa.Executable, params: Params) -> _Answer:
        compiled = statements.compiled(self.dialect, query, params)
        arguments = compiled.arguments(params)
        if not self._new_rows.keys().isdisjoint(compiled.tables):
            self._insert_new_rows()
        answers = self._answers.setdefault(compiled.tables, {}) if self._keeps_answers else {}
        if (key := (compiled.sql, *arguments)) not in answers:
            answers[key] = _Answer(compiled, self._queue(compiled.sql, [arguments]))
        return answers[key]

    def _queue(self, sql: str, arguments: Sequence[Sequence[Any]]) -> Statement:
        self._queue_update()
        if self._rows_waiting >= _MOST_ROWS_WAITING:
            self._send()
        self._rows_waiting += len(arguments)
        self._waiting.append(queued := Statement(sql, arguments))
        return queued

    def _queue_update(self) -> None:
        if update := self._update:
            self._update, params = None, {statements.LIST: update.ids, **update.values}
            statement = common_statements.update_by_ids(update.table)
            compiled = statements.compiled(self.dialect, statement, params)
            self._queue(compiled.sql, [compiled.arguments(params)])

    def _send(self) -> None:
        waiting, self._waiting, self._rows_waiting = self._waiting, [], 0
        self._connection.send(waiting)

    def _insert_new_rows(self) -> None:
        new_rows, self._new_rows = self._new_rows, {}
        for table, rows in new_rows.items():
            self.write(common_statements.insert_into(table), rows)

    def _note_written(self, table: sa.Table) -> None:
        for tables in [tables for tables in self._answers if table in tables]:
            del self._answers[tables]
        if self._run:
            self._run.written.add(table)


def _same(update: _Update, values: Params) -> bool:
    """In JSON, 1 and true differ, which Python's equality would miss."""
    return update.values == values and not any(isinstance(v, dict | list) for v in values.values())
