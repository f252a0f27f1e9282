"""Times creating routers with gateways, one after the other, and checks how they were spread."""

import argparse
import statistics
import sys
from collections import Counter

from deuteron.features.routers.tables import HIGHEST_PRIORITY, MOST_CHASSIS
from deuteron.lab.cloud import Lab
from deuteron.lab.hosts import PHYSNET
from deuteron.lab.processes import wait_for
from harness import northbound
from harness.chassis import FakeChassis
from harness.command import deuteron_json
from harness.project import Project
from tools.arguments import between
from tools.bench.timing import report, timed

CHASSIS = 6
MOST_SPREAD = 1
MOST_GROWTH = 2


def main(argv):
    parser = argparse.ArgumentParser("scripts/bench gateways", description=__doc__)
    parser.add_argument("--routers", type=between(10, 5000), default=1000, metavar="N")
    count = parser.parse_args(argv).routers
    with Lab() as lab:
        lab.start_server({"DEFAULT": {"api_workers": 2}, "quotas": {"quota_router": -1}})
        names = _add_chassis(lab)
        print(f"OVN {lab.ovn.version}, SQLite, 2 workers, one client, {CHASSIS} chassis")
        with Project(lab) as api:
            gateway = {"network_id": api.public_network("100.64.0.0/16")["id"]}
            request = "POST", "routers", {"router": {"external_gateway_info": gateway}}
            _, times = timed(api, [request] * count)
        rows = northbound.rows(lab, "HA_Chassis")

    tenth = count // 10
    print(f"{'':<24}{'median':>11}{'p99':>11}")
    report(f"First {tenth} routers", times[:tenth])
    report(f"Last {tenth} of {count}", times[-tenth:])
    growth = statistics.median(times[-tenth:]) / statistics.median(times[:tenth])
    print(f"The last cost {growth:.2f} times the first")
    misses = [f"the last should cost at most {MOST_GROWTH} times the first"] * (
        growth > MOST_GROWTH
    )
    load = Counter((row["priority"], row["chassis_name"]) for row in rows)
    for priority in range(HIGHEST_PRIORITY, HIGHEST_PRIORITY - MOST_CHASSIS, -1):
        loads = [load[priority, name] for name in names]
        print(f"Routers at priority {priority}:", *loads)
        if sum(loads) != count or max(loads) - min(loads) > MOST_SPREAD:
            misses.append(f"priority {priority} should have all routers, within {MOST_SPREAD}")
    if misses:
        sys.exit(f"Missed: {'; '.join(misses)}")


def _add_chassis(lab):
    sb = lab.central.sb.remote
    added = [FakeChassis(lab.ovn, sb, physnets=[PHYSNET], gateway=True) for _ in range(CHASSIS)]
    wait_for("the hosts", lambda: len(deuteron_json(lab, "gateways", "list")["hosts"]) == CHASSIS)
    return [chassis.name for chassis in added]
