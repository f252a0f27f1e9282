"""Keeps SQL's chassis and their bridges equal to SB's."""

import asyncio
import logging
import time
from typing import NoReturn

from deuteron.agent_protocol.ovn_bgp import BRIDGES_KEY
from deuteron.core import loops
from deuteron.core.ovn.capabilities import Capability
from deuteron.core.ovn.southbound import CHASSIS, CHASSIS_PRIVATE
from deuteron.core.ovsdb.client import Client
from deuteron.core.ovsdb.replica import Change
from deuteron.core.resources.context import SYSTEM
from deuteron.core.worker_loops import WorkerParts
from deuteron.features.ovn_bgp import topology
from deuteron.features.ovn_bgp.ovn import DYNAMIC_ROUTING
from deuteron.features.routers.options import RouterOptions

log = logging.getLogger(__name__)

# Another worker may have written what it saw before we did, and then died.
_POLL_INTERVAL = 30.0


def warn_if_too_old(north: Client, capability: Capability) -> None:
    """Whenever NB is reached anew."""

    def check() -> None:
        if not capability.is_in(north.replica.schema):
            log.warning(
                "This cloud's OVN is too old for %s, which needs 26.03. It is not advertised, and "
                "writes no rows",
                capability.name,
            )

    north.on_load.append(check)


class TopologyObserver:
    def __init__(self, worker: WorkerParts) -> None:
        self._runner, self._north, self._south = worker.runner, worker.north, worker.south
        self._has_work = asyncio.Event()
        self._missing_since: dict[str, float] = {}
        # This runs on every worker, so each server says what its OVN lacks.
        warn_if_too_old(self._north, DYNAMIC_ROUTING)
        self._north.on_load.append(self._has_work.set)
        self._south.on_load.append(self._note_reload)
        self._south.on_change.append(self._note)

    async def run(self) -> NoReturn:
        self._missing_since.clear()
        await loops.forever("Following the chassis for ovn-bgp", self._step)

    def _note_reload(self) -> None:
        self._missing_since.clear()
        self._has_work.set()

    def _note(self, changes: list[Change]) -> None:
        for change in (each for each in changes if each.table in (CHASSIS, CHASSIS_PRIVATE)):
            notes = {row.get("external_ids", {}).get(BRIDGES_KEY) for row in change.rows}
            if len(change.rows) == 1 or len(notes) > 1:
                self._has_work.set()

    async def _step(self) -> None:
        await self._north.connected.wait()
        await self._south.connected.wait()
        self._has_work.clear()
        stored = await self._runner.database.read(topology.stored)
        wanted: dict[str, list[str]] = {}
        pause = _POLL_INTERVAL
        if DYNAMIC_ROUTING.is_in(self._north.replica.schema):
            view = await self._runner.hosts.confirmed_view()
            wanted = topology.shown(view, stored)
            # A rebuilt SB is empty, and then fills. So only a chassis that stays away is gone.
            missing = stored.keys() - wanted.keys()
            left = self._seconds_left(missing if view.by_chassis else set())
            kept = (chassis for chassis in missing if left.get(chassis, pause) > 0)
            wanted |= {chassis: stored[chassis] for chassis in kept}
            pause = min([pause, *left.values()])
        if wanted.keys() != stored.keys() or topology.links(wanted) != topology.links(stored):
            await self._runner.write(SYSTEM, lambda ctx: topology.store(ctx.tx, wanted))
        else:
            await loops.wait(self._has_work, pause)

    def _seconds_left(self, missing: set[str]) -> dict[str, float]:
        now, grace = time.monotonic(), self._runner.settings.options(RouterOptions).chassis_grace
        self._missing_since = {each: self._missing_since.get(each, now) for each in missing}
        return {chassis: since + grace - now for chassis, since in self._missing_since.items()}
