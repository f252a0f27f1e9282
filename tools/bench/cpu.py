"""Shows which program spends the processor time of the work that is compared with Neutron."""

import argparse
import statistics
import time
from contextlib import ExitStack
from pathlib import Path

from harness.keystone import Keystone
from tools.bench import usage, work
from tools.bench.stage import Stage, send

_CLAIMED = 200


def _programs(stage):
    central = stage.lab.central
    return {
        "Deuteron": stage.processes(),
        "MariaDB": usage.family(stage.sql.daemon),
        "ovsdb": usage.family(central.nb, central.sb),
        "northd": usage.family(central.northd),
        "client": {Path("/proc/self")},
    }


def _show(stage, title, action, count):
    stage.rest()
    programs, times = _programs(stage).values(), []
    before = [*map(usage.cpu_seconds, programs)]
    for _ in range(count):
        started = time.perf_counter()
        action()
        times.append(time.perf_counter() - started)
    spent = [
        (usage.cpu_seconds(each) - b) / count for each, b in zip(programs, before, strict=True)
    ]
    figures = "".join(f"{each * 1000:>10.1f}" for each in (statistics.median(times), *spent))
    print(f"{title:<22}{figures}", flush=True)


def main(argv):
    argparse.ArgumentParser("scripts/bench cpu", description=__doc__).parse_args(argv)
    with Keystone() as keystone, ExitStack() as stack:
        stage = Stage(stack, "Deuteron", keystone, None)
        for _ in range(20):
            stage.create()
        print(f"{'Milliseconds':<22}", *(f"{n:>9}" for n in ("elapsed", *_programs(stage))))
        _show(stage, "Create", stage.create, 80)
        _show(stage, "Create and bind", lambda: stage.bind(stage.create()), _CLAIMED)
        _show(stage, f"{_CLAIMED} ports claimed", lambda: stage.plug(stage.ports[-_CLAIMED:]), 1)
        _show(stage, "200 from 8 clients", lambda: work.create_together(stage), 1)
        bulks = (work.PORTS - len(stage.ports)) // 100
        _show(stage, "Bulk of 100", lambda: stage.create_in_bulk(100), bulks)
        _show(stage, "Show", lambda: send(stage.member, "GET", f"ports/{stage.ports[0]}"), 500)
        _show(stage, f"List {work.PORTS:,}", lambda: stage.member.request_bytes("GET", "ports"), 10)
    return 0
