"""Finds pending keys that no request has brought to this worker.

Their API worker has died, or has no OVN worker on its machine.
"""

import asyncio
import time
from functools import partial
from typing import NoReturn

from deuteron.core import loops
from deuteron.core.cluster.ring import Ring
from deuteron.core.db import pending
from deuteron.core.db.database import Database
from deuteron.core.db.transaction import Tx
from deuteron.core.keys import Key
from deuteron.core.reconcile.reconciler import Reconciler

_INTERVAL = 0.5
_INTERVAL_WHILE_REQUESTS_WAIT = 0.015
# Keys that are older when they are committed, or that fail, are left to the pages.
_RECENT = 10.0
_PAGE = 2000


class Sweeper:
    def __init__(self, database: Database, reconciler: Reconciler, ring: Ring) -> None:
        self._database = database
        self._reconciler = reconciler
        self._ring = ring
        # The keys of one transaction have the same time, which therefore stands for it.
        self._seen: set[float] = set()
        self._cursor = pending.FIRST_PAGE
        self._next_page_at = 0.0

    async def run(self) -> NoReturn:
        await loops.forever("Sweeping pending keys", self._step)

    async def _step(self) -> None:
        self._seen, transactions = await self._database.read(self._new_transactions)
        for since, keys in transactions.items():
            if ours := [key for key in keys if self._ring.owns(key.id)]:
                self._reconciler.take_over(ours, since)
        if time.monotonic() > self._next_page_at:
            await self._next_page()
        is_awaited = self._ring.has_api_without_ovn_worker
        await asyncio.sleep(_INTERVAL_WHILE_REQUESTS_WAIT if is_awaited else _INTERVAL)

    def _new_transactions(self, tx: Tx) -> tuple[set[float], dict[float, list[Key]]]:
        times = pending.times_of_abandoned(tx, _RECENT)
        return times, pending.keys_pending_since(tx, times - self._seen)

    async def _next_page(self) -> None:
        """The pages go round all pending keys, so those that are stuck hide no others."""
        self._next_page_at = time.monotonic() + 2 * _INTERVAL
        read = partial(pending.page_of_abandoned, after=self._cursor, most=_PAGE)
        keys, self._cursor = await self._database.read(read)
        ours = (key for key in keys if self._ring.owns(key.id))
        self._reconciler.recheck([k for k in ours if k not in self._reconciler.queue], first=True)
