"""Keeps a namespace, with a listening socket, for each network that has a guest on this host."""

import asyncio
import logging
from dataclasses import dataclass
from functools import partial

from aiohttp import web

from deuteron.agent import namespaces
from deuteron.agent.bindings import CHASSIS_PRIVATE, Bindings, Instance, Wiring
from deuteron.agent.proxy import Proxy
from deuteron.agent.switch import Switch
from deuteron.config.agent import AgentSettings
from deuteron.model import loops, names
from deuteron.ovn.endpoints import SOUTHBOUND
from deuteron.ovsdb import operations as ops
from deuteron.ovsdb.client import Client, Endpoint

log = logging.getLogger(__name__)

_PAUSE_AFTER_FAILURE = 2.0


@dataclass
class _Served:
    wiring: Wiring
    listener: asyncio.Server
    http: web.Server


class MetadataAgent:
    def __init__(self, settings: AgentSettings, southbound: Endpoint) -> None:
        self._bindings = Bindings()
        self._south = Client(SOUTHBOUND, southbound, self._bindings.replica)
        self._switch = Switch(Endpoint(settings.switch.ovsdb_connection))
        self._proxy = Proxy(settings, self._callers)
        self._served: dict[str, _Served] = {}
        self._changed = asyncio.Event()
        # How long to wait for a change before looking anyway.
        self._patience: float | None = None
        for client in (self._south, self._switch.client):
            client.on_load.append(self._changed.set)
            client.on_change.append(lambda _changes: self._changed.set())

    async def run(self) -> None:
        try:
            async with asyncio.TaskGroup() as group:
                group.create_task(self._south.run())
                group.create_task(self._switch.client.run())
                await loops.forever("Wiring networks", self._step)
        finally:
            await self._proxy.close()

    def _callers(self, network_id: str, address: str) -> list[Instance]:
        return self._bindings.callers(self._switch.chassis_name, network_id, address)

    async def _step(self) -> None:
        await loops.wait(self._changed, self._patience)
        self._patience = None
        await self._south.connected.wait()
        await self._switch.client.connected.wait()
        self._changed.clear()
        wanted = self._bindings.wirings(self._switch.chassis_name)
        if wanted is None:
            return
        unwanted = {*namespaces.networks_present(), *self._served} - wanted.keys()
        jobs = {f"unwire network {id_}": partial(self._unwire, id_) for id_ in unwanted}
        jobs |= {f"wire network {id_}": partial(self._wire, w) for id_, w in wanted.items()}
        jobs["announce this host's bridge"] = partial(self._announce_bridge)
        for what, job in jobs.items():
            try:
                await job()
            except Exception as error:
                log.warning("Cannot %s, trying again soon: %r", what, error)
                self._patience = _PAUSE_AFTER_FAILURE

    async def _wire(self, wiring: Wiring) -> None:
        network_id = wiring.network_id
        served = self._served.get(network_id)
        if served is None or served.wiring != wiring:
            is_userspace = self._switch.is_userspace
            await asyncio.to_thread(namespaces.build, wiring, userspace_switch=is_userspace)
        if served is None:
            http = web.Server(partial(self._proxy.handle, network_id), access_log=None)
            socket = await asyncio.to_thread(namespaces.listen, network_id)
            listener = await asyncio.get_running_loop().create_server(http, sock=socket)
            served = self._served[network_id] = _Served(wiring, listener, http)
            log.info("Serving metadata on network %s", network_id)
        served.wiring = wiring
        await self._switch.plug(namespaces.outer_device(network_id), wiring.port_id)

    async def _unwire(self, network_id: str) -> None:
        # An open socket would keep the namespace alive.
        if served := self._served.pop(network_id, None):
            served.listener.close()
            await served.http.shutdown(0.1)
        await self._switch.unplug(namespaces.outer_device(network_id))
        await asyncio.to_thread(namespaces.remove, network_id)
        log.info("No guest is left on network %s", network_id)

    async def _announce_bridge(self) -> None:
        """The server passes it on to Nova in each binding."""
        bridge = self._switch.bridge_name
        for row in self._bindings.privates.get(self._switch.chassis_name):
            if row["external_ids"].get(names.BRIDGE_KEY) != bridge:
                edits = ops.map_edits("external_ids", {names.BRIDGE_KEY: bridge})
                await self._south.transact([ops.mutate(CHASSIS_PRIVATE, row["_uuid"], *edits)])
