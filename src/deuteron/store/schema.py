"""Brings a database to this release's schema, and checks that it is there."""

from pathlib import Path

import sqlalchemy as sa

from deuteron.model.errors import CannotStart

VERSION_TABLE = "deuteron_version"
HEAD = "0001"

_MIGRATIONS = Path(__file__).with_name("migrations")
_ONLY_IN_NEUTRON = {"standardattributes", "ml2_port_bindings", "networksegments"}


def upgrade(engine: sa.Engine) -> None:
    # Imported here because it is slow, and `serve` does without it.
    from alembic import command, config

    if _version(engine) == HEAD:
        return
    alembic = config.Config()
    alembic.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
    with engine.begin() as connection:
        alembic.attributes["connection"] = connection
        command.upgrade(alembic, "head")


def require_current(engine: sa.Engine) -> None:
    if _version(engine) != HEAD:
        raise CannotStart("The database is not ready: run `deuteron db upgrade` first")


def _version(engine: sa.Engine) -> str | None:
    """None for an empty database. Anybody else's is refused."""
    where = engine.url.render_as_string(hide_password=True)
    try:
        with engine.connect() as connection:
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
    except sa.exc.DBAPIError as error:
        raise CannotStart(f"Cannot open {where}: {error.orig}") from None
    if version is not None and version > HEAD:
        raise CannotStart(f"{where} has schema {version}, from a newer release than this one")
    return version
