"""Keeps SQL's gateway hosts equal to SB's, and so every router on chassis that can carry it."""

import asyncio
import time
from functools import partial
from typing import NoReturn

from deuteron.core import loops
from deuteron.core.errors import Unavailable
from deuteron.core.hosts import HostView
from deuteron.core.ovn.southbound import CHASSIS, CHASSIS_PRIVATE
from deuteron.core.ovsdb.client import Client
from deuteron.core.ovsdb.replica import Change
from deuteron.core.resources.context import SYSTEM
from deuteron.core.runner import TransactionRunner
from deuteron.features.routers import placement
from deuteron.features.routers.options import RouterOptions

# Another worker may have written what it saw before we did, and then died.
_POLL_INTERVAL = 30.0


class GatewayObserver:
    def __init__(self, runner: TransactionRunner, south: Client) -> None:
        self._runner = runner
        self._south = south
        self._has_work = asyncio.Event()
        self._missing_since: dict[str, float] = {}
        south.on_load.append(self._note_reload)
        south.on_change.append(self._note)

    async def run(self) -> NoReturn:
        self._missing_since.clear()
        await loops.forever("Scheduling gateways", self._step)

    def _note_reload(self) -> None:
        self._missing_since.clear()
        self._has_work.set()

    def _note(self, changes: list[Change]) -> None:
        for change in changes:
            comes_or_goes = change.table == CHASSIS_PRIVATE and len(change.rows) == 1
            if change.table == CHASSIS or comes_or_goes:
                self._has_work.set()

    async def _step(self) -> None:
        await self._south.connected.wait()
        self._has_work.clear()
        stored = {host.chassis: host for host in await self._runner.database.read(placement.hosts)}
        try:
            view = await self._runner.hosts.confirmed_view()
        except Unavailable:
            return
        shown = {host.chassis: host for host in placement.hosts_in(view)}
        present = [host for chassis, host in shown.items() if stored.get(chassis) != host]
        gone, pause = self._gone(view, stored.keys() - shown.keys())
        if present or gone:
            follow = partial(placement.follow_hosts, present=present, gone=gone)
            await self._runner.write(SYSTEM, follow)
        else:
            await loops.wait(self._has_work, pause)

    def _gone(self, view: HostView, absent: set[str]) -> tuple[set[str], float]:
        """A rebuilt SB is empty, and then fills. So only a chassis that stays away is gone."""
        now, grace = time.monotonic(), self._runner.settings.options(RouterOptions).chassis_grace
        missing = absent - view.by_chassis.keys()
        # With no chassis at all, nothing could take over.
        self._missing_since = {
            c: self._missing_since.get(c, now) for c in missing if view.by_chassis
        }
        left = {chassis: since + grace - now for chassis, since in self._missing_since.items()}
        gone = (absent - missing) | {chassis for chassis, seconds in left.items() if seconds <= 0}
        return gone, min([_POLL_INTERVAL, *left.values()])
