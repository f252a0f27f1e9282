"""Connections, set up so that the three databases keep the same promises.

A read sees one snapshot. A write sees whatever has been committed, so it locks a row before it
relies on what belongs to that row. A commit is on disk.
"""

from typing import Any

import msgspec
import sqlalchemy as sa

from deuteron.model.errors import CannotStart

_SQLITE_BUSY_SECONDS = 20
_CONNECT_SECONDS = 5
_EXTRAS = {"mysql": "mysql", "mariadb": "mysql", "postgresql": "postgresql"}


def create_engine(connection: str, *, writes: bool, size: int = 1) -> sa.Engine:
    url = _parse(connection)
    options: dict[str, Any] = {
        "pool_size": size,
        "max_overflow": 0,
        "json_serializer": lambda value: msgspec.json.encode(value).decode(),
        "json_deserializer": msgspec.json.decode,
        # Users' data stays out of error messages and logs.
        "hide_parameters": True,
    }
    backend = url.get_backend_name()
    if backend == "sqlite":
        return _sqlite_engine(url, writes, options)
    try:
        return sa.create_engine(
            url,
            isolation_level="READ COMMITTED" if writes else "REPEATABLE READ",
            connect_args={"connect_timeout": _CONNECT_SECONDS},
            **options,
        )
    except (ImportError, sa.exc.NoSuchModuleError) as error:
        advice = f"install deuteron[{_EXTRAS[backend]}]"
        raise CannotStart(f"[database] connection: {error}; {advice}") from None


def _parse(connection: str) -> sa.URL:
    try:
        url = sa.make_url(connection)
    except (sa.exc.ArgumentError, ValueError):
        raise CannotStart("[database] connection is not a database URL") from None
    backend = url.get_backend_name()
    if backend == "sqlite":
        if url.database in (None, "", ":memory:"):
            raise CannotStart("[database] connection: SQLite needs a file")
    elif backend not in _EXTRAS:
        raise CannotStart(f"[database] connection: {backend} is not supported")
    return url


def _sqlite_engine(url: sa.URL, writes: bool, options: dict[str, Any]) -> sa.Engine:
    arguments = {"timeout": _SQLITE_BUSY_SECONDS, "isolation_level": None}
    engine = sa.create_engine(url, connect_args=arguments, **options)

    @sa.event.listens_for(engine, "connect")
    def configure(connection: Any, _record: Any) -> None:
        for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON"):
            connection.execute(f"PRAGMA {pragma}")

    @sa.event.listens_for(engine, "begin")
    def begin(connection: sa.Connection) -> None:
        # A writer that starts as a reader fails, instead of waiting, when another has written.
        driver: Any = connection.connection.driver_connection
        driver.execute("BEGIN IMMEDIATE" if writes else "BEGIN")

    return engine
