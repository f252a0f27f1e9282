"""Times requests against a server on SQLite and a private OVN, with northd running."""

import argparse
import statistics
import sys

from deuteron.lab.cloud import Lab
from harness import northbound
from harness.chassis import FakeChassis
from tools.arguments import between
from tools.bench.timing import report, timed

CREATE_TARGET_MS = 20


def main(argv):
    parser = argparse.ArgumentParser("scripts/bench ports", description=__doc__)
    parser.add_argument("--ports", type=between(1, 20_000), default=500, metavar="N")
    count = parser.parse_args(argv).ports
    with Lab() as lab:
        lab.start_server({"DEFAULT": {"api_workers": 2}, "quotas": {"quota_port": -1}})
        api, host = lab.api, FakeChassis(lab.ovn, lab.central.sb.remote).host
        network = api.create("networks")
        api.create("subnets", network_id=network["id"], ip_version=4, cidr="10.0.0.0/16")
        print(f"OVN {lab.ovn.version}, SQLite, 2 workers, one client, {count} ports")
        print(f"{'':<24}{'median':>11}{'p99':>11}")

        new_port = {"port": {"network_id": network["id"]}}
        bodies, creates = timed(api, [("POST", "ports", new_port)] * count)
        report("Create a port", creates)
        ids = [body["port"]["id"] for body in bodies]
        if northbound.members(lab, "neutron_pg_drop") != set(ids):
            sys.exit("The ports' rows are not all in NB")
        binding = {"port": {"binding:host_id": host}}
        report("Bind a port", timed(api, [("PUT", f"ports/{id_}", binding) for id_ in ids])[1])
        report("Show a port", timed(api, [("GET", f"ports/{id_}", None) for id_ in ids])[1])
        report(f"List {count} ports", timed(api, [("GET", "ports", None)] * 20)[1])
    if statistics.median(creates) > CREATE_TARGET_MS:
        sys.exit(f"Missed: a create should take at most {CREATE_TARGET_MS} ms at the median")
