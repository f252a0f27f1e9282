"""Brings a database to this release's schema, and checks that this release can serve it."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path

import sqlalchemy as sa

from deuteron.core.errors import CannotStart

VERSION_TABLE = "deuteron_version"

_MIGRATIONS = Path(__file__).parents[2] / "store/migrations"
HEAD = max(path.name[:4] for path in _MIGRATIONS.glob("versions/[0-9]*.py"))
_ONLY_IN_NEUTRON = {"standardattributes", "ml2_port_bindings", "networksegments"}
# The server answered, and said no to our account or to the database's name.
_REFUSAL = re.compile(
    r"denied|unknown database|no such database|authentication|does not exist|pg_hba"
    # Or the two sides disagree about TLS.
    r"|certificate|SSL (is|was) required|insecure transport",
    re.I,
)


class Unreachable(CannotStart):
    """The database server may yet come."""


def upgrade(engine: sa.Engine) -> None:
    # Imported here because it is slow, and `serve` does without it.
    from alembic import command, config

    if (_version(engine) or "") >= HEAD:
        return
    alembic = config.Config()
    alembic.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    with _explained(engine, "upgrade"), engine.begin() as connection:
        alembic.attributes["connection"] = connection
        command.upgrade(alembic, "head")


def require_current(engine: sa.Engine) -> None:
    if (_version(engine) or "") < HEAD:
        raise CannotStart("The database is not ready: run `deuteron db upgrade` first")


def _version(engine: sa.Engine) -> str | None:
    """None for an empty database. Anybody else's is refused."""
    where = _name(engine)
    with _explained(engine, "open"), _connect(engine) as connection:
        if engine.name == "postgresql":
            encoding = connection.scalar(sa.text("SHOW server_encoding"))
            if encoding != "UTF8":
                raise CannotStart(f"{where} has the encoding {encoding}; create it with UTF8")
        tables = set(sa.inspect(connection).get_table_names())
        if tables & _ONLY_IN_NEUTRON:
            raise CannotStart(
                f"{where} is Neutron's database, and stays as it is. "
                "Give Deuteron an empty one in [database] connection."
            )
        if VERSION_TABLE not in tables:
            if tables:
                raise CannotStart(f"{where} holds another program's tables; use an empty one")
            return None
        version: str | None = connection.scalar(
            sa.select(sa.column("version_num")).select_from(sa.table(VERSION_TABLE))
        )
        is_too_new = version is not None and version > HEAD and _oldest_served(connection) > HEAD
    if version is None and tables != {VERSION_TABLE}:
        # MariaDB and MySQL cannot roll a CREATE TABLE back.
        raise CannotStart(f"The first upgrade of {where} has not finished; use an empty database")
    if is_too_new:
        raise CannotStart(
            f"{where} has schema {version}, which needs a newer release than this one"
        )
    return version


def _oldest_served(connection: sa.Connection) -> str:
    """Migrations only add, so a server runs on a newer schema too.

    One that does drop something stores the oldest schema whose servers can do without it.
    """
    settings = sa.table("published_settings", sa.column("name"), sa.column("body", sa.JSON))
    body = connection.scalar(sa.select(settings.c.body).where(settings.c.name == "schema"))
    return str(body["oldest"]) if body else ""


def _connect(engine: sa.Engine) -> sa.Connection:
    try:
        return engine.connect()
    except (sa.exc.DBAPIError, CannotStart):
        raise
    except Exception as error:
        # Drivers meet the URL's options only now, and raise all sorts of errors about them.
        raise CannotStart(f"[database] connection: cannot be used: {_line(error)}") from None


@contextlib.contextmanager
def _explained(engine: sa.Engine, verb: str) -> Iterator[None]:
    try:
        yield
    except sa.exc.DBAPIError as error:
        cause = _line(error.orig)
        may_pass = engine.name != "sqlite" and not _REFUSAL.search(cause)
        raise (Unreachable if may_pass else CannotStart)(
            f"Cannot {verb} {_name(engine)}: {cause}"
        ) from None


def _name(engine: sa.Engine) -> str:
    """The options, too, may hold a password."""
    return engine.url.set(query={}).render_as_string(hide_password=True)


def _line(error: object) -> str:
    return " ".join(str(error).split())
