"""Checks the keys whose NB rows have changed, or may have while this worker was not watching."""

import asyncio
from collections.abc import Collection
from functools import partial
from typing import NoReturn

from deuteron.core import loops
from deuteron.core.cluster.ring import Ring, Share
from deuteron.core.db import pending
from deuteron.core.db.database import Database
from deuteron.core.keys import Key
from deuteron.core.ovsdb.client import Client
from deuteron.core.ovsdb.replica import Change
from deuteron.core.reconcile import sync
from deuteron.core.reconcile.northbound import Northbound
from deuteron.core.reconcile.reconciler import Reconciler

_INTERVAL = 0.5


class Repairer:
    def __init__(
        self,
        database: Database,
        client: Client,
        nb: Northbound,
        reconciler: Reconciler,
        ring: Ring,
        *,
        heal_drift: bool,
    ) -> None:
        self._database = database
        self._client = client
        self._nb = nb
        self._reconciler = reconciler
        self._ring = ring
        self._heal_drift = heal_drift
        self._changed: set[Key] = set()
        # Anything may have happened to these while they were not ours, or we were away.
        self._unseen: list[Share] = []
        self._has_unseen = asyncio.Event()
        client.on_load.append(partial(self.check_share, ring.owns))
        client.on_change.append(self._note)
        ring.on_gain.append(self.check_share)

    async def run(self) -> NoReturn:
        await loops.forever("Repairing", self._step)

    def check_share(self, share: Share) -> None:
        self._unseen.append(share)
        self._has_unseen.set()

    def _note(self, changes: list[Change]) -> None:
        for change in changes:
            self._changed.update(k for k in self._nb.keys_touched(change) if self._ring.owns(k.id))

    async def _step(self) -> None:
        await loops.wait(self._has_unseen, _INTERVAL)
        await self._client.connected.wait()
        self._has_unseen.clear()
        if shares := list(self._unseen):
            keys = self._nb.keys()
            if self._heal_drift:
                keys.update(await sync.all_keys(self._database))
            await self._recheck([key for key in keys if any(share(key.id) for share in shares)])
            del self._unseen[: len(shares)]
        changed, self._changed = self._changed, set()
        try:
            await self._recheck(changed, first=True)
        except Exception:
            self._changed |= changed
            raise

    async def _recheck(self, keys: Collection[Key], *, first: bool = False) -> None:
        if keys and not self._heal_drift:
            # A row of an older generation is no drift. It is a write of ours that landed late.
            known = await self._database.read(partial(pending.read, keys=keys))
            keys = [key for key in known if 0 < (self._nb.generation(key) or 0) < known[key].wanted]
        self._reconciler.recheck(
            [key for phase in self._nb.safest_first(keys) for key in phase], first=first
        )
