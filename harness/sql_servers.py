"""Private database servers, each on a Unix socket in a temporary folder that goes with it."""

import itertools
import os
import shutil
import signal
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path

import sqlalchemy as sa

from deuteron.lab.processes import Daemon, LabError, run
from deuteron.lab.server import free_port, write_config

# PostgreSQL and Galera's state transfer do not work as root.
_AS_OWNER = (
    ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"] if os.geteuid() == 0 else []
)
_ROOT = Path(__file__).parents[1]


class SqlServer:
    """Its data need not survive the machine, so nothing waits for the disk."""

    def __enter__(self):
        self._numbers = itertools.count(1)
        with ExitStack() as stack:
            # Socket paths are short, and another user may have to reach the folder.
            self.home = Path(stack.enter_context(tempfile.TemporaryDirectory("", "sql-", "/tmp")))
            self._launch(stack)
            self._exit = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._exit.close()

    def new_database(self):
        """The URL of an empty database."""
        raise NotImplementedError

    def _launch(self, stack):
        raise NotImplementedError


class Sqlite(SqlServer):
    def new_database(self):
        return f"sqlite:///{self.home}/db{next(self._numbers)}.sqlite"

    def _launch(self, stack):
        """There is no server."""


class _Daemonized(SqlServer):
    stop_signal: signal.Signals
    as_owner = _AS_OWNER
    first_database: str
    # The least helpful defaults that an operator's database may have.
    database_options: str

    def __init__(self, *options):
        self._options = options

    def new_database(self):
        name = f"db{next(self._numbers)}"
        self.execute(f"CREATE DATABASE {name} {self.database_options}")
        return self.url(name)

    @property
    def pid(self):
        return self.daemon.process.pid

    def execute(self, statement):
        url = self.url(self.first_database)
        engine = sa.create_engine(url, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool)
        with engine.connect() as connection:
            result = connection.exec_driver_sql(statement)
            return result.all() if result.returns_rows else None

    def stop(self):
        if self.daemon.process.poll() is None:
            self.daemon.process.send_signal(self.stop_signal)
        self.daemon.process.wait()

    def start(self):
        if self.daemon.process.poll() is not None:
            self.daemon.start()
        self.daemon.wait_until("the database", self._answers, timeout=60)

    def _launch(self, stack):
        if self.as_owner:
            shutil.chown(self.home, "nobody")
        # A change of user clears the parent-death signal.
        argv = [*self.as_owner, "setpriv", f"--pdeathsig={self.stop_signal.name}", *self._prepare()]
        self.daemon = Daemon(argv, self.home / f"{type(self).__name__}.log")
        stack.callback(self.stop)
        self.start()

    def _answers(self):
        try:
            return self.execute("SELECT 1")
        except sa.exc.OperationalError:
            return False


class MariaDb(_Daemonized):
    stop_signal = signal.SIGTERM
    scheme = "mysql+pymysql"
    # With an option of PyMySQL's own, mysqlclient does not take its place.
    more = "&program_name=tests"
    first_database = "information_schema"
    database_options = "CHARACTER SET utf8mb3 COLLATE utf8mb3_general_ci"

    def url(self, database):
        return (
            f"{self.scheme}://root@localhost/{database}?unix_socket={self.home}/socket{self.more}"
        )

    def _prepare(self):
        run([*_AS_OWNER, "mkdir", self.home / "data"])
        return [
            "mariadbd",
            "--no-defaults",
            f"--datadir={self.home}/data",
            f"--tmpdir={self.home}",
            f"--socket={self.home}/socket",
            "--skip-networking",
            # Without accounts, it needs none of the tables that are slow to install.
            "--skip-grant-tables",
            "--innodb-flush-log-at-trx-commit=2",
            "--innodb-log-file-size=16M",
            "--debug-no-sync",
            *self._options,
        ]


class MariaDbByMysqlclient(MariaDb):
    scheme = "mysql+mysqldb"
    more = ""


class MariaDbAsDeployed(MariaDb):
    """With the URL that deployers write. Deuteron then uses mysqlclient, and Neutron PyMySQL."""

    more = ""


class MySql(MariaDb):
    """Debian has none, so the default suite does without it."""

    # It would take seconds to write out what nobody will read.
    stop_signal = signal.SIGKILL
    # Another user may not reach the program.
    as_owner = ()

    def _prepare(self):
        fetched = subprocess.run([_ROOT / "scripts/fetch-mysql"], stdout=subprocess.PIPE, text=True)
        if fetched.returncode:
            raise LabError("MySQL is missing, and scripts/fetch-mysql has failed")
        argv = [
            fetched.stdout.strip(),
            "--no-defaults",
            *(["--user=root"] if os.geteuid() == 0 else []),
            f"--datadir={self.home}/data",
            f"--tmpdir={self.home}",
            "--innodb-flush-method=nosync",
            "--innodb-flush-log-at-trx-commit=2",
            "--innodb-doublewrite=0",
            "--skip-log-bin",
        ]
        run([*argv, "--initialize-insecure"], timeout=150)
        sockets = [f"--socket={self.home}/socket", "--skip-networking", "--mysqlx=0"]
        return [*argv, *sockets, *self._options]


class GaleraNode(MariaDb):
    """Starts a cluster on loopback, or joins its peer's."""

    # Leaving a cluster in good order takes seconds.
    stop_signal = signal.SIGKILL

    def __init__(self, peer=None):
        self.address = f"127.0.0.1:{free_port()}"
        provider = [
            f"gmcast.listen_addr=tcp://{self.address}",
            f"ist.recv_addr=127.0.0.1:{free_port()}",
            "gcache.size=16M",
        ]
        super().__init__(
            "--wsrep-on",
            "--wsrep-provider=/usr/lib/galera/libgalera_smm.so",
            f"--wsrep-provider-options={';'.join(provider)}",
            f"--wsrep-cluster-address=gcomm://{peer.address if peer else ''}",
            f"--wsrep-node-address={self.address}",
            f"--wsrep-sst-receive-address=127.0.0.1:{free_port()}",
            "--binlog-format=ROW",
            "--innodb-autoinc-lock-mode=2",
            # When both nodes write one row, MariaDB's applier now and then waits this long for a
            # local transaction that it should have aborted, and the node stands still.
            "--innodb-lock-wait-timeout=1",
        )

    def _prepare(self):
        argv = super()._prepare()
        # Galera keeps tables of its own there.
        run([*_AS_OWNER, "mkdir", self.home / "data/mysql"])
        return argv


class PostgreSql(_Daemonized):
    # The immediate shutdown, which also ends its children and frees its shared memory.
    stop_signal = signal.SIGQUIT
    first_database = "postgres"
    database_options = "TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en-US'"

    def url(self, database):
        return f"postgresql+psycopg://deuteron@/{database}?host={self.home}"

    def _prepare(self):
        found = Path("/usr/lib/postgresql").glob("*/bin/initdb")
        initdb = max(found, key=lambda path: float(path.parts[-3]), default=None)
        if initdb is None:
            raise LabError("PostgreSQL is missing: run scripts/setup --dev")
        data = f"-D{self.home}/data"
        choices = ["--username=deuteron", "--auth=trust", "--encoding=UTF8", "--locale=C.UTF-8"]
        run([*_AS_OWNER, initdb, data, "--no-sync", *choices], timeout=120)
        return [
            initdb.with_name("postgres"),
            data,
            f"--unix_socket_directories={self.home}",
            "--listen_addresses=",
            "--fsync=off",
            "--max_connections=200",
            *self._options,
        ]


class PgBouncer(_Daemonized):
    """In front of a PostgreSQL of its own. Each transaction gets another session than the last."""

    stop_signal = signal.SIGTERM
    first_database = PostgreSql.first_database
    url = PostgreSql.url

    def new_database(self):
        return self.url(sa.make_url(self.behind.new_database()).database)

    def _launch(self, stack):
        self.behind = stack.enter_context(PostgreSql())
        super()._launch(stack)

    def _prepare(self):
        (self.home / "users").write_text('"deuteron" ""\n')
        options = {
            "unix_socket_dir": self.home,
            "listen_port": 5432,
            "auth_type": "trust",
            "auth_file": self.home / "users",
            "pool_mode": "transaction",
            "server_round_robin": 1,
        }
        databases = {"*": f"host={self.behind.home}"}
        write_config(self.home / "pgbouncer.ini", {"databases": databases, "pgbouncer": options})
        return ["pgbouncer", self.home / "pgbouncer.ini"]


SQL_SERVERS = {
    "sqlite": Sqlite,
    "mariadb": MariaDb,
    "mysqlclient": MariaDbByMysqlclient,
    "mysql": MySql,
    "postgresql": PostgreSql,
    "pgbouncer": PgBouncer,
}
