"""Runs plain functions as transactions, each on a thread, and again if it loses a race."""

import logging
import random
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import Generic, TypeVar

import sqlalchemy as sa

from deuteron.core import loops
from deuteron.core.config.database import Database as Settings
from deuteron.core.db import pending
from deuteron.core.db.engines import create_engine
from deuteron.core.db.executor import Executor
from deuteron.core.db.pipeline import Connection, ConnectionLost, ConnectionLostInCommit
from deuteron.core.db.tables import QuotaUsage
from deuteron.core.db.transaction import Contended, Tx
from deuteron.core.errors import Overloaded, Unavailable
from deuteron.core.fair_queue import OWN_LOOPS, PoolUser
from deuteron.core.fair_threads import FairThreads, PoolTimeout
from deuteron.core.keys import Key

log = logging.getLogger(__name__)

T = TypeVar("T")

_ATTEMPTS = 20
# A busy Galera node can win every race for a while, so losses this early are not counted.
_SECONDS_OF_FREE_RETRIES = 30
_THREADS = 6
_MYSQL_RACES = {
    # The row has changed, a lock wait has timed out, a deadlock or Galera's certification.
    *(1020, 1205, 1213),
    # A duplicate key, and the two sides of a foreign key.
    *(1062, 1451, 1452),
}
# A serialization failure, a deadlock, a foreign key and a duplicate key.
_POSTGRESQL_RACES = {"40001", "40P01", "23503", "23505"}

# It has one writer at a time, but a value that is drawn at random may still be taken.
_SQLITE_RACES = {sqlite3.SQLITE_CONSTRAINT_UNIQUE, sqlite3.SQLITE_CONSTRAINT_PRIMARYKEY}

# The server's state, not our statement. A PostgreSQL that has become a standby is "internal".
_SERVER_FAILURES = (
    sa.exc.OperationalError,
    sa.exc.InterfaceError,
    sa.exc.InternalError,
    sqlite3.OperationalError,
    ConnectionLostInCommit,
)


@dataclass(frozen=True)
class Committed(Generic[T]):
    result: T
    marked: set[Key]
    posted_to: set[str]


class Database:
    def __init__(self, settings: Settings | str) -> None:
        settings = Settings(settings) if isinstance(settings, str) else settings
        readers = writers = _THREADS
        if settings.connection.startswith("sqlite"):
            # It has one writer at a time; a queue serves them sooner than its busy handler would.
            writers = 1
        elif settings.max_pool_size and settings.max_overflow >= 0:
            half = (settings.max_pool_size + settings.max_overflow) // 2
            readers = writers = min(max(half, 1), _THREADS)
        self.writer = create_engine(settings, writes=True, size=writers)
        self.reader = create_engine(settings, writes=False, size=readers)
        self._writers = FairThreads(writers, "sql-write", settings.pool_timeout)
        self._readers = FairThreads(readers, "sql-read", settings.pool_timeout)

    async def read(self, work: Callable[[Tx], T], user: PoolUser = OWN_LOOPS) -> T:
        return (await _run(self._readers, user, partial(transact, self.reader, work))).result

    async def write(self, work: Callable[[Tx], T], user: PoolUser = OWN_LOOPS) -> Committed[T]:
        return await _run(self._writers, user, partial(transact, self.writer, work))

    def close(self) -> None:
        for threads, engine in (self._readers, self.reader), (self._writers, self.writer):
            threads.close()
            engine.dispose()


async def _run(threads: FairThreads, user: PoolUser, work: Callable[[], T]) -> T:
    try:
        return await threads.run(user, work)
    except PoolTimeout:
        reason = "No connection to the database became free within [database] pool_timeout."
        raise Overloaded(reason) from None


def transact(engine: sa.Engine, work: Callable[[Tx], T]) -> Committed[T]:
    attempt = uncounted = 0
    free_until = time.monotonic() + _SECONDS_OF_FREE_RETRIES
    while attempt - uncounted < _ATTEMPTS:
        attempt += 1
        try:
            with closing(Connection(engine)) as connection:
                connection.begin()
                tx = Tx(executor := Executor(connection), is_retry=attempt > 1)
                result = work(tx)
                for step in tx.before_commit:
                    step()
                _store_usage(tx)
                pending.store_marks(tx)
                executor.commit()
            return Committed(result, tx.marked, tx.posted_to)
        # A pooled connection may have died long ago.
        except (Contended, ConnectionLost) as error:
            lost: Exception = error
        except sa.exc.IntegrityError as error:
            # Any other, such as a null that is not allowed, is a fault of ours that would repeat.
            if not _is_race(error):
                raise
            lost = error
        except _SERVER_FAILURES as error:
            if not _is_race(error):
                cause = str(getattr(error, "orig", error))
                log.warning("The database failed: %s", " ".join(cause.split()))
                raise Unavailable("ServiceUnavailable", "The database is unavailable.") from error
            lost = error
            uncounted += time.monotonic() < free_until
        time.sleep(random.uniform(0, loops.backoff(attempt, 0.002, 0.2)))
    log.warning("A transaction lost %d races in a row: %r", attempt, lost)
    raise Unavailable("ServiceUnavailable", "Too many concurrent changes; try again.") from lost


def _store_usage(tx: Tx) -> None:
    rows = (
        QuotaUsage(project_id=project_id, resource=resource, used=count)
        for (project_id, resource), count in sorted(tx.usage_changes.items())
    )
    tx.add_to(QuotaUsage.used, *rows)


def _is_race(error: Exception) -> bool:
    cause = getattr(error, "orig", error)
    return (
        next(iter(cause.args), None) in _MYSQL_RACES
        or getattr(cause, "sqlstate", None) in _POSTGRESQL_RACES
        or getattr(cause, "sqlite_errorcode", None) in _SQLITE_RACES
    )
