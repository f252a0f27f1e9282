"""What is measured, in the order in which it runs. For each figure, less is better."""

import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from deuteron.lab.processes import LabError
from tools.bench import usage
from tools.bench.stage import send

PORTS = 2000

_CLIENTS, _BULK, _CLAIMED = 8, 100, 200


class Work(NamedTuple):
    title: str
    unit: str
    # How many times better than Neutron's the figure should be.
    target: float
    measure: Callable


def _median(action, times):
    def timed():
        started = time.perf_counter()
        action()
        return (time.perf_counter() - started) * 1000

    return statistics.median(timed() for _ in range(times))


def _create(stage):
    # Both workers get to know the token, and the project gets its default group.
    with ThreadPoolExecutor(_CLIENTS) as pool:
        stage.create()
        list(pool.map(stage.create, [stage.client() for _ in range(19)]))
    return _median(stage.create, 80)


def _create_and_bind(stage):
    """These are the ports that are claimed next."""
    return _median(lambda: stage.bind(stage.create()), _CLAIMED)


def _claim(stage):
    started = time.monotonic()
    return (stage.plug(stage.ports[-_CLAIMED:]) - started) * 1000


def create_together(stage):
    each, started = 25, time.perf_counter()

    def client(api):
        for _ in range(each):
            stage.create(api)

    with ThreadPoolExecutor(_CLIENTS) as pool:
        list(pool.map(client, [stage.client() for _ in range(_CLIENTS)]))
    return (time.perf_counter() - started) * 1000 / (each * _CLIENTS)


def _bulk(stage):
    median = _median(lambda: stage.create_in_bulk(_BULK), (PORTS - len(stage.ports)) // _BULK)
    stage.check_rows()
    return median


def _show(stage):
    ids = iter(stage.ports)
    return _median(lambda: send(stage.member, "GET", f"ports/{next(ids)}"), 200)


def _list(stage):
    if missing := set(stage.ports) - {port["id"] for port in send(stage.member, "GET", "ports")}:
        raise LabError(f"The list lacks {len(missing)} ports")
    # The client's own decoding is not the server's work.
    return _median(lambda: stage.member.request_bytes("GET", "ports"), 5)


def _restart(stage):
    def timed():
        stage.server.stop()
        started = time.perf_counter()
        stage.server.start()
        send(stage.client(), "GET", f"ports/{stage.ports[0]}")
        return (time.perf_counter() - started) * 1000

    return statistics.median(timed() for _ in range(3))


WORK = (
    Work("Create a port", "ms", 35, _create),
    Work("Create and bind", "ms", 35, _create_and_bind),
    Work(f"{_CLAIMED} ports claimed, until Nova has heard", "ms", 200, _claim),
    Work(f"Create with {_CLIENTS} clients, for each port", "ms", 50, create_together),
    Work(f"Bulk of {_BULK} ports", "ms", 200, _bulk),
    Work("Show a port", "ms", 20, _show),
    Work(f"List {PORTS:,} ports", "ms", 40, _list),
    Work("Memory of all processes", "MiB", 5, lambda stage: usage.mebibytes(stage.processes())),
    Work("Restart until the API answers", "ms", 8, _restart),
)
