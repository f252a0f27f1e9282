"""Keeps the host of each virtual port's owner equal to what SB shows.

Its NB row repeats what SQL says. So a stale write of ours changes that row, and is looked at again.
"""

import asyncio
from functools import partial
from typing import NoReturn

from deuteron.core import loops
from deuteron.core.ovsdb.replica import Change
from deuteron.core.resources.context import SYSTEM
from deuteron.core.worker_loops import WorkerParts
from deuteron.features.ids import PortId
from deuteron.features.ports import status
from deuteron.features.ports.ovn import PARENT_HOST, VIRTUAL_PORTS


class VirtualPortObserver:
    def __init__(self, worker: WorkerParts) -> None:
        self._runner = worker.runner
        self._clients = worker.north, worker.south
        self._virtual_ports = worker.nb.index(VIRTUAL_PORTS)
        self._sb = worker.sb
        self._to_check: set[str] = set()
        self._has_work = asyncio.Event()
        for client in self._clients:
            client.on_load.append(self._check_all)
            client.on_change.append(self._note)

    async def run(self) -> NoReturn:
        self._check_all()
        await loops.forever("Observing virtual ports", self._step)

    def _check_all(self) -> None:
        self._to_check = set(self._virtual_ports.keys())
        self._has_work.set()

    def _note(self, changes: list[Change]) -> None:
        named = {row.get("logical_port") or row.get("name", "") for c in changes for row in c.rows}
        if virtual := set(filter(self._virtual_ports.get, named)):
            self._to_check |= virtual
            self._has_work.set()

    async def _step(self) -> None:
        await self._has_work.wait()
        for client in self._clients:
            await client.connected.wait()
        self._has_work.clear()
        to_check, self._to_check, moved = self._to_check, set(), {}
        for port_id in to_check:
            for row in self._virtual_ports.get(port_id):
                host = (self._sb.host_with_port(port_id) or "") if row["type"] == "virtual" else ""
                if host != row["external_ids"].get(PARENT_HOST, ""):
                    moved[PortId(port_id)] = host
        try:
            if moved:
                await self._runner.write(SYSTEM, partial(status.record_owners, hosts=moved))
        except Exception:
            self._check_all()
            raise
