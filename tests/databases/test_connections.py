"""The ways in which deployers put a database behind `[database]`: proxies, pools and TLS."""

import asyncio
import shutil
import threading
from contextlib import ExitStack, closing

import pytest
import sqlalchemy as sa

from deuteron.core.config.database import Database as Settings
from deuteron.core.db import engines, schema, startup
from deuteron.core.db.database import Database, transact
from deuteron.core.db.engines import create_engine
from deuteron.core.db.pipeline import Connection, Statement
from deuteron.core.db.tables import NamedLock
from deuteron.core.errors import CannotStart, Unavailable
from deuteron.lab.processes import wait_for
from deuteron.lab.server import free_port
from harness.certificates import certificate
from harness.project import Project, addresses
from harness.relay import Relay
from harness.sql_servers import SQL_SERVERS, MariaDb, PgBouncer, PostgreSql
from tests.databases.servers import each

ALL = sa.select(NamedLock.table)


def ask(url, statement):
    engine = create_engine(url, writes=False)
    try:
        schema._version(engine)
        with closing(Connection(engine)) as line:
            line.send([queued := Statement(statement)])
            return queued.rows[0][-1]
    finally:
        engine.dispose()


def serves_ports(lab, options):
    lab.start_server({"database": options})
    with Project(lab) as project:
        network = project.network("10.0.0.0/24", name="😀")
        # A driver prepares a statement once it has run a few times.
        ports = [project.port(network) for _ in range(12)]
        shown = [project.get(f"ports/{port['id']}") for port in ports]
        assert [*map(addresses, shown)] == [[f"10.0.0.{number}"] for number in range(3, 15)]
        assert [len(project.get("networks", name=name)) for name in ("😀", "😀 ")] == [1, 0]


@pytest.fixture(scope="module")
def mariadb():
    with MariaDb() as server:
        yield server


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


def greeting_as_proxysql(packet):
    """After the length, the sequence number and the protocol's version comes the server's."""
    body = packet[4:5] + b"8.0.11" + packet[packet.index(0, 5) :]
    return len(body).to_bytes(3, "little") + packet[3:4] + body


def test_mariadb_behind_a_proxy_that_greets_as_mysql_with_deployers_options(
    mariadb, stack, own_lab
):
    relay = Relay(stack, mariadb.home / "socket", mariadb.home / "proxy")
    relay.edit_greeting = greeting_as_proxysql
    name = sa.make_url(mariadb.new_database()).database
    (file := mariadb.home / "my.cnf").write_text(f"[client]\nsocket = {mariadb.home}/proxy\n")
    options = {
        "connection": f"mysql+pymysql://root@localhost/{name}?charset=utf8&read_default_file={file}",
        "connection_parameters": "plugin=dbcounter",
        "max_pool_size": 1,
        "max_overflow": 1000,
        "connection_recycle_time": 1,
        "max_retries": -1,
        "slave_connection": "mysql://unused",
    }
    serves_ports(own_lab, options)
    assert relay.connections
    log = own_lab.server.log.read_text()
    assert "Ignored in [database] connection: plugin\n" in log
    assert "Ignored in [database]: slave_connection\n" in log


@pytest.fixture(scope="module")
def pgbouncer():
    with PgBouncer() as server:
        yield server


def test_pgbouncer_in_transaction_mode_serves_and_its_sessions_stay_clean(pgbouncer, own_lab):
    serves_ports(own_lab, {"connection": (url := pgbouncer.new_database())})
    for _ in range(10):
        assert ask(url, "SHOW idle_in_transaction_session_timeout") == "0"


@pytest.mark.parametrize("kind", each("mariadb", "mysql", "postgresql", "pgbouncer"))
def test_a_frozen_writer_loses_its_locks_but_a_resting_connection_stays(kind, stack, monkeypatch):
    monkeypatch.setattr(engines, "_IDLE_SECONDS", 1)
    url = stack.enter_context(SQL_SERVERS[kind]()).new_database()
    resting, frozen, other = (create_engine(url, writes=True) for _ in range(3))
    for engine in resting, frozen, other:
        stack.callback(engine.dispose)
    schema.upgrade(other)
    transact(resting, lambda tx: tx.lock_named("a"))
    with closing(Connection(frozen)) as line:
        line.send([Statement("UPDATE locks SET turn = 100")])
        transact(other, lambda tx: tx.lock_named("a"))
    assert transact(resting, lambda tx: (tx.all(ALL), tx.is_retry)).result == ([("a", 2)], False)


def pooled(server, **options):
    url = server.new_database()
    schema.upgrade(engine := create_engine(url, writes=True))
    engine.dispose()
    listed = f"SELECT id FROM processlist WHERE db = '{sa.make_url(url).database}'"
    wait_for("the upgrade's connection to end", lambda: not server.execute(listed))
    return closing(Database(Settings(url, **options))), lambda: set(server.execute(listed))


def read_at_once(database, count, work=lambda tx: tx.all(ALL)):
    async def run():
        reads = (database.read(work) for _ in range(count))
        return await asyncio.gather(*reads, return_exceptions=True)

    return asyncio.run(run())


def test_connections_beyond_max_pool_size_serve_a_burst_and_are_then_closed(mariadb, monkeypatch):
    monkeypatch.setattr(engines, "_OVERFLOW_SECONDS", 0.5)
    opened, sessions = pooled(mariadb, max_pool_size=1, max_overflow=1000)
    with opened as database:
        all_four = threading.Barrier(4)
        assert sorted(read_at_once(database, 4, lambda _: all_four.wait(30))) == [0, 1, 2, 3]
        assert len(sessions()) == 4
        wait_for("one connection", lambda: read_at_once(database, 1) and len(sessions()) == 1)
        assert sorted(read_at_once(database, 4, lambda _: all_four.wait(30))) == [0, 1, 2, 3]


def test_a_full_pool_makes_requests_wait_until_pool_timeout(mariadb):
    opened, sessions = pooled(mariadb, max_pool_size=2, max_overflow=0, pool_timeout=1)
    with opened as database:
        assert read_at_once(database, 8) == [[]] * 8
        assert len(sessions()) == 1

        async def run():
            busy = asyncio.ensure_future(database.read(lambda _: release.wait(30)))
            await asyncio.sleep(0)
            with pytest.raises(Unavailable, match="pool_timeout"):
                await database.read(lambda tx: tx.all(ALL))
            release.set()
            return await busy

        release = threading.Event()
        assert asyncio.run(run())


def test_a_connection_is_replaced_after_connection_recycle_time(mariadb):
    opened, sessions = pooled(mariadb, connection_recycle_time=1)
    with opened as database:
        read_at_once(database, 1)
        first = sessions()
        wait_for("another connection", lambda: read_at_once(database, 1) and not sessions() & first)


def test_a_start_gives_up_after_max_retries(tmp_path):
    url = f"mysql://me@localhost/db?unix_socket={tmp_path}/no"
    with pytest.raises(CannotStart, match=r"Can't connect.*max_retries"):
        startup.run_when_reachable(Settings(url, max_retries=1, retry_interval=1), print)


def test_an_old_mysql_is_refused_by_name(stack):
    url = stack.enter_context(MariaDb("--version=5.7.19-log")).new_database()
    with pytest.raises(CannotStart, match=r"is MySQL 5\.7\.19-log; Deuteron needs 8\.0\.20"):
        ask(url, "SELECT 1")


@pytest.fixture(scope="module")
def keys():
    """The server's, which is also the only client's that it trusts, and a stranger's."""
    with SQL_SERVERS["sqlite"]() as folder:
        folder.home.chmod(0o755)
        (key, cert), (other_key, other) = (certificate(folder.home, name) for name in "ab")
        server_key = shutil.copy(key, folder.home / "server.key")
        if MariaDb.as_owner:
            shutil.chown(server_key, "nobody")
        yield {"key": key, "cert": cert, "other_key": other_key, "other": other, "own": server_key}


@pytest.fixture(scope="module", params=each("mariadb", "mysqlclient", "mysql"))
def with_tls(request, keys):
    port = free_port()
    listening = "--skip-networking=0", "--bind-address=127.0.0.1", f"--port={port}"
    files = f"--ssl-key={keys['own']}", f"--ssl-cert={keys['cert']}", f"--ssl-ca={keys['cert']}"
    with SQL_SERVERS[request.param](*listening, *files) as server:
        name = sa.make_url(server.new_database()).database
        (file := server.home / "my.cnf").write_text(f"[client]\nssl-ca = {keys['cert']}\nssl = 1\n")
        yield (
            lambda options, host="127.0.0.1": (
                f"{server.scheme}://root@{host}:{port}/{name}?{options.format(file=file, **keys)}"
            )
        )


CIPHER = "SHOW SESSION STATUS LIKE 'Ssl_cipher'"


@pytest.mark.parametrize(
    "options",
    [
        "ssl_ca={cert}",
        "ssl_ca={cert}&ssl_verify_cert=true",
        "ssl_ca={cert}&ssl_verify_cert=true&ssl_verify_identity=true",
        "ssl_ca={cert}&ssl_cert={cert}&ssl_key={key}&ssl_verify_cert=true",
        "ssl_ca={cert}&ssl_mode=VERIFY_IDENTITY",
        "ssl_mode=REQUIRED",
        "read_default_file={file}",
    ],
)
def test_tls_options_give_an_encrypted_connection(with_tls, options):
    assert ask(with_tls(options), CIPHER)


@pytest.mark.parametrize("options", ["ssl_disabled=true", "ssl_mode=DISABLED"])
def test_tls_can_be_switched_off(with_tls, options):
    assert not ask(with_tls(options), CIPHER)


@pytest.mark.parametrize(
    "options",
    [
        "ssl_ca={other}",
        "ssl_ca={other}&ssl_verify_cert=true",
        "ssl_verify_cert=true",
        "ssl_verify_identity=true",
        # The server refuses this client's certificate, so it must have been sent.
        "ssl_ca={cert}&ssl_cert={other}&ssl_key={other_key}&ssl_verify_cert=true",
    ],
)
def test_an_unknown_certificate_ends_the_connection(with_tls, options):
    with pytest.raises(CannotStart, match=r"SSL|TLS|Lost connection|gone away"):
        ask(with_tls(options), CIPHER)


def test_the_systems_authorities_serve_where_the_url_names_none(with_tls, keys, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", keys["cert"])
    for check in "ssl_verify_cert", "ssl_verify_identity":
        assert ask(with_tls(f"charset=utf8&{check}=true"), CIPHER)


def test_the_hosts_name_is_checked_unless_the_url_says_otherwise(with_tls, keys, monkeypatch):
    if "pymysql" not in with_tls(""):
        # MariaDB's C library has one switch for both checks, and takes `localhost` for a socket.
        assert ask(with_tls("ssl_ca={cert}&ssl_verify_identity=false"), CIPHER)
        return
    monkeypatch.setenv("SSL_CERT_FILE", keys["cert"])
    for options in "ssl_ca={cert}", "ssl_verify_identity=true", "read_default_file={file}&ssl=1":
        with pytest.raises(CannotStart, match="Hostname mismatch"):
            ask(with_tls(options, "localhost"), CIPHER)
    for options in "ssl_verify_identity=false", "ssl_check_hostname=false", "ssl_verify_cert=true":
        assert ask(with_tls(f"ssl_ca={{cert}}&{options}", "localhost"), CIPHER)


def test_a_server_without_tls_is_refused_if_the_url_asks_for_it(mariadb):
    with pytest.raises(CannotStart, match="SSL is required") as raised:
        ask(f"{mariadb.new_database()}&ssl_verify_cert=true", CIPHER)
    assert not isinstance(raised.value, schema.Unreachable)
    assert not ask(f"{mariadb.new_database()}&ssl_verify_cert=false", CIPHER)


def test_postgresql_takes_libpqs_tls_options(keys):
    port = free_port()
    files = f"--ssl_key_file={keys['own']}", f"--ssl_cert_file={keys['cert']}"
    server = PostgreSql("--listen_addresses=127.0.0.1", f"--port={port}", "--ssl=on", *files)
    server.url = lambda name: f"{PostgreSql.url(server, name)}&port={port}"
    with server:
        name = sa.make_url(server.new_database()).database
        url = f"postgresql://deuteron@127.0.0.1:{port}/{name}?sslmode=verify-full&sslrootcert="
        assert ask(url + keys["cert"], "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()")
        with pytest.raises(CannotStart, match="certificate verify failed"):
            ask(url + keys["other"], "SELECT 1")
