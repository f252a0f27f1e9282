"""Setting a database up, and refusing the wrong one."""

import subprocess
import sys

import pytest
import sqlalchemy as sa
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext

from deuteron.core.db import schema
from deuteron.core.db.engines import create_engine
from deuteron.core.db.rows import metadata
from deuteron.core.errors import CannotStart
from deuteron.integrations.placement.tables import ReportedProvider
from harness.sql_servers import PostgreSql

SPELLINGS = {
    "sqlite": ["sqlite+pysqlite"],
    "mysql+pymysql": ["mysql", "mariadb", "mariadb+pymysql"],
    "mysql+mysqldb": ["mariadb+mysqldb"],
    "postgresql+psycopg": ["postgresql", "postgresql+psycopg2"],
}


@pytest.fixture
def engine(sql):
    engine = create_engine(sql.new_database(), writes=True)
    yield engine
    engine.dispose()


def upgrade(url):
    engine = create_engine(url, writes=True)
    try:
        schema.upgrade(engine)
    finally:
        engine.dispose()


def test_the_migrations_build_the_tables_that_the_code_uses(engine):
    schema.upgrade(engine)
    with engine.connect() as connection:
        options = {"version_table": schema.VERSION_TABLE}
        context = MigrationContext.configure(connection, opts=options)
        assert ReportedProvider.table.metadata is metadata
        assert compare_metadata(context, metadata) == []
        assert context.get_current_revision() == schema.HEAD


def test_later_migrations_only_add_what_the_first_releases_statements_can_ignore(tmp_path):
    def columns(revision):
        alembic = Config()
        alembic.set_main_option("script_location", str(schema._MIGRATIONS))
        with engine.begin() as alembic.attributes["connection"]:
            command.upgrade(alembic, revision)
        found = sa.inspect(engine).get_multi_columns().items()
        return {(table, c["name"]): c for (_, table), listed in found for c in listed}

    engine = create_engine(f"sqlite:///{tmp_path}/db", writes=True)
    first, last = columns("0001"), columns("head")
    engine.dispose()
    assert {key: str(last.get(key)) for key in first} == {key: str(c) for key, c in first.items()}
    old_tables = {table for table, _ in first}
    added = {key: last[key] for key in last.keys() - first.keys() if key[0] in old_tables}
    assert [key for key, c in added.items() if not c["nullable"] and c["default"] is None] == []


def test_the_usual_spellings_of_a_url_reach_the_same_database(sql):
    scheme, _, rest = sql.new_database().partition(":")
    upgrade(f"{scheme}:{rest}")
    for spelling in SPELLINGS[scheme]:
        engine = create_engine(f"{spelling}:{rest}", writes=False)
        with engine.connect() as connection:
            assert (
                connection.scalar(sa.text(f"SELECT * FROM {schema.VERSION_TABLE}")) == schema.HEAD
            )
        engine.dispose()


@pytest.mark.parametrize(
    ("names", "complaint"),
    [
        (["networks", "standardattributes"], "is Neutron's database"),
        (["instances"], "another program's tables"),
        ([schema.VERSION_TABLE, "networks"], "has not finished"),
    ],
)
def test_a_database_that_is_not_ours_is_refused_untouched(engine, names, complaint):
    with engine.begin() as connection:
        for name in names:
            connection.exec_driver_sql(f"CREATE TABLE {name} (version_num VARCHAR(32))")
    for step in schema.upgrade, schema.require_current:
        with pytest.raises(CannotStart, match=complaint):
            step(engine)
    assert sorted(sa.inspect(engine).get_table_names()) == names


def test_postgresql_must_have_room_for_any_character():
    with PostgreSql() as server:
        server.execute("CREATE DATABASE latin TEMPLATE template0 ENCODING LATIN1 LOCALE 'C'")
        with pytest.raises(CannotStart, match="has the encoding LATIN1"):
            upgrade(server.url("latin"))


@pytest.mark.parametrize(
    ("url", "complaint"),
    [
        ("deuteron.db", "not a database URL"),
        ("mysql://me:hush@localhost:port/db", "not a database URL"),
        ("sqlite+nope:///{tmp}/db", "sqlite+nope:// is not supported"),
        ("postgresql+asyncpg://me:hush@/db?host={tmp}", "postgresql+asyncpg:// is not supported"),
        ("sqlite://", "needs a file"),
        ("sqlite://folder/db", "needs a file"),
        ("sqlite:///{tmp}/db?timeout=abc", "bad option"),
        ("sqlite:///{tmp}/db?timeout=1&timeout=2", "bad option"),
        ("sqlite:///{tmp}/db?mode=memory", "takes no option mode"),
        ("sqlite:///{tmp}/missing/db", "unable to open"),
        ("sqlite:///{tmp}/text", "not a database"),
        ("mysql://me:hush@localhost?unix_socket={tmp}/no", "names no database"),
        ("mysql://me:hush@localhost/db?unix_socket={tmp}/no", "Can't connect"),
        ("mysql://me:hush@localhost/db?unix_socket={tmp}/no&timeout=abc", "'timeout'"),
        ("mysql://me:hush@localhost/db?unix_socket={tmp}/no&connect_timeout=abc", "bad option"),
        ("mysql://me:hush@localhost/db?unix_socket={tmp}/no&connect_timeout=-1", "connect_timeout"),
        ("mysql://me:hush@localhost/db?unix_socket={tmp}/no&ssl_mode=strict", "ssl_mode must be"),
        ("mysql://me:hush@localhost/db?unix_socket={tmp}/no&ssl_verify_cert=2", "true or false"),
        ("mysql://me:hush@localhost/db?unix_socket={tmp}/no&ssl_ca={tmp}/no", "No such file"),
        ("mysql+mysqldb://me:hush@localhost/db?unix_socket={tmp}/no", "Can't connect"),
        ("mysql+mysqldb://me:hush@localhost/db?unix_socket={tmp}/no&timeout=abc", "timeout"),
        ("postgresql://me@/db?host={tmp}&password=hush", "No such file"),
        ("postgresql://me:hush@/db?host={tmp}&timeout=abc", '"timeout"'),
        ("postgresql://me:hush@/db?host={tmp}&port=abc", "bad option"),
    ],
)
def test_a_bad_url_is_explained_in_one_line_without_its_password(tmp_path, url, complaint):
    (tmp_path / "text").write_text("Not SQLite's. " * 100)
    with pytest.raises(CannotStart) as raised:
        upgrade(url.format(tmp=tmp_path))
    (line,) = str(raised.value).splitlines()
    assert complaint in line
    assert "hush" not in line


@pytest.mark.parametrize(
    ("scheme", "extra", "driver"),
    [
        ("mysql", "mysql", "pymysql"),
        ("mysql+mysqldb", "mysqlclient", "MySQLdb"),
        ("postgresql", "postgresql", "psycopg"),
    ],
)
def test_a_missing_driver_names_the_extra_that_brings_it(tmp_path, scheme, extra, driver):
    file = tmp_path / "neutron.conf"
    url = f"{scheme}:///db?host={tmp_path}"
    file.write_text(f"[DEFAULT]\nauth_strategy = noauth\n[database]\nconnection = {url}\n")
    program = f"import sys; sys.modules['{driver}'] = None; import deuteron.__main__"
    argv = [sys.executable, "-c", program, "db", "upgrade", "--config-file", file]
    done = subprocess.run(argv, capture_output=True, text=True, timeout=60)
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1
    assert line.endswith(f"install deuteron[{extra}]")
