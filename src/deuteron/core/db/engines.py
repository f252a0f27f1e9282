"""Connections, set up so that all the databases keep the same promises.

A read sees one snapshot. A write sees whatever has been committed, so it locks a row before it
relies on what belongs to that row. A commit is on disk. Text is compared by code point.
"""

import re
import time
from functools import partial
from typing import Any

import msgspec
import sqlalchemy as sa

from deuteron.core.config.database import Database
from deuteron.core.db import keepalive, urls
from deuteron.core.errors import CannotStart
from deuteron.store.columns import exact_collation

# Galera's bits for reads, for updates and deletes, and for inserts.
_CAUSAL = 7
# A transaction that waits longer starts again. The server's 50 s would outlast a client's patience.
_LOCK_WAIT_SECONDS = 5
# The server ends a silent writer's transaction, so that a frozen host does not keep its locks.
_IDLE_SECONDS = 8
_LONGEST_LIST = 2**24
_OLDEST_MYSQL = (8, 0, 20)
# How long connections beyond `max_pool_size` stay open. A new one costs more than a request.
_OVERFLOW_SECONDS = 5

# In a connection's `info`: the statement that starts a transaction, if one is needed, and whether
# several statements may travel together.
BEGIN, TAKES_SEVERAL = "begin", "takes several"
# Also there, if the limit on a silent writer cannot be set once for the session: the statement
# that sets it in each transaction, and the one that lifts it before the commit.
SET_IDLE_LIMIT, LIFT_IDLE_LIMIT = "set idle limit", "lift idle limit"
# Also there: its transactions only read, and each sees one state.
IS_SNAPSHOT = "is snapshot"
_COLLATION = "collation"


def create_engine(settings: Database | str, *, writes: bool, size: int = 1) -> sa.Engine:
    """A URL alone takes the other options' defaults."""
    settings = Database(settings) if isinstance(settings, str) else settings
    url, driver, connect_args, _ = urls.parse(settings)
    options: dict[str, Any] = {
        "pool_size": size,
        "max_overflow": 0,
        "pool_recycle": settings.connection_recycle_time,
        # The connection that was used last is the one whose server thread is warm.
        "pool_use_lifo": True,
        # Whoever uses a connection ends its transaction. A rollback more costs a round trip.
        "pool_reset_on_return": None,
        "json_serializer": lambda value: msgspec.json.encode(value).decode(),
        "json_deserializer": msgspec.json.decode,
        # Users' data stays out of error messages and logs.
        "hide_parameters": True,
        "connect_args": connect_args,
    }
    if driver.backend == urls.SQLITE:
        options["connect_args"] = {"isolation_level": None}
    else:
        options["paramstyle"] = "format"
        options["isolation_level"] = "READ COMMITTED" if writes else "REPEATABLE READ"
    try:
        engine = sa.create_engine(url, **options)
    except ImportError as error:
        raise urls.refusal(f"{error}; install deuteron[{driver.extra}]") from None
    except (sa.exc.ArgumentError, ValueError, TypeError) as error:
        raise urls.refusal(f"the URL has a bad option: {error}") from None
    if driver.backend == urls.SQLITE:
        _set_up_sqlite(engine, writes)
        return engine
    if driver.backend == urls.MYSQL:
        # SQLAlchemy's own handlers look at the SQL mode, and reset the collation.
        sa.event.listen(engine, "connect", partial(_set_up_mysql, writes), insert=True)
        sa.event.listen(engine, "connect", _set_mysql_collation)
    else:
        sa.event.listen(engine, "connect", partial(_set_up_postgresql, writes))
    sa.event.listen(engine, "connect", keepalive.watch, insert=True)
    # Readers and writers have half of the pool each.
    if settings.max_pool_size and (kept := max(settings.max_pool_size // 2, 1)) < size:
        _close_idle_overflow(engine, kept)
    return engine


def _close_idle_overflow(engine: sa.Engine, kept: int) -> None:
    in_use: set[object] = set()
    needed_at = time.monotonic()

    @sa.event.listens_for(engine, "checkout")
    def note_use(_connection: Any, record: Any, _proxy: Any) -> None:
        in_use.add(record)

    @sa.event.listens_for(engine, "checkin")
    def close_others(_connection: Any, record: Any) -> None:
        nonlocal needed_at
        pool: Any = engine.pool
        if len(in_use) > kept:
            needed_at = time.monotonic()
        elif pool.checkedin() >= kept and time.monotonic() - needed_at > _OVERFLOW_SECONDS:
            # This connection is not yet back in the pool, so it stays open.
            pool.dispose()
        in_use.discard(record)


def _set_up_sqlite(engine: sa.Engine, writes: bool) -> None:
    # A writer that starts as a reader fails, instead of waiting, when another has written.
    statement = "BEGIN IMMEDIATE" if writes else "BEGIN"

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, record: Any) -> None:
        record.info[BEGIN] = statement
        for pragma in (
            "journal_mode = WAL",
            "synchronous = FULL",
            "foreign_keys = ON",
            "case_sensitive_like = ON",
        ):
            connection.execute(f"PRAGMA {pragma}")

    @sa.event.listens_for(engine, "begin")
    def begin(connection: sa.Connection) -> None:
        driver: Any = connection.connection.driver_connection
        driver.execute(statement)


def _set_up_mysql(writes: bool, connection: Any, record: Any) -> None:
    with connection.cursor() as cursor:
        # A proxy greets with a version of its own: ProxySQL says 8.0.11 in front of any server.
        cursor.execute(
            "SHOW VARIABLES WHERE Variable_name IN ('version', 'wait_timeout', 'wsrep_on')"
        )
        server = dict(cursor.fetchall())
        is_mariadb, is_galera = "MariaDB" in server["version"], server.get("wsrep_on") == "ON"
        if not is_mariadb:
            _require_recent_mysql(server["version"])
        cursor.execute("SET SESSION sql_mode = 'TRADITIONAL', default_storage_engine = InnoDB")
        cursor.execute(f"SET SESSION innodb_lock_wait_timeout = {_LOCK_WAIT_SECONDS}")
        # It would silently cut a longer list of a port's addresses short.
        cursor.execute(f"SET SESSION group_concat_max_len = {_LONGEST_LIST}")
        # For a long list it would go by statistics, which skewed columns mislead into a scan.
        cursor.execute("SET SESSION eq_range_index_dive_limit = 0")
        if is_mariadb:
            cursor.execute(f"SET SESSION idle_write_transaction_timeout = {_IDLE_SECONDS}")
        elif writes:
            # MySQL's only limit also ends connections that rest in the pool.
            record.info[SET_IDLE_LIMIT] = f"SET SESSION wait_timeout = {_IDLE_SECONDS}"
            record.info[LIFT_IDLE_LIMIT] = f"SET SESSION wait_timeout = {server['wait_timeout']}"
        # Without it, a Galera node may not yet show what a request has committed on another.
        if "wsrep_on" in server:
            cursor.execute(f"SET SESSION wsrep_sync_wait = {_CAUSAL}")
    # Galera may undo a writer between two statements, and the later ones must then not run.
    record.info[TAKES_SEVERAL] = not (writes and is_galera)
    record.info[IS_SNAPSHOT] = not writes
    record.info[_COLLATION] = exact_collation(is_mariadb)


def _require_recent_mysql(version: str) -> None:
    if tuple(map(int, re.findall(r"\d+", version)[:3])) < _OLDEST_MYSQL:
        oldest = ".".join(map(str, _OLDEST_MYSQL))
        raise CannotStart(f"The database server is MySQL {version}; Deuteron needs {oldest}")


def _set_mysql_collation(connection: Any, record: Any) -> None:
    """For comparisons in which no column takes part."""
    with connection.cursor() as cursor:
        cursor.execute(f"SET SESSION collation_connection = {record.info[_COLLATION]}")


def _set_up_postgresql(writes: bool, connection: Any, record: Any) -> None:
    limit = f"idle_in_transaction_session_timeout = '{_IDLE_SECONDS}s'"
    # A pooler such as PgBouncer makes up the process id that it greets with. It may give each
    # transaction another session, so nothing can be kept in one.
    (pid,) = connection.execute("SELECT pg_backend_pid()").fetchone()
    if pid != connection.info.backend_pid:
        connection.prepare_threshold = None
        if writes:
            record.info[SET_IDLE_LIMIT] = f"SET LOCAL {limit}"
    elif writes:
        connection.execute(f"SET {limit}")
    connection.commit()
