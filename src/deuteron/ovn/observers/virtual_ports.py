"""Keeps the host of each virtual port's owner equal to what SB shows.

Its NB row repeats what SQL says. So a stale write of ours changes that row, and is looked at again.
"""

import asyncio
from functools import partial
from typing import NoReturn

from deuteron.model import loops
from deuteron.ovn.northbound import Northbound
from deuteron.ovn.rows.ports import PARENT_HOST
from deuteron.ovn.southbound import Southbound
from deuteron.ovsdb.client import Client
from deuteron.ovsdb.replica import Change
from deuteron.resources.machinery.cloud import Cloud
from deuteron.resources.machinery.context import SYSTEM
from deuteron.resources.ports import status


class VirtualPortObserver:
    def __init__(
        self, cloud: Cloud, clients: tuple[Client, Client], nb: Northbound, sb: Southbound
    ) -> None:
        self._cloud = cloud
        self._clients = clients
        self._nb = nb
        self._sb = sb
        self._suspects: set[str] = set()
        self._has_work = asyncio.Event()
        for client in clients:
            client.on_load.append(self._suspect_all)
            client.on_change.append(self._note)

    async def run(self) -> NoReturn:
        self._suspect_all()
        await loops.forever("Observing virtual ports", self._step)

    def _suspect_all(self) -> None:
        self._suspects = set(self._nb.virtual_ports.keys())
        self._has_work.set()

    def _note(self, changes: list[Change]) -> None:
        named = {row.get("logical_port") or row.get("name", "") for c in changes for row in c.rows}
        if virtual := set(filter(self._nb.virtual_ports.get, named)):
            self._suspects |= virtual
            self._has_work.set()

    async def _step(self) -> None:
        await self._has_work.wait()
        for client in self._clients:
            await client.connected.wait()
        self._has_work.clear()
        suspects, self._suspects, moved = self._suspects, set(), {}
        for port_id in suspects:
            for row in self._nb.virtual_ports.get(port_id):
                host = (self._sb.host_with_port(port_id) or "") if row["type"] == "virtual" else ""
                if host != row["external_ids"].get(PARENT_HOST, ""):
                    moved[port_id] = host
        try:
            if moved:
                await self._cloud.write(SYSTEM, partial(status.record_owners, hosts=moved))
        except Exception:
            self._suspect_all()
            raise
