"""Sends statements to the database, several in one round trip where that is safe.

The server runs those of one round trip in order, and stops at the first that fails.
"""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from deuteron.core.db.engines import (
    BEGIN,
    IS_SNAPSHOT,
    LIFT_IDLE_LIMIT,
    SET_IDLE_LIMIT,
    TAKES_SEVERAL,
)

# Of a trip, in characters: far below any server's `max_allowed_packet`.
_LONGEST_TEXT = 2**17
# For more, the driver has a better way: it merges them into one INSERT.
_FEW_ROWS = 4
# These come from the driver, and mean that the connection is of no more use.
_MYSQL_CLIENT_ERRORS = {(code,) for code in range(2000, 3000)}
# MySQL's codes, and PostgreSQL's.
_READ_ONLY = {1290, 1792, 1836, "25006"}


class ConnectionLost(Exception):
    """The connection is lost, and with it the transaction."""


class ConnectionLostInCommit(Exception):
    """The connection is lost, and the transaction may have been committed."""


class Statement:
    """A statement, to be run once with each list of arguments."""

    __slots__ = ("arguments", "is_sent", "matches", "rows", "sql")

    def __init__(self, sql: str, arguments: Sequence[Sequence[Any]] = ((),)) -> None:
        self.sql = sql
        self.arguments = arguments
        self.is_sent = False
        # Its answer, once it has been sent.
        self.rows: Sequence[Any] = ()
        self.matches = 0


class Connection:
    """One of the engine's connections, for one transaction. It raises what SQLAlchemy would."""

    def __init__(self, engine: sa.Engine) -> None:
        self.dialect = engine.dialect
        self._failure = engine.dialect.loaded_dbapi.Error
        try:
            self._pooled = engine.raw_connection()
        except self._failure as error:
            raise self._translated(error) from error
        self._driver: Any = self._pooled.dbapi_connection
        self.takes_several = self._pooled.info.get(TAKES_SEVERAL, False)
        self.is_snapshot = self._pooled.info.get(IS_SNAPSHOT, False)
        self._is_open = self._is_committing = False

    def begin(self) -> None:
        if statement := self._pooled.info.get(BEGIN):
            self.send([Statement(statement)])

    def send(self, statements: Sequence[Statement]) -> None:
        if not self._is_open and (statement := self._pooled.info.get(SET_IDLE_LIMIT)):
            # A proxy may take a whole trip that starts with SET for a setting of its own.
            at = int(self.takes_several)
            statements = [*statements[:at], Statement(statement), *statements[at:]]
        self._is_open = True
        try:
            cursor = self._driver.cursor()
            if self.takes_several:
                _run_together(cursor, statements)
            else:
                for queued in statements:
                    _run_alone(cursor, queued)
        except self._failure as error:
            raise self._classified(error) from error

    def commit(self, statements: Sequence[Statement]) -> None:
        """Runs these first."""
        # In the first trip, a connection that died in the pool would look like a lost commit.
        if statements and not (self.takes_several and self._is_open):
            self.send(statements)
            statements = ()
        if self._is_open and (statement := self._pooled.info.get(LIFT_IDLE_LIMIT)):
            statements = [*statements, Statement(statement)]
        self._is_committing = True
        if statements:
            self.send([*statements, Statement("COMMIT")])
        else:
            try:
                self._driver.commit()
            except self._failure as error:
                raise self._classified(error) from error
        self._is_open = False

    def close(self) -> None:
        """Whatever has not been committed is undone."""
        if self._is_open and self._pooled.is_valid:
            try:
                self._driver.rollback()
                if statement := self._pooled.info.get(LIFT_IDLE_LIMIT):
                    self._driver.cursor().execute(statement)
            except self._failure as error:
                self._pooled.invalidate(error)
        self._pooled.close()

    def _classified(self, error: Any) -> Exception:
        is_the_clients = self.dialect.name == "mysql" and error.args[:1] in _MYSQL_CLIENT_ERRORS
        if not (is_the_clients or self.dialect.is_disconnect(error, self._pooled, None)):
            # After a failover, only a new connection reaches the server that takes writes.
            if {*error.args[:1], getattr(error, "sqlstate", None)} & _READ_ONLY:
                self._pooled.invalidate(error)
            return self._translated(error)
        self._pooled.invalidate(error)
        return (ConnectionLostInCommit if self._is_committing else ConnectionLost)(str(error))

    def _translated(self, error: Exception) -> Exception:
        return sa.exc.DBAPIError.instance(None, None, error, self._failure, dialect=self.dialect)


def _run_alone(cursor: Any, queued: Statement) -> None:
    if len(queued.arguments) == 1:
        cursor.execute(queued.sql, queued.arguments[0])
    else:
        cursor.executemany(queued.sql, queued.arguments)
    _take_answer(cursor, queued)


def _run_together(cursor: Any, statements: Sequence[Statement]) -> None:
    texts: list[str] = []
    sent: list[Statement] = []

    def flush() -> None:
        if texts:
            cursor.execute(";".join(texts))
            for queued in sent:
                _take_answer(cursor, queued)
                cursor.nextset()
            texts.clear()
            sent.clear()

    for queued in statements:
        if len(queued.arguments) > _FEW_ROWS:
            flush()
            _run_alone(cursor, queued)
            continue
        for arguments in queued.arguments:
            texts.append(cursor.mogrify(queued.sql, arguments))
            sent.append(queued)
            if sum(map(len, texts)) > _LONGEST_TEXT:
                flush()
    flush()


def _take_answer(cursor: Any, queued: Statement) -> None:
    queued.is_sent = True
    if cursor.description is None:
        queued.matches += cursor.rowcount
    else:
        queued.rows = cursor.fetchall()
