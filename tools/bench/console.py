"""Times each of the console's views in a browser, and a create beside ten open consoles."""

import argparse
import os
import random
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import sqlalchemy as sa

from deuteron.core.db.engines import create_engine
from deuteron.features.ports.tables import Port
from deuteron.lab.processes import wait_for
from harness import fleet
from harness.browser import Browser
from harness.chassis import FakeChassis
from harness.keystone import Keystone
from tools.arguments import between
from tools.bench.seeding import Seeder
from tools.bench.stage import PATIENCE, Stage
from tools.bench.timing import Targets, milliseconds

_PORTS_OF_A_HOST = 500
_CONSOLES = 10
_VISITS = 3
_OPTIONS = {"ovn": {"neutron_sync_mode": "off"}, "deuteron": {"console": True, "heal_drift": False}}
# What an open view asks for, and the seconds between two requests, as in its script.
_POLLS = (
    {"status": 7.5, "faulty-ports": 15, "checks": 60},
    {"boots": 5},
    {"topology": 30},
    {"hosts": 20},
)
# From the change of the URL to the first frame in which nothing is loading.
_TIME_A_VIEW = """const [hash, done] = arguments, started = performance.now();
    const look = () => document.querySelector("[aria-busy]")
        ? setTimeout(look, 5)
        : requestAnimationFrame(() => done(performance.now() - started));
    addEventListener("hashchange", look, { once: true });
    location.hash = hash;"""


def _bind_in_sql(stage, hosts):
    """The copies' ports are unbound. These count as bound, and as never plugged: the worst case."""
    engine = create_engine(stage.lab.server.config["database"]["connection"], writes=True)
    with engine.begin() as connection:
        ids = connection.scalars(sa.select(Port.id).where(Port.device_owner == "")).all()
        for number, host in enumerate(hosts):
            values = {"host": host, "vif_type": "ovs", "bound_at": time.time() - 3600 - number}
            chosen = Port.id.in_(ids[number :: len(hosts)])
            connection.execute(Port.table.update().where(chosen).values(values))
    engine.dispose()


def _measure_views(stage, keystone, targets):
    port = stage.member.get(f"ports/{stage.create()}")
    views = {
        "Health": "health",
        "Boots": "boots",
        "Topology, by project": "topology",
        "Topology, by host": "topology?group_by=host",
        "Topology of a host": f"topology?host={stage.chassis.host}",
        "Topology of a project": f"topology?project_id={port['project_id']}",
        "Hosts": "hosts",
        "Search": f"search?q={port['mac_address']}",
        "A port's page": f"port/{port['id']}",
    }
    with Browser(f"http://127.0.0.1:{stage.lab.server.port}/console/") as browser:
        browser.driver.set_script_timeout(PATIENCE)
        browser.sign_in("admin", keystone.password)
        for title, view in views.items():
            times = []
            for _ in range(_VISITS):
                browser.open("search")
                times.append(browser.driver.execute_async_script(_TIME_A_VIEW, f"#/{view}"))
                assert not browser.all(".failed"), browser.text(".failed")
            targets.show(f"{title}, median, s", statistics.median(times) / 1000, 1)


def _poll(client, polls, is_open, is_over):
    due = {path: time.monotonic() + random.uniform(0, seconds) for path, seconds in polls.items()}
    while not is_over.wait(max(0, min(due.values()) - time.monotonic())):
        path = min(due, key=due.get)
        if is_open.is_set():
            client.get(path)
        due[path] = time.monotonic() + polls[path]


def _measure_creates(stage, keystone, targets, seconds):
    """The consoles open and close each second, so that both series meet the same noise."""
    is_open, is_over, times = threading.Event(), threading.Event(), {False: [], True: []}
    with ThreadPoolExecutor(_CONSOLES) as pool:
        polls = (_POLLS[number % len(_POLLS)] for number in range(_CONSOLES))
        consoles = [
            pool.submit(_poll, stage.client(keystone.admin_token), each, is_open, is_over)
            for each in polls
        ]
        try:
            for number in range(seconds):
                (is_open.set if number % 2 else is_open.clear)()
                until = time.monotonic() + 1
                while time.monotonic() < until:
                    times[is_open.is_set()].append(milliseconds(stage.create))
        finally:
            is_over.set()
    for console in consoles:
        console.result()
    alone, beside = (statistics.median(each) for each in times.values())
    targets.show("A create alone, median, ms", alone)
    targets.show(f"Beside {_CONSOLES} consoles, % slower", (beside / alone - 1) * 100, 5)


def main(argv):
    parser = argparse.ArgumentParser("scripts/bench console", description=__doc__)
    parser.add_argument("--ports", type=between(1000, 500_000), default=50_000, metavar="N")
    parser.add_argument("--seconds", type=between(2, 600), default=120, help="of creates")
    args, targets = parser.parse_args(argv), Targets()
    with Keystone() as keystone, ExitStack() as stack:
        stage = Stage(stack, "Deuteron", keystone, None, _OPTIONS)
        lab = stage.lab
        # On two cores, its recomputing would be all that is measured.
        lab.central.northd.kill()
        seeder = Seeder(stage, stage.client(keystone.token(keystone.user("member"))))
        fleet.stop(lab.server)
        more = range(args.ports // _PORTS_OF_A_HOST - 1)
        hosts = [stage.chassis, *(FakeChassis(lab.ovn, lab.central.sb.remote) for _ in more)]
        seeder.grow(args.ports)
        stage.server.start()
        wait_for("the OVN worker", lambda: fleet.in_the_ring(lab), PATIENCE)
        stage.rest()
        _bind_in_sql(stage, [each.host for each in hosts])
        print(
            f"{args.ports:,} ports on {len(hosts)} hosts, load {os.getloadavg()[0]:.1f}", flush=True
        )
        _measure_views(stage, keystone, targets)
        _measure_creates(stage, keystone, targets, args.seconds)
    return int(not targets.are_met)
