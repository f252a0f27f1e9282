"""Counts traffic and keeps flows, for as long as a server comes to collect."""

import asyncio
import contextlib
import time
from pathlib import Path

from deuteron.agent import metrics
from deuteron.agent.local_host import LocalHost
from deuteron.agent.monitor import ofctl, readings
from deuteron.agent.monitor.datapaths import Datapaths
from deuteron.agent.monitor.flows import Flows
from deuteron.agent.monitor.ledger import Ledger
from deuteron.agent_protocol.monitor import Batch
from deuteron.core import loops
from deuteron.core.config.agent import AgentSettings

# A cloud that has not collected for so long has turned the counting off.
_SECONDS_WANTED = 24 * 3600
_PAUSE_BEFORE_LISTENING_AGAIN = 1.0


class Traffic:
    def __init__(self, settings: AgentSettings, host: LocalHost) -> None:
        self._host, self._interval = host, settings.monitor.sample_interval
        self._datapaths = Datapaths(host.south)
        self._ledger = Ledger(Path(settings.serving.state_path, "deuteron-traffic"))
        self.flows = Flows(host, self._datapaths)
        # Readings must be recorded in the order in which they were taken.
        self._sampling = asyncio.Lock()
        self._was_asked = asyncio.Event()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            group.create_task(loops.forever("Counting traffic", self._count))
            group.create_task(loops.forever("Listening to ACL logs", self._listen))

    async def collect(self, acknowledged: str) -> Batch:
        # What was counted before the switch went away is still worth having.
        with contextlib.suppress(ofctl.OfctlError):
            await self._sample()
        batch = self._ledger.next_batch(acknowledged)
        self._was_asked.set()
        return batch

    async def _until_wanted(self) -> None:
        if abs(time.time() - self._ledger.asked_at) > _SECONDS_WANTED:
            self._was_asked.clear()
            await self._was_asked.wait()

    async def _count(self) -> None:
        await self._until_wanted()
        await asyncio.sleep(self._interval)
        self.flows.forget_departed()
        await self._sample()

    async def _listen(self) -> None:
        await self._until_wanted()
        await self.flows.listen()
        await asyncio.sleep(_PAUSE_BEFORE_LISTENING_AGAIN)

    async def _sample(self) -> None:
        async with self._sampling:
            switch = self._host.switch
            found = [each async for each in readings.of_ports(switch)]
            found += [each async for each in readings.of_routers(switch, self._datapaths)]
            metrics.TRAFFIC.add(self._ledger.record(found))
