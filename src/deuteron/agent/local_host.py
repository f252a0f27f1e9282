"""What all of the agent's services follow: the host's switch, and its share of SB."""

import asyncio
import contextlib
import logging
from collections.abc import Callable, Collection
from functools import partial

from deuteron.agent import metrics
from deuteron.agent.bindings import PORT_BINDING, Bindings
from deuteron.agent.heartbeat import Heartbeat
from deuteron.agent.switch import Switch
from deuteron.core import loops
from deuteron.core.config.agent import AgentSettings
from deuteron.core.ovsdb.client import Endpoint
from deuteron.core.ovsdb.session import Disconnected

log = logging.getLogger(__name__)


class LocalHost:
    def __init__(self, settings: AgentSettings, southbound: Endpoint) -> None:
        self.bindings = Bindings(southbound)
        self.south = self.bindings.client
        self.switch = Switch(settings.switch)
        self.heartbeat = Heartbeat(self.south, settings.liveness.agent_down_time)
        # Until then, the absence of a port proves nothing.
        self.has_synced = asyncio.Event()
        # Those whose metadata ports are to be replicated.
        self.served_networks: Callable[[], Collection[str]] = tuple
        self._must_follow = asyncio.Event()
        self.on_change: list[Callable[[], None]] = [
            self._must_follow.set,
            self.heartbeat.changed.set,
        ]

        for client in (self.south, self.switch.client):
            client.on_load.append(self.note_change)
            client.on_change.append(lambda _changes: self.note_change())
        metrics.SOUTHBOUND.set_function(self.south.connected.is_set)
        metrics.BINDINGS.set_function(partial(len, self.south.replica.tables[PORT_BINDING]))

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            group.create_task(self.south.run())
            group.create_task(self.switch.client.run())
            group.create_task(loops.forever("Following SB", self._follow))
            await self.has_synced.wait()
            group.create_task(self.heartbeat.run())

    @property
    def is_current(self) -> bool:
        """Whether the replica of SB holds all of this host's ports right now."""
        return self.south.connected.is_set() and not self._must_follow.is_set()

    def note_change(self) -> None:
        for listener in self.on_change:
            listener()

    async def _follow(self) -> None:
        await self._must_follow.wait()
        await self.switch.client.connected.wait()
        await self.south.connected.wait()
        if not (name := self.switch.chassis_name):
            log.warning("Open vSwitch has no external_ids:system-id; waiting for it")
            self._must_follow.clear()
            return
        with contextlib.suppress(Disconnected):
            if await self.bindings.follow(name, self.served_networks()):
                self._must_follow.clear()
                if self.bindings.chassis:
                    self.has_synced.set()
