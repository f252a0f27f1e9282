"""Times the way back from single faults, with default settings."""

import signal
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from deuteron.lab.client import Json
from deuteron.lab.processes import wait_for
from harness import fleet
from harness import northbound as nb
from harness.project import Project
from tools.chaos.stage import Stage

PORTS = 500

_BULK = 50
_OUTAGE = 5.0
_DROP_GROUP = "neutron_pg_drop"


class Recovery(NamedTuple):
    name: str
    seconds: float
    limit: float


class Recoveries:
    def __init__(self, stage: Stage) -> None:
        self._stage, self._lab, self._host = stage, stage.lab, stage.hosts[0]
        self._api = Project(stage.lab)
        self._network = self._api.network("10.0.0.0/16")
        self._ports = self._new_ports(PORTS)

    def __iter__(self) -> Iterator[Recovery]:
        for name, limit, fault in (
            ("Nova answers 503 for 5 s", 5, self._break_nova),
            ("A port is taken out of neutron_pg_drop", 5, self._open_a_port),
            ("NB is restored from a backup", 5, self._restore_nb),
            ("NB's leader is killed", 5, self._kill_the_leader),
            ("A server is killed", 10, lambda: self._lose_a_server(signal.SIGKILL)),
            ("A server is frozen", 10, lambda: self._lose_a_server(signal.SIGSTOP)),
        ):
            nb.assert_in_sync(self._lab)
            started, has_recovered = fault()
            wait_for(name, has_recovered, timeout=120)
            yield Recovery(name, time.monotonic() - started, limit)
            self._mend()

    def _mend(self) -> None:
        self._lab.central.nb.start()
        last = self._stage.servers[-1]
        last.signal(signal.SIGCONT)
        if last.process.poll() is not None:
            last.start()
        fleet.wait_for_ring(self._lab, *self._stage.servers)

    def _new_ports(self, count: int) -> list[Json]:
        bulk = {"ports": [{"network_id": self._network["id"]}] * _BULK}
        return [
            port for _ in range(count // _BULK) for port in self._api.call("POST", "ports", bulk)
        ]

    def _bound(self) -> list[Json]:
        return [self._api.bound_port(self._network, self._host.host) for _ in range(30)]

    def _plug(self, ports: list[Json]) -> Callable[[], bool]:
        self._host.claim(*(port["id"] for port in ports))
        return lambda: all("network-vif-plugged" in self._lab.nova.heard(p["id"]) for p in ports)

    def _break_nova(self) -> tuple[float, Callable[[], bool]]:
        ports = self._bound()
        self._lab.nova.outage = 503
        are_announced = self._plug(ports)
        time.sleep(_OUTAGE)
        self._lab.nova.outage = None
        return time.monotonic(), are_announced

    def _open_a_port(self) -> tuple[float, Callable[[], bool]]:
        port_id, started = self._ports[0]["id"], time.monotonic()
        self._lab.central.nbctl("remove", "Port_Group", _DROP_GROUP, "ports", port_id)
        return started, lambda: port_id in nb.members(self._lab, _DROP_GROUP)

    def _restore_nb(self) -> tuple[float, Callable[[], bool]]:
        """The backup lacks 100 ports, and has 50 that are gone."""
        lab = self._lab
        backup = nb.backup(lab)
        for _ in range(50):
            self._api.delete(f"ports/{self._ports.pop()['id']}")
        self._ports += self._new_ports(100)
        nb.assert_in_sync(lab)

        def state() -> tuple[list[str], int]:
            names = lab.central.nbctl("--bare", "--columns=name", "list", "Logical_Switch_Port")
            return sorted(names.split()), len(nb.members(lab, _DROP_GROUP))

        before = state()
        nb.restore(lab, backup)
        return time.monotonic(), lambda: state() == before

    def _kill_the_leader(self) -> tuple[float, Callable[[], bool]]:
        ports = self._bound()
        self._lab.central.nb.leader().kill()
        return time.monotonic(), self._plug(ports)

    def _lose_a_server(self, number: int) -> tuple[float, Callable[[], bool]]:
        ports, server = self._bound(), self._stage.servers[-1]
        server.kill() if number == signal.SIGKILL else server.signal(number)
        return time.monotonic(), self._plug(ports)
