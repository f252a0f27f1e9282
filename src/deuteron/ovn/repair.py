"""Finds the work that no request is waiting for: abandoned keys, and rows that have drifted."""

import asyncio
from collections.abc import Collection
from functools import partial
from typing import NoReturn

from deuteron.model import loops
from deuteron.model.keys import Key
from deuteron.ovn.northbound import Northbound
from deuteron.ovn.reconciler import Reconciler
from deuteron.ovsdb.client import Client
from deuteron.ovsdb.replica import Change
from deuteron.store import pending
from deuteron.store.database import Database

_INTERVAL = 0.5
_SWEEP = 2000


class Repairer:
    def __init__(
        self,
        database: Database,
        client: Client,
        nb: Northbound,
        reconciler: Reconciler,
        *,
        heal_drift: bool,
    ) -> None:
        self._database = database
        self._client = client
        self._nb = nb
        self._reconciler = reconciler
        self._heal_drift = heal_drift
        self._changed: set[Key] = set()
        self._reloaded = asyncio.Event()
        client.on_load.append(self._reloaded.set)
        client.on_change.append(self._note)

    async def run(self) -> NoReturn:
        await loops.forever("Repairing", self._step)

    def _note(self, changes: list[Change]) -> None:
        for change in changes:
            self._changed.update(self._nb.keys_touched(change))

    async def _step(self) -> None:
        if await loops.wait(self._reloaded, _INTERVAL):
            self._reloaded.clear()
            try:
                await self._look_at_everything()
            except Exception:
                self._reloaded.set()
                raise
        changed, self._changed = self._changed, set()
        try:
            self._reconciler.recheck(await self._worth_a_look(changed), first=True)
        except Exception:
            self._changed |= changed
            raise
        if self._client.connected.is_set():
            abandoned = partial(
                pending.pending_keys, older_than=pending.ABANDONED_AFTER, most=_SWEEP
            )
            self._reconciler.recheck(await self._database.read(abandoned), first=True)

    async def _look_at_everything(self) -> None:
        """Anything may have happened while we were away."""
        self._reconciler.recheck(await self._database.read(pending.pending_keys))
        if self._heal_drift:
            self._reconciler.recheck(await self._database.read(pending.all_keys))
        self._reconciler.recheck(await self._worth_a_look(self._nb.keys()))

    async def _worth_a_look(self, keys: Collection[Key]) -> Collection[Key]:
        if self._heal_drift or not keys:
            return keys
        # A row of an older generation is no drift. It is a write of ours that landed late.
        known = await self._database.read(partial(pending.read, keys=keys))
        return [
            key
            for key, (wanted, _) in known.items()
            if 0 < (self._nb.generation(key) or 0) < wanted
        ]
