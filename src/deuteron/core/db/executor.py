"""Runs a transaction's statements in fewer round trips than one each. `Tx` hides all of this.

The figures here and in `statements.py` are medians for one worker, on a local MariaDB through
PyMySQL, with that one measure taken out. With all of them, creating a port takes 10.0 ms.

- A write waits for the next statement whose result is needed, and travels with it. Without that,
  a create takes 11.4 ms, and more over a network.
- After a lock, a repeated query is answered from memory, until we write to one of its tables or
  take another lock. Only those two can make a newer answer matter. Without that, a bulk of 100
  ports takes 445 ms instead of 167.
"""

from collections.abc import Hashable, Sequence
from typing import Any, cast

import sqlalchemy as sa

from deuteron.core.db import common_statements, statements
from deuteron.core.db.common_statements import Dml
from deuteron.core.db.pipeline import Connection, Statement
from deuteron.core.db.statements import Compiled, Params

# A server ends a transaction that stays silent for long.
_MOST_ROWS_WAITING = 64


class Executor:
    def __init__(self, connection: Connection) -> None:
        self.dialect = connection.dialect
        self._connection = connection
        self._waiting: list[Statement] = []
        self._rows_waiting = 0
        self._has_locked = False
        # By the tables that they were read from, and then by statement and arguments.
        self._answers: dict[frozenset[sa.Table], dict[Hashable, list[Any]]] = {}

    def read(self, query: sa.Executable, params: Params) -> Sequence[Any]:
        compiled = statements.compiled(self.dialect, query, params)
        arguments = compiled.arguments(params)
        if not self._has_locked:
            return self._ask(compiled, arguments)
        answers = self._answers.setdefault(statements.tables_of(query), {})
        if (key := (compiled.sql, *arguments)) not in answers:
            answers[key] = self._ask(compiled, arguments)
        return answers[key]

    def write(self, statement: Dml, rows: Sequence[Params]) -> Statement:
        table = cast(sa.Table, statement.table)
        if statement.is_delete and common_statements.is_referred_to(table):
            # It may cascade.
            self._answers.clear()
        self._forget(table)
        compiled = statements.compiled(self.dialect, statement, rows[0])
        return self._queue(compiled.sql, [*map(compiled.arguments, rows)])

    def count(self, statement: Dml, params: Params) -> int:
        queued = self.write(statement, [params])
        self._send()
        return queued.matches

    def note_lock(self) -> None:
        self._has_locked = True
        self._answers.clear()

    def commit(self) -> None:
        self._connection.commit(self._waiting)

    def _ask(self, compiled: Compiled, arguments: Sequence[Any]) -> list[Any]:
        queued = self._queue(compiled.sql, [arguments])
        self._send()
        return compiled.rows(queued.rows)

    def _queue(self, sql: str, arguments: Sequence[Sequence[Any]]) -> Statement:
        if self._rows_waiting >= _MOST_ROWS_WAITING:
            self._send()
        self._rows_waiting += len(arguments)
        self._waiting.append(queued := Statement(sql, arguments))
        return queued

    def _send(self) -> None:
        waiting, self._waiting, self._rows_waiting = self._waiting, [], 0
        self._connection.send(waiting)

    def _forget(self, table: sa.Table) -> None:
        for tables in [tables for tables in self._answers if table in tables]:
            del self._answers[tables]
