"""Keeps the outbox from growing without end, where a message can be spared."""

import logging
from collections.abc import Callable, Collection
from functools import partial

from deuteron.resources.machinery import notifications
from deuteron.resources.ports import peer_events
from deuteron.store import housekeeping
from deuteron.store.database import Database
from deuteron.store.transaction import Tx

log = logging.getLogger(__name__)

# The other peers keep state by what they hear, and so must hear all of it.
_ON_THE_BUS = (notifications.PEER, peer_events.AGENTS)
_MOST_FOR_THE_BUS = 100_000


async def trim(database: Database, peers: Collection[str], most: int = _MOST_FOR_THE_BUS) -> None:
    """`peers`: those that the files ask for."""
    for peer in _ON_THE_BUS:
        surplus = partial(housekeeping.drop_surplus_messages, peer=peer, most=most)
        if count := await _drop(database, surplus):
            log.error("Dropped the %d oldest messages for %s, as %d wait", count, peer, most)
    if count := await _drop(database, partial(housekeeping.drop_unwanted_messages, peers=peers)):
        log.warning("Dropped %d messages for services that have been switched off", count)


async def _drop(database: Database, some: Callable[[Tx], int]) -> int:
    total = 0
    while count := (await database.write(some)).result:
        total += count
    return total
