"""Fetches each host's counts in turn. The workers share the hosts."""

import asyncio
import logging
import time
from functools import partial
from typing import NoReturn

from deuteron.agent_protocol.monitor import Batch, CollectTraffic
from deuteron.core import loops
from deuteron.core.hosts import Host
from deuteron.core.resources.context import SYSTEM
from deuteron.core.worker_loops import WorkerParts
from deuteron.features.agents import monitors
from deuteron.features.traffic import totals
from deuteron.features.traffic.options import CollectorOptions, CountingOptions

log = logging.getLogger(__name__)

_TICK = 0.5
_MOST_AT_ONCE = 64


class Collector:
    def __init__(self, worker: WorkerParts) -> None:
        self._runner, self._ring = worker.runner, worker.ring
        self._interval = worker.runner.settings.options(CollectorOptions).traffic_report_interval
        # By chassis.
        self._due: dict[str, float] = {}
        self._running: set[str] = set()
        # Requests need the database's threads more.
        self._storing = asyncio.Lock()

    async def run(self) -> NoReturn:
        if not self._runner.settings.options(CountingOptions).count_traffic:
            await asyncio.Event().wait()
        async with asyncio.TaskGroup() as group:
            await loops.forever("Collecting traffic counts", partial(self._step, group))

    async def _step(self, group: asyncio.TaskGroup) -> None:
        view, now = self._runner.hosts.view(), time.monotonic()
        due = (
            host
            for host in view.all()
            if self._due.get(host.chassis, 0.0) <= now
            and host.chassis not in self._running
            and self._ring.owns(f"traffic:{host.chassis}")
            and monitors.runs_on(host, view)
        )
        waiting = sorted(due, key=lambda host: self._due.get(host.chassis, 0.0))
        for host in waiting[: _MOST_AT_ONCE - len(self._running)]:
            self._running.add(host.chassis)
            self._due[host.chassis] = now + self._interval
            group.create_task(self._collect(host))
        await asyncio.sleep(_TICK)

    async def _collect(self, host: Host) -> None:
        """A host keeps whatever is not stored, so a failure only delays it."""
        runner = self._runner
        try:
            last = await runner.read(SYSTEM, partial(totals.acknowledged, host=host))
            batch = await monitors.ask(runner.hosts, host, CollectTraffic(last), Batch)
            async with self._storing:
                await runner.write(
                    SYSTEM, partial(totals.store, host=host, batch=batch, after=last)
                )
            if batch.has_more:
                self._due[host.chassis] = time.monotonic()
        except Exception as error:
            log.info("The traffic counts of %s have to wait: %s", host.name, error)
        finally:
            self._running.discard(host.chassis)
