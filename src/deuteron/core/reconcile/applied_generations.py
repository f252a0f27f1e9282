"""Records in SQL which generations have reached NB, many in one commit.

Losing such a record is harmless: the key stays pending, and is found to be right.
"""

import asyncio
from functools import partial
from typing import NamedTuple, NoReturn

from deuteron.core import loops
from deuteron.core.db import pending
from deuteron.core.db.database import Database
from deuteron.core.db.transaction import Tx
from deuteron.core.keys import Key
from deuteron.core.reconcile.diff import Target

_BATCHING_DELAY = 0.05


class _Applied(NamedTuple):
    generation: int
    is_gone: bool
    was_unguarded: bool


class AppliedGenerations:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._unrecorded: dict[Key, _Applied] = {}
        self._has_work = asyncio.Event()
        # A request on another machine is watching SQL, so the next commit is not delayed.
        self.is_awaited = asyncio.Event()

    def add(self, key: Key, target: Target, was_unguarded: bool) -> None:
        self._unrecorded[key] = _Applied(target.generation, target.is_gone, was_unguarded)
        self._has_work.set()

    async def run(self) -> NoReturn:
        await loops.forever("Recording what reached NB", self._step)

    async def _step(self) -> None:
        await self._has_work.wait()
        await loops.wait(self.is_awaited, _BATCHING_DELAY)
        self.is_awaited.clear()
        await self.flush()

    async def flush(self) -> None:
        if applied := dict(self._unrecorded):
            await self._database.write(partial(_record, applied=applied))
        self._unrecorded = {k: r for k, r in self._unrecorded.items() if applied.get(k) is not r}
        if not self._unrecorded:
            self._has_work.clear()


def _record(tx: Tx, applied: dict[Key, _Applied]) -> None:
    pending.confirm(tx, {key: (entry.generation, entry.is_gone) for key, entry in applied.items()})
    # An unguarded write may have landed after another worker had written a later state, or found
    # nothing to remove, so a key that has moved on is looked at again.
    unguarded = [key for key, entry in applied.items() if entry.was_unguarded]
    for key, generation in pending.read(tx, unguarded).items():
        if generation.wanted != applied[key].generation:
            tx.marked.add(key)
