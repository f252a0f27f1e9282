"""Grows one cloud tenfold and tenfold again, and checks that Deuteron's costs do not grow."""

import argparse
import re
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

from deuteron.lab.client import ApiClient
from deuteron.lab.processes import LabError, wait_for
from deuteron.lab.server import free_port, merged
from harness import fleet
from harness.chassis import FakeChassis
from harness.command import deuteron
from harness.keystone import Keystone
from tools.arguments import between
from tools.bench import usage
from tools.bench.seeding import Seeder
from tools.bench.stage import PATIENCE, Stage, send
from tools.bench.timing import Targets

_SMALLEST, _SIZE_OF_A_FULL_SYNC = 5000, 50_000
_PORTS_OF_A_HOST = 500
_SAMPLE = 100
_IDLE_SECONDS = 5
# A start checks every key in any case.
_OPTIONS = {"ovn": {"neutron_sync_mode": "off"}}


def _timed(work, *args):
    started = time.monotonic()
    work(*args)
    return time.monotonic() - started


def _command(lab, *args):
    if (done := deuteron(lab, *args)).stderr or not done.stdout:
        raise LabError(done.stderr)


def _measure_start(stage, targets):
    started = time.monotonic()
    stage.server.start()
    wait_for("the OVN worker", lambda: fleet.in_the_ring(stage.lab), PATIENCE)
    targets.show("The OVN worker has its replicas, s", time.monotonic() - started)
    stage.rest()
    targets.show("It has checked every key, s", time.monotonic() - started)


def _measure_requests(stage, targets, smallest):
    """Returns Deuteron's CPU for each, without what it would have used idle."""
    central, found, ids = stage.lab.central, {}, []
    parts = stage.processes(), usage.family(central.nb, central.sb)
    for _ in range(10):
        stage.bind(stage.create())
    before = usage.cpu_seconds(parts[0])
    time.sleep(_IDLE_SECONDS)
    idle = (usage.cpu_seconds(parts[0]) - before) / _IDLE_SECONDS
    targets.show("An idle server, % of a core", idle * 100)
    for name, work in {
        "create": lambda _number: ids.append(stage.create()),
        "bind": lambda number: stage.bind(ids[number]),
    }.items():
        before = [usage.cpu_seconds(part) for part in parts]
        times = [_timed(work, number) for number in range(_SAMPLE)]
        ours, ovsdb = (usage.cpu_seconds(p) - old for p, old in zip(parts, before, strict=True))
        found[name] = (ours - idle * sum(times)) * 1000 / _SAMPLE
        targets.show(f"A {name}, median, ms", statistics.median(times) * 1000)
        targets.show(f"A {name}, ovsdb-server's CPU, ms", ovsdb * 1000 / _SAMPLE)
        targets.show(
            f"A {name}, Deuteron's CPU, ms",
            found[name],
            smallest and round(1.3 * smallest[name], 1),
        )
    return found


def _measure_memory(stage, targets):
    server, central = stage.lab.server, stage.lab.central
    api = (usage.mebibytes({Path(f"/proc/{pid}")}) for pid in fleet.api_workers(server))
    targets.show("The larger API worker, MiB", max(api), 120)
    targets.show("All of Deuteron's processes, MiB", usage.mebibytes(stage.processes()), 4096)
    targets.show("The OVN worker at its peak, MiB", usage.peak_mebibytes(fleet.ovn_worker(server)))
    targets.show("NB's ovsdb-server at its peak, MiB", usage.peak_mebibytes(central.nb.process.pid))


def _measure_commands(stage, targets):
    lab, port_id = stage.lab, stage.ports[-1]
    before = usage.cpu_seconds(usage.family(lab.central.nb))
    targets.show("`explain`, s", _timed(_command, lab, "explain", "port", port_id), 2)
    targets.show("`doctor`, s", _timed(_command, lab, "doctor"))
    targets.show("`sync` of one port, s", _timed(_command, lab, "sync", port_id))
    started = time.monotonic()
    # With other settings, it would have all rows rewritten.
    same = merged(lab.server.config, {"DEFAULT": {"bind_port": free_port()}})
    api = fleet.add_server(lab, same, roles="api")
    with closing(ApiClient(api.port)) as client:
        wait_for("readiness", lambda: client.request("GET", "/readiness").status == 200)
    targets.show("Another API server is ready, s", time.monotonic() - started, 3)
    fleet.stop(api)
    used = usage.cpu_seconds(usage.family(lab.central.nb)) - before
    targets.show("NB's CPU for these four, s", used, 0.5)


def _measure_full_sync(stage, targets):
    with ThreadPoolExecutor(1) as pool:
        sync, times = pool.submit(_timed, _command, stage.lab, "sync"), []
        while not sync.done():
            body = {"port": {"name": str(len(times))}}
            times.append(_timed(send, stage.member, "PUT", f"ports/{stage.ports[0]}", body))
            time.sleep(0.05)
    targets.show("A full `sync` beside 20 writes a second, s", sync.result(), 20)
    targets.show("The slowest of those writes, s", max(times), 1)


def main(argv):
    parser = argparse.ArgumentParser("scripts/bench scale", description=__doc__)
    parser.add_argument("--ports", type=between(_SMALLEST, 600_000), default=500_000, metavar="N")
    top, targets, smallest = parser.parse_args(argv).ports, Targets(), None
    with Keystone() as keystone, ExitStack() as stack:
        stage = Stage(stack, "Deuteron", keystone, None, _OPTIONS)
        lab, hosts = stage.lab, 0
        # On two cores, its recomputing would be all that is measured.
        lab.central.northd.kill()
        seeder = Seeder(stage, stage.client(keystone.token(keystone.user("member"))))
        for ports in sorted({min(size, top) for size in (_SMALLEST, _SIZE_OF_A_FULL_SYNC, top)}):
            fleet.stop(lab.server)
            while (hosts := hosts + 1) < ports // _PORTS_OF_A_HOST:
                FakeChassis(lab.ovn, lab.central.sb.remote)
            seeder.grow(ports)
            print(f"{ports:,} ports, OVN {lab.ovn.version}", flush=True)
            _measure_start(stage, targets)
            found = _measure_requests(stage, targets, smallest)
            smallest = smallest or found
            _measure_commands(stage, targets)
            if ports == _SIZE_OF_A_FULL_SYNC:
                _measure_full_sync(stage, targets)
            _measure_memory(stage, targets)
            if repairs := re.findall("Repaired .*", lab.server.log.read_text()):
                raise LabError(f"{len(repairs)} copied keys were wrong, such as: {repairs[:3]}")
    return int(not targets.are_met)
