"""Keeps waits short after a wall clock has stepped back.

Leases and ages in SQL are shared by several hosts, so they can only be wall clock times. After a
step back they lie in the future, and whoever waits for one would wait the whole step out. They are
therefore moved to the present. A lease starts anew instead of ending, as its holder may be alive.
"""

import asyncio
import logging
from dataclasses import dataclass
from typing import Any, NoReturn

import sqlalchemy as sa

from deuteron.core import loops, outbox
from deuteron.core.db.database import Database
from deuteron.core.db.tables import KeyGeneration, OutboxMessage
from deuteron.core.db.transaction import Tx
from deuteron.core.registry import Registry

log = logging.getLogger(__name__)

# Hosts' clocks may differ by this much, and a transaction's own time may be this old.
TOLERANCE = 5.0

_POLL_INTERVAL = 1.0


@dataclass(frozen=True)
class SharedTime:
    """A column with a wall clock time that somebody waits for, or measures an age from."""

    column: sa.Column[Any]
    # How far ahead of the present it may rightly be.
    lead: float = 0.0


_OF_THE_CORE = (
    SharedTime(OutboxMessage.held_until, outbox.LEASE),
    SharedTime(OutboxMessage.created_at),
    SharedTime(KeyGeneration.pending_since),
)


async def watch(database: Database, registry: Registry) -> NoReturn:
    times = (*_OF_THE_CORE, *registry.all(SharedTime))
    latest = sa.select(*(sa.select(sa.func.max(each.column)).scalar_subquery() for each in times))

    def longest_lead(tx: Tx) -> float:
        found = zip(tx.all(latest)[0], times, strict=True)
        return max((at - each.lead - tx.now for at, each in found if at is not None), default=0.0)

    def move_to_the_present(tx: Tx) -> None:
        for each in times:
            too_late = each.column > tx.now + each.lead + TOLERANCE
            update = each.column.table.update().where(too_late)
            tx.run(update.values({each.column: tx.now + each.lead}))

    async def step() -> None:
        if (lead := await database.read(longest_lead)) > TOLERANCE:
            await database.write(move_to_the_present)
            log.info("Times in SQL were %.0f s ahead of this host's clock, and are set back", lead)
        await asyncio.sleep(_POLL_INTERVAL)

    await loops.forever("Watching the clock", step)
