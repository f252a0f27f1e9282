"""Runs plain functions as transactions, each on a thread, and again if it loses a race."""

import logging
import random
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from typing import Generic, TypeVar

import sqlalchemy as sa

from deuteron.config.database import Database as Settings
from deuteron.model import loops
from deuteron.model.errors import Unavailable
from deuteron.model.keys import Key
from deuteron.store import pending
from deuteron.store.engines import create_engine
from deuteron.store.tables import quotas
from deuteron.store.threads import Threads
from deuteron.store.transaction import Contended, Tx
from deuteron.store.trips import CutOff, CutOffInCommit, Line

log = logging.getLogger(__name__)

T = TypeVar("T")

_ATTEMPTS = 20
# A busy Galera node can win every race for a while, so losses this early are not counted.
_SECONDS_OF_PATIENCE = 30
_THREADS = 4
_MYSQL_RACES = {1020, 1205, 1213}  # Row changed, lock wait timeout, deadlock or certification.
_POSTGRESQL_RACES = {"40001", "40P01"}  # Serialization failure, deadlock.
# The server's state, not our statement. A PostgreSQL that has become a standby is "internal".
_SERVER_FAILURES = (
    sa.exc.OperationalError,
    sa.exc.InterfaceError,
    sa.exc.InternalError,
    sqlite3.OperationalError,
    CutOffInCommit,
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
        self._writers = Threads(writers, "sql-write", settings.pool_timeout)
        self._readers = Threads(readers, "sql-read", settings.pool_timeout)

    async def read(self, work: Callable[[Tx], T]) -> T:
        """The caller has its result before the transaction ends, and hears of nothing later."""
        return await self._readers.run(
            lambda deliver: transact(self.reader, lambda tx: deliver(work(tx)))
        )

    async def write(self, work: Callable[[Tx], T]) -> Committed[T]:
        return await self._writers.run(lambda deliver: deliver(transact(self.writer, work)))

    def close(self) -> None:
        for threads, engine in (self._readers, self.reader), (self._writers, self.writer):
            threads.close()
            engine.dispose()


def transact(engine: sa.Engine, work: Callable[[Tx], T]) -> Committed[T]:
    attempt = excused = 0
    patient_until = time.monotonic() + _SECONDS_OF_PATIENCE
    while attempt - excused < _ATTEMPTS:
        attempt += 1
        try:
            with closing(Line(engine)) as line:
                line.begin()
                tx = Tx(line, is_retry=attempt > 1)
                result = work(tx)
                _store_given_back(tx)
                pending.store_marks(tx)
                line.commit(tx.unsent())
            return Committed(result, tx.marked, tx.posted_to)
        # A pooled connection may have died long ago.
        except (Contended, CutOff, sa.exc.IntegrityError) as error:
            lost: Exception = error
        except _SERVER_FAILURES as error:
            if not _is_race(error):
                cause = str(getattr(error, "orig", error))
                log.warning("The database failed: %s", " ".join(cause.split()))
                raise Unavailable("ServiceUnavailable", "The database is unavailable.") from error
            lost = error
            excused += time.monotonic() < patient_until
        time.sleep(random.uniform(0, loops.backoff(attempt, 0.002, 0.2)))
    log.warning("A transaction lost %d races in a row: %r", attempt, lost)
    raise Unavailable("ServiceUnavailable", "Too many concurrent changes; try again.") from lost


def _store_given_back(tx: Tx) -> None:
    rows = [
        {"project_id": project_id, "resource": resource, "used": -count, "own_limit": None}
        for (project_id, resource), count in sorted(tx.given_back.items())
    ]
    if rows:
        tx.add_to(quotas.c.used, *rows)


def _is_race(error: Exception) -> bool:
    cause = getattr(error, "orig", error)
    code = cause.args[0] if cause.args else None
    return code in _MYSQL_RACES or getattr(cause, "sqlstate", None) in _POSTGRESQL_RACES
