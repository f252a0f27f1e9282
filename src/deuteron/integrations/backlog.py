"""Keeps the outbox from growing without end, where a message can be spared."""

import logging
from collections.abc import Callable, Collection
from functools import partial

from deuteron.core import housekeeping
from deuteron.core.db.database import Database
from deuteron.core.db.transaction import Tx
from deuteron.core.resources import notifications
from deuteron.features.sriov import devices

log = logging.getLogger(__name__)

# The other services keep state by what they hear, and so must hear all of it.
_ON_THE_BUS = (notifications.RECIPIENT, devices.RECIPIENT)
_MOST_FOR_THE_BUS = 100_000


async def trim(
    database: Database, recipients: Collection[str], most: int = _MOST_FOR_THE_BUS
) -> None:
    """`recipients`: those that the files ask for."""
    for recipient in _ON_THE_BUS:
        surplus = partial(housekeeping.drop_surplus_messages, recipient=recipient, most=most)
        if count := await _drop(database, surplus):
            log.error("Dropped the %d oldest messages for %s, as %d wait", count, recipient, most)
    if count := await _drop(
        database, partial(housekeeping.drop_unwanted_messages, recipients=recipients)
    ):
        log.warning("Dropped %d messages for services that have been switched off", count)


async def _drop(database: Database, some: Callable[[Tx], int]) -> int:
    total = 0
    while count := (await database.write(some)).result:
        total += count
    return total
