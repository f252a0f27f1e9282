"""Times bindings on one worker, idle and while five clients list all ports without a pause."""

import argparse
import re
import statistics
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from deuteron.lab.cloud import Lab
from harness import fleet, northbound
from harness.chassis import FakeChassis
from tools.arguments import between
from tools.bench.timing import report, scrape, timed

MOST_SLOWDOWN = 2

_SCRAPERS = 5
_BINDS = 100
_BULK = 250


def peak_megabytes(server):
    (pid,) = fleet.api_workers(server)
    return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) // 1024


def main(argv):
    parser = argparse.ArgumentParser("scripts/bench scrapes", description=__doc__)
    parser.add_argument("--ports", type=between(_BULK, 50_000), default=5000, metavar="N")
    bulks = parser.parse_args(argv).ports // _BULK
    with Lab() as lab, ThreadPoolExecutor(_SCRAPERS) as pool:
        lab.start_server({"quotas": {"quota_port": -1, "quota_network": -1}})
        api, host = lab.api, FakeChassis(lab.ovn, lab.central.sb.remote).host
        # Its recomputing would take the processor from both measurements.
        lab.central.northd.kill()
        for _ in range(bulks):
            port = {"network_id": api.create("networks")["id"]}
            ports = api.call("POST", "ports", {"ports": [port] * _BULK})
        northbound.assert_in_sync(lab)
        binding = {"port": {"binding:host_id": host}}
        binds = [("PUT", f"ports/{port['id']}", binding) for port in ports]
        print(
            f"SQLite, 1 worker, no northd, {bulks * _BULK} ports\n{'':<24}{'median':>11}{'p99':>11}"
        )
        report("Bind, idle", idle := timed(api, binds[:_BINDS])[1])
        before, is_over = peak_megabytes(lab.server), threading.Event()
        scrapers = [pool.submit(scrape, lab.server.port, is_over) for _ in range(_SCRAPERS)]
        try:
            report("Bind, during the lists", busy := timed(api, binds[-_BINDS:])[1])
        finally:
            is_over.set()
        lists = sum(scraper.result() for scraper in scrapers)
        print(
            f"{lists} lists; peak memory {before} MB before, {peak_megabytes(lab.server)} MB after"
        )
    if statistics.median(busy) > MOST_SLOWDOWN * statistics.median(idle):
        print(f"Missed: the lists should make a binding at most {MOST_SLOWDOWN} times slower")
        return 1
    return 0
