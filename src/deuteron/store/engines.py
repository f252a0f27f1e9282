"""Connections, set up so that the three databases keep the same promises.

A read sees one snapshot. A write sees whatever has been committed, so it locks a row before it
relies on what belongs to that row. A commit is on disk. Text is compared by code point.
"""

from functools import partial
from typing import Any, NamedTuple

import msgspec
import sqlalchemy as sa

from deuteron.config.database import Database
from deuteron.model.errors import CannotStart
from deuteron.store import keepalive
from deuteron.store.columns import exact_collation

_SQLITE, _MYSQL, _POSTGRESQL = "sqlite", "mysql", "postgresql"


class _Driver(NamedTuple):
    backend: str
    scheme: str
    # Ours, which installs it.
    extra: str = ""


_PYMYSQL = _Driver(_MYSQL, "mysql+pymysql", "mysql")
_MYSQLCLIENT = _Driver(_MYSQL, "mysql+mysqldb", "mysqlclient")
_PSYCOPG = _Driver(_POSTGRESQL, "postgresql+psycopg", "postgresql")
# Races are told by these drivers' errors, so they also serve the other usual spellings.
_DRIVERS = {
    **dict.fromkeys(("sqlite", "sqlite+pysqlite"), _Driver(_SQLITE, "sqlite")),
    **dict.fromkeys(("mysql", "mysql+pymysql", "mariadb", "mariadb+pymysql"), _PYMYSQL),
    **dict.fromkeys(("mysql+mysqldb", "mariadb+mysqldb"), _MYSQLCLIENT),
    **dict.fromkeys(("postgresql", "postgresql+psycopg", "postgresql+psycopg2"), _PSYCOPG),
}
# A URL may say otherwise.
_DEFAULTS = {
    _SQLITE: {"timeout": "20"},
    _MYSQL: {"connect_timeout": "5"},
    _POSTGRESQL: {"connect_timeout": "5"},
}
# MySQL's CLIENT_MULTI_STATEMENTS.
_SEVERAL_STATEMENTS = 1 << 16
# Neutron's URLs often say `charset=utf8`, which has no room for 4-byte characters.
_FIXED = {
    _MYSQL: {"charset": "utf8mb4", "client_flag": str(_SEVERAL_STATEMENTS)},
    _POSTGRESQL: {"client_encoding": "utf8"},
}
# Galera's bits for reads, for updates and deletes, and for inserts.
_CAUSAL = 7
# A transaction that waits longer starts again. The server's 50 s would outlast a client's patience.
_LOCK_WAIT_SECONDS = 5
# The server ends a silent writer's transaction, so that a frozen host does not keep its locks.
_IDLE_SECONDS = 8
_LONGEST_LIST = 2**24

# In a connection's `info`: the statement that starts a transaction, if one is needed, and whether
# several statements may travel together.
BEGIN, TAKES_SEVERAL = "begin", "takes several"


def create_engine(settings: Database | str, *, writes: bool, size: int = 1) -> sa.Engine:
    """A URL alone takes the other options' defaults."""
    settings = Database(settings) if isinstance(settings, str) else settings
    url, driver = _parse(settings.connection)
    options: dict[str, Any] = {
        "pool_size": size,
        "max_overflow": 0,
        # The connection that was used last is the one whose server thread is warm.
        "pool_use_lifo": True,
        # Whoever uses a connection ends its transaction. A rollback more costs a round trip.
        "pool_reset_on_return": None,
        "json_serializer": lambda value: msgspec.json.encode(value).decode(),
        "json_deserializer": msgspec.json.decode,
        # Users' data stays out of error messages and logs.
        "hide_parameters": True,
    }
    if driver.backend == _SQLITE:
        options["connect_args"] = {"isolation_level": None}
    else:
        options["paramstyle"] = "format"
        options["isolation_level"] = "READ COMMITTED" if writes else "REPEATABLE READ"
    try:
        engine = sa.create_engine(url, **options)
    except ImportError as error:
        raise _refusal(f"{error}; install deuteron[{driver.extra}]") from None
    except (sa.exc.ArgumentError, ValueError, TypeError) as error:
        raise _refusal(f"the URL has a bad option: {error}") from None
    if driver.backend == _SQLITE:
        _set_up_sqlite(engine, writes)
    elif driver.backend == _MYSQL:
        # SQLAlchemy's own handlers look at the SQL mode, and reset the collation.
        sa.event.listen(engine, "connect", _set_mysql_mode, insert=True)
        sa.event.listen(engine, "connect", _set_mysql_collation)
        sa.event.listen(engine, "connect", partial(_choose_mysql_trips, writes))
    elif writes:
        sa.event.listen(engine, "connect", _set_postgresql_timeout)
    if driver.backend != _SQLITE:
        sa.event.listen(engine, "connect", keepalive.watch, insert=True)
    return engine


def _parse(connection: str) -> tuple[sa.URL, _Driver]:
    try:
        url = sa.make_url(connection)
    except (sa.exc.ArgumentError, ValueError):
        raise _refusal("not a database URL") from None
    driver = _DRIVERS.get(url.drivername)
    if driver is None:
        raise _refusal(
            f"{url.drivername}:// is not supported; "
            f"use {_SQLITE}://, {_PYMYSQL.scheme}:// or {_PSYCOPG.scheme}://"
        )
    if driver.backend == _SQLITE:
        if url.database in (None, "", ":memory:") or url.host or url.username:
            raise _refusal("SQLite needs a file, as in sqlite:////var/lib/deuteron/deuteron.db")
        if unknown := url.query.keys() - _DEFAULTS[_SQLITE].keys():
            raise _refusal(f"SQLite takes no option {min(unknown)}")
    elif driver.backend == _MYSQL and not url.database:
        raise _refusal("the URL names no database")
    query = {**_DEFAULTS[driver.backend], **url.query, **_FIXED.get(driver.backend, {})}
    query.pop("collation", None)
    return url.set(drivername=driver.scheme, query=query), driver


def _refusal(reason: str) -> CannotStart:
    return CannotStart(f"[database] connection: {reason}")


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


def _set_mysql_mode(connection: Any, _record: Any) -> None:
    with connection.cursor() as cursor:
        cursor.execute("SET SESSION sql_mode = 'TRADITIONAL', default_storage_engine = InnoDB")
        cursor.execute(f"SET SESSION innodb_lock_wait_timeout = {_LOCK_WAIT_SECONDS}")
        # It would silently cut a longer list of a port's addresses short.
        cursor.execute(f"SET SESSION group_concat_max_len = {_LONGEST_LIST}")
        # For a long list it would go by statistics, which skewed columns mislead into a scan.
        cursor.execute("SET SESSION eq_range_index_dive_limit = 0")
        if "MariaDB" in connection.get_server_info():
            cursor.execute(f"SET SESSION idle_write_transaction_timeout = {_IDLE_SECONDS}")
        # Without it, a Galera node may not yet show what a request has committed on another.
        if cursor.execute("SHOW VARIABLES LIKE 'wsrep_sync_wait'"):
            cursor.execute(f"SET SESSION wsrep_sync_wait = {_CAUSAL}")


def _set_mysql_collation(connection: Any, _record: Any) -> None:
    """For comparisons in which no column takes part."""
    collation = exact_collation("MariaDB" in connection.get_server_info())
    with connection.cursor() as cursor:
        cursor.execute(f"SET SESSION collation_connection = {collation}")


def _choose_mysql_trips(writes: bool, connection: Any, record: Any) -> None:
    """Galera may undo a writer between two statements, and the later ones must then not run."""
    with connection.cursor() as cursor:
        is_galera = cursor.execute(
            "SHOW VARIABLES WHERE Variable_name = 'wsrep_on' AND Value = 'ON'"
        )
    record.info[TAKES_SEVERAL] = not (writes and is_galera)


def _set_postgresql_timeout(connection: Any, _record: Any) -> None:
    connection.execute(f"SET idle_in_transaction_session_timeout = '{_IDLE_SECONDS}s'")
    connection.commit()
