"""Three servers on one SQL server and on two Raft clusters, with relays that can lose a reply."""

import contextlib
import sys
from pathlib import Path

import sqlalchemy as sa

from deuteron.lab.cloud import Lab
from deuteron.lab.hosts import PHYSNET
from deuteron.lab.server import Config
from harness import fleet
from harness.chassis import FakeChassis
from harness.project import Project
from harness.raft_log import RaftLog
from harness.relay import Relay
from harness.sql_servers import SQL_SERVERS

_SERVERS = 3
_HOSTS = 3
_GATEWAYS = 2
_UNLIMITED = ("network", "subnet", "port", "security_group", "security_group_rule", "trunk")
_POSTGRESQL_SOCKET = ".s.PGSQL.5432"


class Stage:
    def __init__(self, stack: contextlib.ExitStack, sql: str, workers: int, without: str = ""):
        self.sql = stack.enter_context(SQL_SERVERS[sql]())
        self.lab = lab = stack.enter_context(Lab(clustered=True))
        self.nb_log = RaftLog(lab.stack, [member.file for member in lab.central.nb.members])
        self.nb_relays = [fleet.add_relay(lab, each.remote) for each in lab.central.nb.members]
        config: Config = {
            "DEFAULT": {"api_workers": workers},
            "database": {"connection": self._relayed(self.sql.new_database())},
            "ovn": {"ovn_nb_connection": ",".join(relay.remote for relay in self.nb_relays)},
            "quotas": {f"quota_{name}": -1 for name in _UNLIMITED},
        }
        script = Path(__file__).with_name("unguarded.py")
        program = {"program": [sys.executable, str(script), without]} if without else {}
        lab.start_server(config, **program)
        others = (fleet.add_server(lab, config, **program) for _ in range(_SERVERS - 1))
        self.servers = [lab.server, *others]
        self.hosts = [FakeChassis(lab.ovn, lab.central.sb.remote) for _ in range(_HOSTS)]
        for _ in range(_GATEWAYS):
            FakeChassis(lab.ovn, lab.central.sb.remote, physnets=[PHYSNET], gateway=True)
        fleet.wait_for_ring(lab, *self.servers)
        with Project(lab) as operator:
            self.public: str = operator.public_network()["id"]
            # It came with the network, and is no tenant's.
            (default_group,) = operator.get(f"security-groups?project_id={operator.id}")
            operator.delete(f"security-groups/{default_group['id']}")

    def _relayed(self, connection: str) -> str:
        url, home = sa.make_url(connection), self.lab.home
        if "unix_socket" in url.query:
            target, path = url.query["unix_socket"], home / "sql.sock"
            query = {"unix_socket": str(path)}
        else:
            target, path = self.sql.home / _POSTGRESQL_SOCKET, home / _POSTGRESQL_SOCKET
            query = {"host": str(home)}
        self.sql_relay = Relay(self.lab.stack, target, path)
        return url.update_query_dict(query).render_as_string(hide_password=False)
