"""Times `history` and `find` among millions of entries, and what recording costs a create.

Requests go through the API. CPU time is that of the server and the database together.
"""

import argparse
import contextlib
import statistics
import time
from pathlib import Path

from deuteron.core import times
from deuteron.lab.cloud import Lab
from deuteron.lab.processes import LabError
from harness.project import Project
from harness.sql_servers import MariaDbAsDeployed, PostgreSql, Sqlite
from tools.bench import history_seeding as seeding
from tools.bench import usage
from tools.bench.timing import Targets, timed

_SERVERS = {
    "mariadb": lambda: MariaDbAsDeployed(
        "--innodb-buffer-pool-size=1G",
        "--innodb-log-file-size=1G",
        "--innodb-flush-log-at-trx-commit=1",
    ),
    "postgresql": PostgreSql,
    "sqlite": Sqlite,
}
_MOST_MILLISECONDS, _MOST_PERCENT = 100, 5
_QUESTIONS, _ROUNDS, _CREATES_IN_A_ROUND = 30, 60, 10


class _Site:
    """A server with a database and an OVN of its own."""

    def __init__(self, stack, database, history_days):
        self._sql = stack.enter_context(_SERVERS[database]())
        self.url, self.lab = self._sql.new_database(), stack.enter_context(Lab())
        self.lab.start_server(
            {
                "database": {"connection": self.url},
                "deuteron": {"ovn_wait": 60, "history_days": history_days},
                "quotas": {"quota_port": -1},
            }
        )
        self.lab.central.northd.kill()

    def measure(self, api, requests):
        """The replies, each one's milliseconds, and the milliseconds of CPU for one."""
        processes = usage.family(self.lab.server) | self._database_processes()
        before = usage.cpu_seconds(processes)
        bodies, milliseconds = timed(api, requests)
        cpu = (usage.cpu_seconds(processes) - before) * 1000 / len(requests)
        return bodies, milliseconds, cpu

    def _database_processes(self):
        if isinstance(self._sql, Sqlite):
            return set()
        pid = self._sql.pid
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        return {Path(f"/proc/{each}") for each in (pid, *children)}


def _questions(seeded):
    """By title: whether a member asks, and the path for the port with some number."""

    def history(resource):
        return lambda n: f"history?kind=port&resource={resource(n)}"

    def find(address):
        return lambda n: f"address-holders/{address(n)}?at={times.shown(seeded.alive_at(n))}"

    common = history(lambda _: seeding.COMMON_NAME)
    return {
        "history, by id": (False, history(seeding.port_id)),
        "history, by a deleted port's name": (False, history(seeding.name)),
        "history, by a name that 4% had": (False, common),
        "history, by that name, as a member": (True, common),
        "history, by that name, in a small project": (
            False,
            lambda n: f"{common(n)}&project_id={seeding.SMALL_PROJECT}",
        ),
        "history, a member's newest 100": (True, lambda _: "history"),
        "find --at, an address": (False, find(seeding.address)),
        "find --at, a MAC": (False, find(seeding.mac)),
        "find --at, an address that 4% had": (
            False,
            lambda n: find(lambda _: seeding.COMMON_ADDRESS)(n - n % seeding.COMMON),
        ),
        "find, now": (True, lambda _: f"address-holders/{seeding.COMMON_ADDRESS}"),
    }


def _time_questions(targets, site, seeded):
    admin = Project(site.lab, seeding.LARGE_PROJECT)
    with admin, Project(site.lab, admin.id, "member,reader") as member:
        member.port(
            member.network("10.0.0.0/24"), fixed_ips=[{"ip_address": seeding.COMMON_ADDRESS}]
        )
        for shift, (title, (is_member, path)) in enumerate(_questions(seeded).items()):
            # Each question is about other ports, whose pages no earlier one has read.
            requests = [("GET", path(n), None) for n in seeded.sample(_QUESTIONS, shift)]
            bodies, milliseconds, cpu = site.measure(member if is_member else admin, requests)
            if not all(next(iter(body.values())) for body in bodies):
                raise LabError(f"{title}: an answer is empty")
            targets.show(f"{title}, median ms", statistics.median(milliseconds), _MOST_MILLISECONDS)
            targets.show(f"{title}, slowest ms", max(milliseconds))
            targets.show(f"{title}, CPU ms", cpu, _MOST_MILLISECONDS)


def _time_creates(targets, sites):
    """In short alternating rounds, so that both meet the same load."""
    with contextlib.ExitStack() as stack:
        rounds = {}
        for site in sites:
            api = stack.enter_context(Project(site.lab, roles="member,reader"))
            body = {"port": {"network_id": api.network("10.0.0.0/16")["id"]}}
            rounds[site] = api, [("POST", "ports", body)] * _CREATES_IN_A_ROUND
            timed(api, rounds[site][1] * 5)
        results = {site: [] for site in sites}
        for number in range(_ROUNDS):
            for site in sites[:: 1 if number % 2 else -1]:
                _, milliseconds, cpu = site.measure(*rounds[site])
                results[site].append((statistics.median(milliseconds), cpu))
    for column, unit in enumerate(("ms", "CPU ms")):
        recording, silent = ([each[column] for each in results[site]] for site in sites)
        ratio = statistics.median(a / b for a, b in zip(recording, silent, strict=True))
        targets.show(f"A port's create without history, {unit}", statistics.median(silent))
        targets.show(f"A port's create with history, {unit}", statistics.median(recording))
        targets.show("More with history, %", (ratio - 1) * 100, _MOST_PERCENT)


def main(argv):
    parser = argparse.ArgumentParser("scripts/bench history", description=__doc__)
    parser.add_argument("--entries", type=int, default=5_000_000, help="(default: 5000000)")
    parser.add_argument("--database", choices=_SERVERS, default="mariadb")
    args, targets = parser.parse_args(argv), Targets()
    if args.entries < 10_000:
        parser.error("--entries must be at least 10000")
    with contextlib.ExitStack() as stack:
        site, started = _Site(stack, args.database, 90), time.monotonic()
        site.lab.server.kill()
        seeded = seeding.seed(site.url, args.entries)
        site.lab.server.start()
        print(f"{args.entries} entries on {args.database}, in {time.monotonic() - started:.0f} s")
        _time_questions(targets, site, seeded)
        _time_creates(targets, [site, _Site(stack, args.database, 0)])
    return int(not targets.are_met)
