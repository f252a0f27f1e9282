"""Measures the metadata agent on one lab host, beside Neutron's or beside its own haproxy mode."""

import argparse
import os
import statistics
import sys
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from deuteron.lab.cloud import Lab
from deuteron.lab.processes import Daemon, LabError, wait_for
from tools.arguments import between
from tools.bench import usage
from tools.bench.metadata import agents
from tools.bench.metadata.site import Site
from tools.neutron import start_metadata_agent

RATE_TARGET = 10
MEMORY_TARGET = 5
WIRING_TARGET_MS = 200
# Neutron's agent listens with a backlog of 5, and fails the requests that do not fit.
CLIENTS = 4
_PATIENCE = 1500


class Figures(NamedTuple):
    rate: float
    failures: int
    p99_ms: float
    cpu_ms: float
    wiring_ms: float
    slowest_wiring_ms: float
    mebibytes: float
    processes: int
    load_average: float


_LABELS = (
    "Requests a second",
    "Requests that failed",
    "99th percentile, ms",
    "Processor time a request, ms",
    "New network served, median ms",
    "New network served, slowest ms",
    "Memory (PSS), MiB",
    "Processes",
    "The machine's load average",
)


def wait_until_served(site: Site, agent: Daemon) -> None:
    site.order({"guests": [*site.guests], "seconds": _PATIENCE})
    if not all(site.result(agent)):
        raise LabError(f"Not every guest is served: {agent.log.read_text()[-2000:]}")


def measure(site: Site, agent: Daemon, others: set[Path], seconds: int) -> Figures:
    own = agents.processes(site.host) - others
    usage.wait_until_idle(own, _PATIENCE)
    cpu = usage.cpu_seconds(own)
    site.order({"guests": [*site.guests], "seconds": seconds, "clients": CLIENTS})
    load = site.result(agent)
    cpu, memory = usage.cpu_seconds(own) - cpu, usage.mebibytes(own)
    if not load["times"]:
        raise LabError(f"All {load['failures']} requests failed")
    usage.wait_until_idle(own, _PATIENCE)
    times, wirings = sorted(load["times"]), time_new_networks(site, agent)
    return Figures(
        rate=len(times) / load["seconds"],
        failures=load["failures"],
        p99_ms=times[len(times) * 99 // 100] * 1000,
        cpu_ms=cpu / len(times) * 1000,
        wiring_ms=statistics.median(wirings) * 1000,
        slowest_wiring_ms=max(wirings) * 1000,
        mebibytes=memory,
        processes=len(own),
        load_average=os.getloadavg()[0],
    )


def time_new_networks(site: Site, agent: Daemon) -> list[float]:
    """From the moment that the switch has a network's first guest, to that guest's first answer."""
    times = []
    for name, guest in site.spares.items():
        guest.plug()
        plugged = time.monotonic()
        site.order({"guests": [name], "seconds": _PATIENCE})
        (served,) = site.result(agent)
        if served is None:
            raise LabError(f"The new network of {name} is not served")
        times.append(served - plugged)
        guest.unplug()
        wait_for(
            "the teardown", lambda: len(site.host.agent_namespaces()) == len(site.guests), _PATIENCE
        )
    return times


def compare(
    site: Site, neutron: Path | None, bindings: int, seconds: int
) -> tuple[Figures, Figures]:
    """Ours comes second, and must take the other's namespaces over as they are."""
    host, others = site.host, agents.processes(site.host)
    rival = (
        start_metadata_agent(host, neutron) if neutron else agents.start_deuteron(host, "haproxy")
    )
    site.lab.stack.callback(rival.kill)
    wait_until_served(site, rival)
    # Only now, since Neutron's agent reads all bindings for each network that it sets up.
    site.grow_to(bindings)
    sizes = f"{len(site.guests)} networks on the host, {site.count_bindings()} bindings in SB"
    print(f"OVN {site.lab.ovn.version}, {sizes}, {CLIENTS} clients", flush=True)
    theirs = measure(site, rival, others, seconds)
    rival.kill()
    namespaces, started = site.namespaces(), host.agent.log.read_text().count("Serving metadata")
    agent = agents.start_deuteron(host, "builtin")
    agent.wait_until(
        "the take-over",
        lambda: agent.log.read_text().count("Serving metadata") >= started + len(site.guests),
        _PATIENCE,
    )
    wait_until_served(site, agent)
    ours = measure(site, agent, others, seconds)
    if site.namespaces() != namespaces:
        raise LabError("The take-over replaced namespaces")
    return ours, theirs


def misses(ours: Figures, neutrons: Figures | None) -> list[str]:
    targets = {
        "each guest gets its own name, every time": not ours.failures,
        f"a new network served within {WIRING_TARGET_MS} ms": ours.wiring_ms <= WIRING_TARGET_MS,
    }
    if neutrons:
        targets |= {
            f"{RATE_TARGET} times the requests a second": ours.rate >= RATE_TARGET * neutrons.rate,
            f"1/{MEMORY_TARGET} of the memory": ours.mebibytes * MEMORY_TARGET
            <= neutrons.mebibytes,
        }
    return [target for target, is_met in targets.items() if not is_met]


def _arguments(argv: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser("scripts/bench metadata", description=__doc__)
    number = partial(parser.add_argument, metavar="N")
    number("--networks", default=100, type=between(1, 400), help="on the host")
    number("--new-networks", default=10, type=between(1, 100), help="to time")
    number("--bindings", default=20_000, type=between(0, 200_000), help="in SB")
    number("--seconds", default=10, type=between(1, 120), help="of load on each agent")
    parser.add_argument(
        "--neutron", type=Path, metavar="PROGRAM", help="neutron-ovn-metadata-agent; needs root"
    )
    args = parser.parse_args(argv)
    if args.neutron and not (args.neutron.is_file() and os.access(args.neutron, os.X_OK)):
        parser.error(f"--neutron: {args.neutron} is no program")
    return args


def main(argv: Sequence[str]) -> int:
    args = _arguments(argv)
    try:
        with Lab() as lab:
            site = Site(lab, args.networks, args.new_networks)
            neutron = args.neutron and args.neutron.absolute()
            ours, theirs = compare(site, neutron, args.bindings, args.seconds)
    except LabError as error:
        print(error, file=sys.stderr)
        return 1
    print(f"{'':<32}{'Deuteron':>14}{'Neutron' if args.neutron else 'haproxy mode':>14}")
    for label, our, their in zip(_LABELS, ours, theirs, strict=True):
        print(f"{label:<32}{round(our, 1):>14g}{round(their, 1):>14g}")
    if not args.neutron:
        print("Neutron did not run (see --neutron). The other column is our own haproxy mode.")
    for target in (missed := misses(ours, theirs if args.neutron else None)):
        print(f"Missed: {target}", file=sys.stderr)
    return 1 if missed else 0
