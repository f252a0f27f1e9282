"""Tells when the target of a live migration is ready for a port.

A chassis claims the port before it has the port's flows. So we then ping, and wait for its answer,
which comes after all that was asked of it before. Whoever takes over from us simply pings again.
"""

import asyncio
import contextlib
from functools import partial
from typing import NoReturn

from deuteron.core import loops
from deuteron.core.ovn.liveness import ping_now
from deuteron.core.ovn.southbound import CHASSIS_PRIVATE, Southbound
from deuteron.core.ovsdb.client import Client
from deuteron.core.ovsdb.replica import Change
from deuteron.core.ovsdb.session import Disconnected
from deuteron.core.resources.context import SYSTEM
from deuteron.core.runner import TransactionRunner
from deuteron.features.ids import PortId
from deuteron.features.ports import live_migration

# A migration that starts again at once may change nothing in SB.
_POLL_INTERVAL = 1.0


class MigrationObserver:
    def __init__(
        self, runner: TransactionRunner, north: Client, south: Client, sb: Southbound
    ) -> None:
        self._runner = runner
        self._north = north
        self._sb = sb
        # By port and chassis: the ping whose answer we wait for.
        self._awaited: dict[tuple[PortId, str], int] = {}
        self._has_work = asyncio.Event()
        south.on_load.append(self._has_work.set)
        south.on_change.append(self._note)

    async def run(self) -> NoReturn:
        self._awaited.clear()
        await loops.forever("Observing migrations", self._step)

    def _note(self, changes: list[Change]) -> None:
        for change in changes:
            is_answer = self._awaited and change.table == CHASSIS_PRIVATE
            if is_answer or (change.after and change.after.get("additional_chassis")):
                self._has_work.set()

    async def _step(self) -> None:
        await loops.wait(self._has_work, _POLL_INTERVAL if self._sb.moving_ports.keys() else None)
        self._has_work.clear()
        moving = [*map(PortId, self._sb.moving_ports.keys())]
        targets = await self._runner.database.read(partial(live_migration.waiting, port_ids=moving))
        claims = {
            (port_id, chassis["name"])
            for port_id, target in targets.items()
            for chassis in self._sb.other_chassis(port_id)
            if target in (chassis["hostname"], chassis["name"])
        }
        self._awaited = {claim: ping for claim, ping in self._awaited.items() if claim in claims}
        if new := claims - self._awaited.keys():
            with contextlib.suppress(Disconnected):
                self._awaited |= dict.fromkeys(new, await ping_now(self._north))
        ready = {
            port_id: targets[port_id]
            for (port_id, chassis), ping in self._awaited.items()
            if any(row["nb_cfg"] >= ping for row in self._sb.private_by_name.get(chassis))
        }
        if ready:
            await self._runner.write(SYSTEM, partial(live_migration.note_ready, targets=ready))
            self._awaited = {
                claim: ping for claim, ping in self._awaited.items() if claim[0] not in ready
            }
