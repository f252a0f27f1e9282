"""Upgrades three servers from the last release, and then OVN's schemas, under load."""

import json
import sys
import threading
import time
import traceback
from contextlib import ExitStack, closing
from pathlib import Path

from deuteron.cli.terminal import progress_bars
from deuteron.core.db import pending
from deuteron.lab.client import ApiClient
from deuteron.lab.cloud import Lab
from deuteron.lab.compute import Compute
from deuteron.lab.processes import run as run_program
from deuteron.lab.processes import wait_for
from deuteron.lab.server import Server, merged, write_config
from harness import fleet, full_cloud, northbound, release, snapshots
from harness.sql_servers import SQL_SERVERS
from tools import arguments
from tools.conformance.traffic import Pings
from tools.conformance.verdicts import Verdicts

_NEW = [sys.executable, "-m", "deuteron"]
_ADMIN = {"X-Roles": "admin,service,member,reader"}
_LONGEST_BOOT = 10
_BOOTS_BETWEEN_STEPS = 4
_MOST_BOOTS = 2000


def add_arguments(parser):
    arguments.add_database(parser)
    parser.set_defaults(database="mariadb")
    arguments.add_out(parser)


class Boots:
    """Boots and deletes one guest after another, on each server in turn as a balancer would."""

    def __init__(self, lab, network, servers):
        self.servers, self.seconds, self.failures = servers, [], []
        # Held while a server is in use.
        self.routing = threading.Lock()
        self._lab, self._network = lab, network
        self._is_over, self._thread = threading.Event(), threading.Thread(target=self._run)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._is_over.set()
        self._thread.join()

    def wait_for_more(self):
        count = len(self.seconds) + _BOOTS_BETWEEN_STEPS
        wait_for("more boots", lambda: len(self.seconds) >= count, 120)

    def _run(self):
        while not self._is_over.wait(0.05) and len(self.seconds) < _MOST_BOOTS:
            with self.routing:
                server, started = (
                    self.servers[len(self.seconds) % len(self.servers)],
                    time.monotonic(),
                )
                try:
                    self._boot(server)
                except Exception:
                    self.failures.append(traceback.format_exc())
                self.seconds.append(time.monotonic() - started)

    def _boot(self, server):
        with closing(ApiClient(server.port, _ADMIN)) as api:
            compute = Compute(api, self._lab.nova, self._lab.central)
            port = compute.create_port("passing", self._network["id"])
            # The userspace datapath may drop a packet as it loses a device, so none pings there.
            compute.boot(port, self._lab.hosts[2])
            compute.destroy(port["id"])
            api.delete(f"ports/{port['id']}")


def _start(lab, config, number, program, out):
    file = lab.home / f"server-{number}.conf"
    server = Server(config, file, out / "deuteron.log", upgrade=False, program=program)
    lab.stack.callback(server.kill)
    return server


def _convert(lab, database, name):
    """As an upgrade of OVN does: every client loses its connection, and loads all again."""
    schema = json.loads(Path(lab.ovn.schema(f"ovn/ovn-{name}.ovsschema")).read_text())
    schema["tables"][f"{name.upper()}_Global"]["columns"]["added"] = {"type": "string"}
    (file := lab.home / f"newer-{name}.ovsschema").write_text(json.dumps(schema))
    run_program([lab.ovn.program("ovsdb-client"), "convert", database.remote, file], timeout=60)


def _upgrade(lab, boots, out, progress):
    servers = list(boots.servers)
    boots.wait_for_more()
    run_program([*_NEW, "db", "upgrade", f"--config-file={servers[0].file}"], timeout=120)
    for number, old in progress.track([*enumerate(servers)], description="Replacing the servers"):
        boots.wait_for_more()
        with boots.routing:
            boots.servers.remove(old)
        fleet.stop(old)
        lab.server = _start(lab, old.config, number, _NEW, out)
        boots.servers.append(lab.server)
    for name in progress.track(("nb", "sb"), description="Converting OVN's schemas"):
        boots.wait_for_more()
        _convert(lab, getattr(lab.central, name), name)
    boots.wait_for_more()


def run(args):
    out = args.out / "upgrade"
    out.mkdir(parents=True, exist_ok=True)
    (out / "deuteron.log").unlink(missing_ok=True)
    print("Building a cloud on the last release", flush=True)
    with SQL_SERVERS[args.database]() as sql, Lab() as lab, ExitStack() as traffic:
        lab.add_hosts(3, gateways=1)
        old, own = release.unpack(lab.home), {"database": {"connection": sql.new_database()}}
        configs = [merged(lab.config(), full_cloud.CONFIG, own) for _ in range(3)]
        write_config(file := lab.home / "release.conf", configs[0])
        run_program([*old, "db", "upgrade", f"--config-file={file}"], timeout=120)
        servers = [_start(lab, config, number, old, out) for number, config in enumerate(configs)]
        api = lab.stack.enter_context(closing(ApiClient(servers[0].port, _ADMIN)))
        cloud = full_cloud.FullCloud(api, [host.name for host in lab.hosts[:2]])
        lab.stack.callback((compute := Compute(api, lab.nova, lab.central)).close)
        web, database = (
            compute.boot(cloud.web, lab.hosts[0]),
            compute.boot(cloud.database, lab.hosts[1]),
        )
        for guest in web, database:
            guest.ip = wait_for("a lease", guest.lease)["ip"]
        passing = cloud.make("networks", name="passing")
        cloud.subnet(passing, "10.9.0.0/24")
        ways = (
            (web, database.ip),
            (lab.outside, cloud.floating_ip["floating_ip_address"]),
            (database, lab.outside.FAR_AWAY),
        )
        pings = [traffic.enter_context(Pings(*way)) for way in ways]
        lab.server = servers[0]
        wait_for("NB to settle", lambda: not fleet.in_sql(lab, pending.pending_keys))
        before = snapshots.rows(lab)
        with Boots(lab, passing, servers) as boots, progress_bars() as progress:
            _upgrade(lab, boots, out, progress)
        traffic.close()
        northbound.assert_in_sync(lab)
        # Any write of ours changes a row, if only by its generation.
        written = snapshots.differences(before, snapshots.rows(lab))
    slowest, lost = max(boots.seconds), sum(len(each.lost) for each in pings)
    print(f"{len(boots.seconds)} boots, the slowest in {slowest:.1f} s")
    print(f"{sum(each.sent for each in pings)} pings, of which {lost} were lost")
    print(f"{len(before)} rows, in which {len(written)} values were written")
    checks = {
        "no_request_fails": boots.failures,
        "no_boot_is_slow": [f"{slowest:.1f} s"] * (slowest > _LONGEST_BOOT),
        "no_packet_is_lost": [f"{lost} were"] * bool(lost),
        "no_unchanged_row_is_written": written,
    }
    verdicts = Verdicts(out, checks)
    for name, faults in checks.items():
        verdicts.add(name, "fail" if faults else "success", "\n".join(faults))
    return 0 if verdicts.conclude() else 1
