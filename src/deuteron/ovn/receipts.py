"""Records in SQL which generations have reached NB, many in one commit.

Losing a receipt is harmless: the key stays pending, and is found to be right.
"""

import asyncio
from functools import partial
from typing import NamedTuple, NoReturn

from deuteron.model import loops
from deuteron.model.keys import Key
from deuteron.ovn.diff import Target
from deuteron.store import pending
from deuteron.store.database import Database
from deuteron.store.transaction import Tx

_GATHERING = 0.05


class _Receipt(NamedTuple):
    generation: int
    is_gone: bool
    was_unguarded: bool


class Receipts:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._unrecorded: dict[Key, _Receipt] = {}
        self._has_work = asyncio.Event()

    def add(self, key: Key, target: Target, was_unguarded: bool) -> None:
        self._unrecorded[key] = _Receipt(target.generation, target.is_gone, was_unguarded)
        self._has_work.set()

    async def run(self) -> NoReturn:
        await loops.forever("Recording what reached NB", self._step)

    async def _step(self) -> None:
        await self._has_work.wait()
        await asyncio.sleep(_GATHERING)
        await self.flush()

    async def flush(self) -> None:
        if receipts := dict(self._unrecorded):
            await self._database.write(partial(_record, receipts=receipts))
        self._unrecorded = {k: r for k, r in self._unrecorded.items() if receipts.get(k) is not r}
        if not self._unrecorded:
            self._has_work.clear()


def _record(tx: Tx, receipts: dict[Key, _Receipt]) -> None:
    pending.confirm(
        tx, {key: (receipt.generation, receipt.is_gone) for key, receipt in receipts.items()}
    )
    # An unguarded write may have landed after another worker had written a later state, or found
    # nothing to remove, so a key that has moved on is looked at again.
    unguarded = [key for key, receipt in receipts.items() if receipt.was_unguarded]
    for key, generation in pending.read(tx, unguarded).items():
        if generation.wanted != receipts[key].generation:
            tx.marked.add(key)
