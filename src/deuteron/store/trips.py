"""Carries statements to the database, several in one round trip where that is safe.

A round trip costs more than most of our statements do. The server runs those of one trip in order,
and stops at the first that fails.
"""

from collections.abc import Sequence
from typing import Any

import sqlalchemy as sa

from deuteron.store.engines import BEGIN, LIFT_IDLE_LIMIT, SET_IDLE_LIMIT, TAKES_SEVERAL

# Of a trip, in characters: far below any server's `max_allowed_packet`.
_LONGEST_TEXT = 2**17
# For more, the driver has a better way: it merges them into one INSERT.
_FEW_ROWS = 4
# These come from the driver, and mean that the connection is of no more use.
_MYSQL_CLIENT_ERRORS = {(code,) for code in range(2000, 3000)}
# MySQL's codes, and PostgreSQL's.
_READ_ONLY = {1290, 1792, 1836, "25006"}


class CutOff(Exception):
    """The connection is lost, and with it the transaction."""


class CutOffInCommit(Exception):
    """The connection is lost, and the transaction may have been committed."""


class Errand:
    """A statement, to be run once with each list of arguments."""

    __slots__ = ("arguments", "matches", "rows", "sql")

    def __init__(self, sql: str, arguments: Sequence[Sequence[Any]] = ((),)) -> None:
        self.sql = sql
        self.arguments = arguments
        # Its answer, once it has been sent.
        self.rows: Sequence[Any] = ()
        self.matches = 0


class Line:
    """One of the engine's connections, for one transaction. It raises what SQLAlchemy would."""

    def __init__(self, engine: sa.Engine) -> None:
        self.dialect = engine.dialect
        self._failure = engine.dialect.loaded_dbapi.Error
        try:
            self._pooled = engine.raw_connection()
        except self._failure as error:
            raise self._translated(error) from error
        self._driver: Any = self._pooled.dbapi_connection
        self._takes_several = self._pooled.info.get(TAKES_SEVERAL, False)
        self._is_open = self._is_committing = False

    def begin(self) -> None:
        if statement := self._pooled.info.get(BEGIN):
            self.send([Errand(statement)])

    def send(self, errands: Sequence[Errand]) -> None:
        if not self._is_open and (statement := self._pooled.info.get(SET_IDLE_LIMIT)):
            # A proxy may take a whole trip that starts with SET for a setting of its own.
            at = int(self._takes_several)
            errands = [*errands[:at], Errand(statement), *errands[at:]]
        self._is_open = True
        try:
            cursor = self._driver.cursor()
            if self._takes_several:
                _run_together(cursor, errands)
            else:
                for errand in errands:
                    _run_alone(cursor, errand)
        except self._failure as error:
            raise self._judged(error) from error

    def commit(self, errands: Sequence[Errand]) -> None:
        """Runs these first."""
        # In the first trip, a connection that died in the pool would look like a lost commit.
        if errands and not (self._takes_several and self._is_open):
            self.send(errands)
            errands = ()
        if self._is_open and (statement := self._pooled.info.get(LIFT_IDLE_LIMIT)):
            errands = [*errands, Errand(statement)]
        self._is_committing = True
        if errands:
            self.send([*errands, Errand("COMMIT")])
        else:
            try:
                self._driver.commit()
            except self._failure as error:
                raise self._judged(error) from error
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

    def _judged(self, error: Any) -> Exception:
        is_the_clients = self.dialect.name == "mysql" and error.args[:1] in _MYSQL_CLIENT_ERRORS
        if not (is_the_clients or self.dialect.is_disconnect(error, self._pooled, None)):
            # After a failover, only a new connection reaches the server that takes writes.
            if {*error.args[:1], getattr(error, "sqlstate", None)} & _READ_ONLY:
                self._pooled.invalidate(error)
            return self._translated(error)
        self._pooled.invalidate(error)
        return (CutOffInCommit if self._is_committing else CutOff)(str(error))

    def _translated(self, error: Exception) -> Exception:
        return sa.exc.DBAPIError.instance(None, None, error, self._failure, dialect=self.dialect)


def _run_alone(cursor: Any, errand: Errand) -> None:
    if len(errand.arguments) == 1:
        cursor.execute(errand.sql, errand.arguments[0])
    else:
        cursor.executemany(errand.sql, errand.arguments)
    _take_answer(cursor, errand)


def _run_together(cursor: Any, errands: Sequence[Errand]) -> None:
    texts: list[str] = []
    askers: list[Errand] = []

    def go() -> None:
        if texts:
            cursor.execute(";".join(texts))
            for errand in askers:
                _take_answer(cursor, errand)
                cursor.nextset()
            texts.clear()
            askers.clear()

    for errand in errands:
        if len(errand.arguments) > _FEW_ROWS:
            go()
            _run_alone(cursor, errand)
            continue
        for arguments in errand.arguments:
            texts.append(cursor.mogrify(errand.sql, arguments))
            askers.append(errand)
            if sum(map(len, texts)) > _LONGEST_TEXT:
                go()
    go()


def _take_answer(cursor: Any, errand: Errand) -> None:
    if cursor.description is None:
        errand.matches += cursor.rowcount
    else:
        errand.rows = cursor.fetchall()
