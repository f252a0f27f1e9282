"""Runs an OVN worker inside an API worker, where its server has no process for one.

Under a WSGI server, one process on each machine does. A server without an OVN role does so only
while no other server has one, so that a cloud still works when an operator has left the role out.
"""

import asyncio
import contextlib
import logging
import math
import time
from collections.abc import Collection
from typing import NoReturn

from deuteron.core import loops
from deuteron.core.cluster import link, presence
from deuteron.core.cluster.roles import OVN_ROLES, Role
from deuteron.core.config.settings import ServerSettings
from deuteron.core.db.database import Database
from deuteron.core.db.transaction import Tx
from deuteron.core.errors import Unavailable
from deuteron.server.ovn_worker import OvnWorker

log = logging.getLogger(__name__)

_POLL_INTERVAL = 1.0
# A server that merely restarts is back before this.
_SECONDS_WITHOUT_ANY = 8.0


class EmbeddedOvnWorker:
    def __init__(
        self, settings: ServerSettings, roles: Collection[Role], database: Database
    ) -> None:
        self._settings, self._roles, self._database = settings, roles, database
        self._others_seen_at = -math.inf
        self._worker: OvnWorker | None = None

    async def run(self) -> NoReturn:
        await loops.forever("Running an OVN worker", self._step)

    async def sign_off(self) -> None:
        if self._worker:
            await self._worker.sign_off()

    async def _step(self) -> None:
        if await self._is_needed() and (listener := link.listen(link.shared_name(self._settings))):
            log.info("This process also is an OVN worker")
            self._worker = worker = OvnWorker(self._settings, self._roles, [listener])
            all_loops = (*worker.serving_loops(), *worker.background_loops())
            tasks = [asyncio.ensure_future(loop()) for loop in all_loops]
            try:
                while await self._is_needed():
                    for task in (
                        await asyncio.wait(
                            tasks, timeout=_POLL_INTERVAL, return_when=asyncio.FIRST_COMPLETED
                        )
                    )[0]:
                        task.result()
                log.info("Another server has an OVN worker now, so this one's ends")
                await worker.sign_off()
            finally:
                self._worker = None
                for task in tasks:
                    task.cancel()
            await asyncio.wait(tasks)
            await asyncio.to_thread(worker.writer.database.close)
        await asyncio.sleep(_POLL_INTERVAL)

    async def _is_needed(self) -> bool:
        if OVN_ROLES.intersection(self._roles):
            return True
        with contextlib.suppress(Unavailable):
            if await self._database.read(_has_others):
                self._others_seen_at = time.monotonic()
            return time.monotonic() - self._others_seen_at > _SECONDS_WITHOUT_ANY
        # Without SQL, nobody has sent heartbeats either.
        if self._worker is None:
            self._others_seen_at = time.monotonic()
        return self._worker is not None


def _has_others(tx: Tx) -> bool:
    """Workers of the first release have the role, but not the label."""
    return any(
        presence.STAND_IN not in node.roles
        and {presence.OVN_WORKER, Role.MAINTENANCE} & {*node.roles}
        for node in presence.living_nodes(tx)
    )
