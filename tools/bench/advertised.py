"""Times one more floating IP with ovn-bgp: the first, and one among 10,000 advertised addresses."""

import argparse
import json
import statistics
import time

from deuteron.agent_protocol.ovn_bgp import BRIDGES_KEY
from deuteron.lab.cloud import Lab
from deuteron.lab.hosts import PHYSNET
from deuteron.lab.processes import run
from harness.chassis import FakeChassis
from harness.project import Project
from tools import arguments
from tools.bench import usage
from tools.bench.stage import PATIENCE, send
from tools.bench.timing import Targets

_ROUNDS = 5
_AT_ONCE = 250
_OPTIONS = {
    "DEFAULT": {"service_plugins": "ovn-router,ovn-bgp"},
    "deuteron": {"ovn_wait": 120},
    "quotas": {f"quota_{name}": -1 for name in ("port", "floatingip")},
}


def main(argv):
    parser = argparse.ArgumentParser("scripts/bench advertised", description=__doc__)
    parser.add_argument("--addresses", type=arguments.between(1, 30000), default=10000)
    args = parser.parse_args(argv)
    targets = Targets()
    with Lab() as lab:
        lab.start_server(_OPTIONS)
        chassis = FakeChassis(lab.ovn, lab.central.sb.remote, physnets=[PHYSNET], gateway=True)
        chassis.note({BRIDGES_KEY: "br-bgp"})
        lab.central.nbctl("wait-until", "Logical_Router", f"bgp-lr-{chassis.name}")
        with Project(lab) as api:
            public, private = api.public_network("100.64.0.0/16"), api.network("10.0.0.0/16")
            api.router(public, private)
            _measure(lab, api, targets, public, private, "The first")
            # It would only compute every state in between.
            lab.central.northd.kill()
            _fill(api, public, private, args.addresses)
            lab.central.northd.start()
            _measure(lab, api, targets, public, private, f"Among {args.addresses:,}")
    return int(not targets.are_met)


def _fill(api, public, private, count):
    for done in range(0, count, _AT_ONCE):
        wanted = {"network_id": private["id"], "port_security_enabled": False}
        ports = send(api, "POST", "ports", {"ports": [wanted] * min(_AT_ONCE, count - done)})
        body = [{"floating_network_id": public["id"], "port_id": port["id"]} for port in ports]
        send(api, "POST", "floatingips", {"floatingips": body})


def _measure(lab, api, targets, public, private, title):
    central = lab.central
    server, northd = usage.family(lab.server), usage.family(central.northd)
    kinds = {
        "floating IP": lambda port: api.floating_ip(public, port["id"])["floating_ip_address"],
        "provider address": lambda _port: api.port(public)["fixed_ips"][0]["ip_address"],
    }
    for name, create in kinds.items():
        ports, figures = [api.port(private) for _ in range(_ROUNDS)], []
        for port in ports:
            _wait_for_sb(lab)
            usage.wait_until_idle(server | northd, PATIENCE)
            started, cpu = time.monotonic(), [usage.cpu_seconds(each) for each in (server, northd)]
            address = create(port)
            replied = time.monotonic()
            _wait_for_route(lab, address)
            in_sb = time.monotonic()
            usage.wait_until_idle(server | northd, PATIENCE)
            spent = (
                usage.cpu_seconds(each) - was
                for each, was in zip((server, northd), cpu, strict=True)
            )
            figures.append([replied - started, in_sb - started, *spent])
        labels = "the reply", "its route is in SB", "the server's CPU", "northd's CPU"
        for label, column in zip(labels, zip(*figures, strict=True), strict=True):
            targets.show(f"{title}, {name}: {label}, ms", statistics.median(column) * 1000)


def _wait_for_sb(lab):
    run(
        [lab.ovn.program("ovn-nbctl"), f"--db={lab.central.nb.remote}", "--wait=sb", "sync"],
        timeout=PATIENCE,
    )


def _wait_for_route(lab, address):
    exists = {"op": "wait", "timeout": PATIENCE * 1000, "columns": [], "until": "!=", "rows": []}
    route = {"table": "Advertised_Route", "where": [["ip_prefix", "==", address]]}
    request = json.dumps(["OVN_Southbound", {**exists, **route}])
    argv = [lab.ovn.program("ovsdb-client"), "transact", lab.central.sb.remote, request]
    run(argv, timeout=PATIENCE)
