"""Grows one cloud tenfold, and checks that Deuteron's costs do not grow with it."""

import argparse
import itertools
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from deuteron.lab.processes import LabError, wait_for
from harness import fleet
from harness.chassis import FakeChassis
from harness.command import deuteron
from harness.keystone import Keystone
from tools.arguments import between
from tools.bench import usage
from tools.bench.stage import PATIENCE, Stage, send
from tools.bench.timing import scrape

# For each of these the cloud has one network, router and chassis.
_PORTS_A_NETWORK, _PORTS_A_ROUTER, _PORTS_A_CHASSIS = 10, 50, 50
_GATEWAY_HOSTS = 6
_SAMPLE = 200
_IDLE_SECONDS = 20


class Estate:
    def __init__(self, stage):
        self._stage, self._networks, self._hosts = stage, 0, 0
        wire = {"provider:network_type": "flat", "provider:physical_network": "public"}
        self._public = stage.service.create("networks", {**wire, "router:external": True})
        outside = {"cidr": "198.18.0.0/16", "ip_version": 4, "enable_dhcp": False}
        stage.service.create("subnets", outside, network_id=self._public["id"])

    def grow(self, ports):
        """northd would recompute all the while, so it rests until the end."""
        stage, central = self._stage, self._stage.lab.central
        central.northd.kill()
        while self._hosts < max(ports // _PORTS_A_CHASSIS, _GATEWAY_HOSTS):
            is_gateway, self._hosts = self._hosts < _GATEWAY_HOSTS, self._hosts + 1
            FakeChassis(stage.lab.ovn, central.sb.remote, None, ["public"], gateway=is_gateway)
        while self._networks * _PORTS_A_NETWORK < ports:
            self._add_project_site()
        central.northd.start()
        wait_for("northd", self._has_northd_caught_up, PATIENCE)

    def _add_project_site(self):
        """A router, its networks and their ports."""
        api, count = self._stage.member, _PORTS_A_ROUTER // _PORTS_A_NETWORK
        networks = send(api, "POST", "networks", {"networks": [{}] * count})
        subnets = [
            {"network_id": network["id"], "ip_version": 4, "cidr": f"10.1.{number}.0/24"}
            for number, network in enumerate(networks)
        ]
        router = api.create("routers", external_gateway_info={"network_id": self._public["id"]})
        subnet = send(api, "POST", "subnets", {"subnets": subnets})[0]
        send(
            api, "PUT", f"routers/{router['id']}/add_router_interface", {"subnet_id": subnet["id"]}
        )
        ports = [{"network_id": network["id"]} for network in networks] * _PORTS_A_NETWORK
        send(api, "POST", "ports", {"ports": ports})
        self._networks += count

    def _has_northd_caught_up(self):
        try:
            return self._stage.lab.central.nbctl("--wait=sb", "sync") == ""
        except LabError:
            return False


def idle_shares(parts):
    """Of a core, for each."""
    before = [usage.cpu_seconds(part) for part in parts]
    time.sleep(_IDLE_SECONDS)
    return [
        (usage.cpu_seconds(p) - old) / _IDLE_SECONDS for p, old in zip(parts, before, strict=True)
    ]


def costs(stage):
    """CPU milliseconds for each port, of Deuteron, the two ovsdb-servers and northd.

    What they would have used idle does not count: at the top, most of the time is northd's.
    """
    central, found, ids = stage.lab.central, {}, []
    parts = stage.processes(), usage.family(central.nb, central.sb), usage.family(central.northd)
    stage.rest()
    idle = idle_shares(parts)
    for name, work in {
        "create": lambda: ids.extend(stage.create() for _ in range(_SAMPLE)),
        "bind": lambda: [stage.bind(port_id) for port_id in ids],
        "plug": lambda: stage.plug(ids),
    }.items():
        started, before = time.monotonic(), [usage.cpu_seconds(part) for part in parts]
        work()
        stage.rest()
        took = time.monotonic() - started
        found[name] = [
            (usage.cpu_seconds(part) - old - share * took) * 1000 / _SAMPLE
            for part, old, share in zip(parts, before, idle, strict=True)
        ]
        print(
            f"  CPU of a {name:<8}" + "".join(f"{ms:>10.2f} ms" for ms in found[name]), flush=True
        )
    return found, idle[0]


def bind_times(stage, is_over):
    """The median bind, and the slowest request: a stall may as well hit the unbind before it."""
    binds, unbinds = [], []
    while len(binds) < 100 or not is_over():
        port_id, started = stage.ports[len(binds) % _SAMPLE], time.perf_counter()
        send(stage.service, "PUT", f"ports/{port_id}", {"port": {"binding:host_id": ""}})
        unbound = time.perf_counter()
        stage.bind(port_id)
        binds.append(time.perf_counter() - unbound)
        unbinds.append(unbound - started)
    return statistics.median(binds), max(binds + unbinds)


def timed_sync(lab):
    started = time.monotonic()
    if "Traceback" in (errors := deuteron(lab, "sync").stderr):
        raise LabError(errors)
    return time.monotonic() - started


def at_the_top(stage, idle):
    """Each figure, and its limit."""
    lab = stage.lab
    yield "An idle server, % of a core", idle * 100, 2
    workers = [{Path(f"/proc/{pid}")} for pid in fleet.workers(lab.server)]
    yield "The largest worker, MiB", max(map(usage.mebibytes, workers)), 400

    # On two cores, its recomputing would be all that the rest measures.
    lab.central.northd.kill()
    alone, _ = bind_times(stage, lambda: True)
    with ThreadPoolExecutor(1) as pool:
        is_over, headers = threading.Event(), stage.member.headers
        lists = pool.submit(scrape, lab.server.port, is_over, headers)
        try:
            deadline = time.monotonic() + 20
            beside, _ = bind_times(stage, lambda: time.monotonic() > deadline)
        finally:
            is_over.set()
        assert lists.result()
        yield "A bind during lists, times its idle time", beside / alone, 2

        sync = pool.submit(timed_sync, lab)
        _, slowest = bind_times(stage, sync.done)
        yield "A full sync beside binds, s", sync.result(), 30
        yield "The slowest write during it, s", slowest, 1

    stage.server.stop()
    started = time.monotonic()
    stage.server.start()
    wait_for("readiness", lambda: stage.client().request("GET", "/readiness").status == 200, 120)
    yield "From a start until it is ready, s", time.monotonic() - started, 10


def main(argv):
    parser = argparse.ArgumentParser("scripts/bench scale", description=__doc__)
    parser.add_argument("--ports", type=between(500, 200_000), default=50000, metavar="N")
    top, verdicts = parser.parse_args(argv).ports, []
    with Keystone() as keystone, ExitStack() as stack:
        stage = Stage(stack, "Deuteron", keystone, out=None)
        estate, measured = Estate(stage), []
        for ports in (top // 10, top):
            estate.grow(ports)
            heading = f"{ports:,} ports, OVN {stage.lab.ovn.version}"
            print(f"{heading:<24}{'Deuteron':>9}{'OVSDB':>13}{'northd':>13}", flush=True)
            measured.append(costs(stage))
        (small, _), (large, idle) = measured
        growth = [(f"Growth of a {n}'s CPU", large[n][0] / small[n][0], 1.5) for n in small]
        for title, figure, limit in itertools.chain(growth, at_the_top(stage, idle)):
            verdicts.append(figure <= limit)
            print(
                f"  {title:<44}{figure:>8.2f}{limit:>8g}{'  missed' * (figure > limit)}", flush=True
            )
    return int(not all(verdicts))
