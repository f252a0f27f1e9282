"""Tells when the target of a live migration is ready for a port.

A chassis claims the port before it has the port's flows. So we then ping, and wait for its answer,
which comes after all that was asked of it before. Whoever takes over from us simply pings again.
"""

import asyncio
import contextlib
from functools import partial
from typing import NoReturn

from deuteron.model import loops
from deuteron.ovn.rows.row import GLOBAL
from deuteron.ovn.southbound import CHASSIS_PRIVATE, Southbound
from deuteron.ovsdb import operations as ops
from deuteron.ovsdb.client import Client
from deuteron.ovsdb.replica import Change
from deuteron.ovsdb.session import Disconnected
from deuteron.resources.machinery.cloud import Cloud
from deuteron.resources.machinery.context import SYSTEM
from deuteron.resources.ports import migration

# A migration that starts again at once may change nothing in SB.
_LOOK = 1.0


class MigrationObserver:
    def __init__(self, cloud: Cloud, north: Client, south: Client, sb: Southbound) -> None:
        self._cloud = cloud
        self._north = north
        self._sb = sb
        # By port and chassis: the ping whose answer we wait for.
        self._awaited: dict[tuple[str, str], int] = {}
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
        await loops.wait(self._has_work, _LOOK if self._sb.moving_ports.keys() else None)
        self._has_work.clear()
        moving = list(self._sb.moving_ports.keys())
        targets = await self._cloud.database.read(partial(migration.waiting, port_ids=moving))
        claims = {
            (port_id, chassis["name"])
            for port_id, target in targets.items()
            for chassis in self._sb.other_chassis(port_id)
            if target in (chassis["hostname"], chassis["name"])
        }
        self._awaited = {claim: ping for claim, ping in self._awaited.items() if claim in claims}
        if new := claims - self._awaited.keys():
            with contextlib.suppress(Disconnected):
                self._awaited |= dict.fromkeys(new, await self._ping())
        ready = {
            port_id: targets[port_id]
            for (port_id, chassis), ping in self._awaited.items()
            if any(row["nb_cfg"] >= ping for row in self._sb.private_by_name.get(chassis))
        }
        if ready:
            await self._cloud.write(SYSTEM, partial(migration.note_ready, targets=ready))
            self._awaited = {
                claim: ping for claim, ping in self._awaited.items() if claim[0] not in ready
            }

    async def _ping(self) -> int:
        await self._north.connected.wait()
        (uuid,) = rows = self._north.replica.tables[GLOBAL]
        await self._north.transact([ops.mutate(GLOBAL, uuid, ("nb_cfg", "+=", 1))])
        await self._north.catch_up()
        return int(rows[uuid]["nb_cfg"])
