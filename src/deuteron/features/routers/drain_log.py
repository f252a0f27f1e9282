"""Puts drains into the server's log. The command that makes them has none."""

import asyncio
import logging
from typing import NoReturn

from deuteron.core import loops
from deuteron.core.db.database import Database
from deuteron.features.routers.tables import DrainedHost

log = logging.getLogger(__name__)

_INTERVAL = 2.0


async def run(database: Database) -> NoReturn:
    known: set[str] = set()

    async def step() -> None:
        nonlocal known
        drained = {row.host for row in await database.read(lambda tx: tx.rows(DrainedHost))}
        for host in sorted(drained ^ known):
            log.info("Host %s is %s", host, "drained" if host in drained else "in service again")
        known = drained
        await asyncio.sleep(_INTERVAL)

    await loops.forever("Logging drains", step)
