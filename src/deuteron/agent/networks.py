"""Brings each network's namespace to its wanted state, in a task of its own.

So a network that fails or hangs holds up no other.
"""

import asyncio
import logging
import socket
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from deuteron.agent import links, metrics, namespaces
from deuteron.agent.directory import Wiring
from deuteron.agent.processes import Leftovers
from deuteron.agent.switch import Switch
from deuteron.core import loops

log = logging.getLogger(__name__)

_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 5.0


class Frontend(Protocol):
    async def serve(self, network_id: str, sockets: Sequence[socket.socket]) -> None:
        """Accept on these instead of the network's earlier ones. With none, stop serving it."""


@dataclass
class _Network:
    id: str
    # None: it is to go.
    wanted: Wiring | None = None
    # The wiring that was applied, whether for a userspace switch, and to what.
    applied: tuple[Wiring, bool, links.Fingerprint] | None = None
    sockets: dict[links.Place, socket.socket] = field(default_factory=dict)
    task: asyncio.Task[None] | None = None
    failure: str = ""


class Networks:
    def __init__(self, switch: Switch, frontend: Frontend, backlog: int) -> None:
        self._switch = switch
        self._frontend = frontend
        self._backlog = backlog
        self._leftovers = Leftovers()
        self._networks = {id_: _Network(id_) for id_ in namespaces.METADATA.present()}
        # Device names hold only the start of an id. The first network to want one keeps it.
        self._device_owners: dict[str, str] = {}
        metrics.NETWORKS.set_function(lambda: sum(bool(n.sockets) for n in self._all()))
        metrics.FAILING.set_function(lambda: sum(bool(n.failure) for n in self._all()))

    def want(self, wirings: Mapping[str, Wiring]) -> None:
        """It runs for each change on the host, so it asks the kernel only about what changed."""
        for network_id in wirings.keys() - self._networks.keys():
            self._networks[network_id] = _Network(network_id)
        for network in self._all():
            former, wanted = network.wanted, wirings.get(network.id)
            network.wanted, device = wanted, links.outer_device(network.id)
            if wanted:
                self._device_owners.setdefault(device, network.id)
            if not (wanted and wanted == former and self._switch.carries(device, wanted.port_id)):
                self._tend(network)

    def glance(self) -> None:
        """Finds the namespaces and devices that someone has removed or replaced."""
        for network in self._all():
            # Only `want` removes one: until it has run, none is known to be wanted.
            if network.wanted:
                self._tend(network)

    async def audit(self) -> None:
        """Look inside every namespace, one by one, so that new networks need not wait."""
        for network in self._all():
            if network.applied and not network.task:
                network.applied = None
                if task := self._tend(network):
                    await asyncio.wait([task], timeout=_LONGEST_PAUSE)

    def _all(self) -> list[_Network]:
        return [*self._networks.values()]

    def _tend(self, network: _Network) -> asyncio.Task[None] | None:
        if not network.task and not self._is_right(network):
            network.task = asyncio.create_task(self._converge(network))
        return network.task

    def _is_right(self, network: _Network) -> bool:
        if (wiring := network.wanted) is None:
            return False
        state = wiring, self._switch.is_userspace, links.fingerprint(network.id)
        device = links.outer_device(network.id)
        return network.applied == state and self._switch.has(device, wiring.port_id)

    async def _converge(self, network: _Network) -> None:
        failures = 0
        while not self._is_right(network):
            try:
                if network.wanted:
                    await self._provision(network, network.wanted)
                else:
                    await self._unwire(network)
                    if not network.wanted:
                        del self._networks[network.id]
                        return
            except Exception as error:
                if network.failure != (failure := str(error) or repr(error)):
                    log.warning("Cannot set up network %s, trying again: %s", network.id, failure)
                network.applied, network.failure, failures = None, failure, failures + 1
                await asyncio.sleep(loops.backoff(failures, _FIRST_PAUSE, _LONGEST_PAUSE))
        network.task, network.failure = None, ""

    async def _provision(self, network: _Network, wiring: Wiring) -> None:
        started, is_userspace = time.monotonic(), self._switch.is_userspace
        device, is_new = links.outer_device(network.id), not network.sockets
        if (owner := self._device_owners.setdefault(device, network.id)) != network.id:
            raise LookupError(f"network {owner} has the device {device}")
        if not await asyncio.to_thread(links.is_connected, network.id):
            await self._switch.unplug(device)
        await asyncio.to_thread(links.connect, wiring)
        fingerprint = links.fingerprint(network.id)
        places = await asyncio.to_thread(links.configure, wiring, userspace_switch=is_userspace)
        if places != network.sockets.keys():
            await self._listen(network, places)
        await self._switch.plug(device, wiring.port_id)
        network.applied = wiring, is_userspace, fingerprint
        if is_new:
            metrics.WIRING_SECONDS.observe(time.monotonic() - started)
            log.info("Serving metadata on network %s", network.id)

    async def _listen(self, network: _Network, places: set[links.Place]) -> None:
        await asyncio.to_thread(self._leftovers.evict, namespaces.METADATA.inode(network.id))
        old, new = network.sockets, {}
        try:
            for place in places:
                new[place] = old.get(place) or await asyncio.to_thread(
                    links.listen, network.id, place, self._backlog
                )
            await self._frontend.serve(network.id, [*new.values()])
            network.sockets = new
        finally:
            # An open socket would keep its namespace alive.
            for unused in {*old.values(), *new.values()} - {*network.sockets.values()}:
                unused.close()

    async def _unwire(self, network: _Network) -> None:
        network.applied, device = None, links.outer_device(network.id)
        await self._listen(network, set())
        if self._device_owners.get(device, network.id) == network.id:
            await self._switch.unplug(device)
            await asyncio.to_thread(links.disconnect, network.id)
            self._device_owners.pop(device, None)
        await asyncio.to_thread(namespaces.METADATA.remove, network.id)
        log.info("Stopped serving metadata on network %s", network.id)
