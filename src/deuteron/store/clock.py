"""Keeps waits short after a wall clock has stepped back.

Leases and ages in SQL are shared by several hosts, so they can only be wall clock times. After a
step back they lie in the future, and whoever waits for one would wait the whole step out. They are
therefore moved to the present. A lease starts anew instead of ending, as its holder may be alive.
"""

import asyncio
import logging
from typing import NoReturn

import sqlalchemy as sa

from deuteron.model import loops
from deuteron.store import outbox
from deuteron.store import tables as t
from deuteron.store.database import Database
from deuteron.store.transaction import Tx

log = logging.getLogger(__name__)

# Hosts' clocks may differ by this much, and a transaction's own time may be this old.
TOLERANCE = 5.0

_LOOK = 1.0
# Each with how far ahead of the present it may rightly be.
_TIMES = {
    t.outbox.c.held_until: outbox.LEASE,
    t.outbox.c.created_at: 0.0,
    t.generations.c.pending_since: 0.0,
    t.nic_agents.c.heard_at: 0.0,
}
_LATEST = sa.select(*(sa.select(sa.func.max(column)).scalar_subquery() for column in _TIMES))


async def watch(database: Database) -> NoReturn:
    async def step() -> None:
        if (lead := await database.read(_longest_lead)) > TOLERANCE:
            await database.write(_move_to_the_present)
            log.info("Times in SQL were %.0f s ahead of this host's clock, and are set back", lead)
        await asyncio.sleep(_LOOK)

    await loops.forever("Watching the clock", step)


def _longest_lead(tx: Tx) -> float:
    found = zip(tx.all(_LATEST)[0], _TIMES.values(), strict=True)
    return max((at - ahead - tx.now for at, ahead in found if at is not None), default=0.0)


def _move_to_the_present(tx: Tx) -> None:
    for column, ahead in _TIMES.items():
        too_late = column > tx.now + ahead + TOLERANCE
        tx.run(column.table.update().where(too_late).values({column: tx.now + ahead}))
