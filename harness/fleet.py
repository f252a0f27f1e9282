"""Several servers on one lab, their workers, and what they keep in SQL."""

import contextlib
import itertools
import signal
from pathlib import Path

from deuteron.core.cluster import presence
from deuteron.core.cluster.roles import Role
from deuteron.core.db.database import transact
from deuteron.core.db.engines import create_engine
from deuteron.lab.processes import wait_for
from deuteron.lab.server import Server, merged, write_config
from harness.relay import Relay

_numbers = itertools.count(1)


def add_server(lab, overrides=None, **options):
    """Beside the lab's first one, whose log it shares."""
    file = lab.home / f"server-{next(_numbers)}.conf"
    config = merged(lab.config(), {"database": lab.server.config["database"]}, overrides or {})
    server = Server(config, file, lab.server.log, upgrade=False, **options)
    lab.stack.callback(server.kill)
    return server


def add_relay(lab, remote):
    return Relay(lab.stack, remote, lab.home / f"relay-{next(_numbers)}.sock")


def stop(server):
    """As systemd would."""
    server.process.send_signal(signal.SIGTERM)
    assert server.process.wait(30) == 0


def restart(server, overrides=None):
    if server.process.poll() is None:
        stop(server)
    write_config(server.file, merged(server.config, overrides or {}))
    server.start()


def workers(server):
    pid = server.process.pid
    with contextlib.suppress(OSError):
        return sorted(map(int, Path(f"/proc/{pid}/task/{pid}/children").read_text().split()))
    return []


def ovn_worker(server):
    """The process that holds the server's replicas."""
    engine = create_engine(server.config["database"]["connection"], writes=False)

    def find():
        nodes, children = transact(engine, presence.living_nodes).result, workers(server)
        return [n.pid for n in nodes if presence.OVN_WORKER in n.roles and n.pid in children]

    try:
        return wait_for("an OVN worker", find, timeout=60)[0]
    finally:
        engine.dispose()


def api_workers(server):
    """Of a server with all roles."""
    other = ovn_worker(server)
    return [pid for pid in workers(server) if pid != other]


def in_sql(lab, work, *, writes=False):
    engine = create_engine(lab.server.config["database"]["connection"], writes=writes)
    try:
        return transact(engine, work).result
    finally:
        engine.dispose()


def in_the_ring(lab):
    """The process ids of those that offer to take a share."""
    return sorted(n.pid for n in in_sql(lab, presence.living_nodes) if Role.MAINTENANCE in n.roles)


def wait_for_ring(lab, *servers):
    """Until these servers' OVN workers are in it, and each of them knows who else is."""

    def is_known():
        pids = sorted(map(ovn_worker, servers))
        lines = lab.server.log.read_text().splitlines()
        sizes = {int(line.split()[2]): line.split()[-2] for line in lines if "The ring has" in line}
        count = len(servers)
        return [sizes.get(pid) for pid in pids] == [str(count)] * count and set(pids) <= set(
            in_the_ring(lab)
        )

    wait_for("the ring", is_known, timeout=60)


def wait_for_first_sync(lab):
    """Until then, the leader would report a test's damage as its own finding."""
    wait_for("the first sync", lambda: "key(s) differ" in lab.server.log.read_text())
