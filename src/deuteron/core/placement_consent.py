"""Lets a transaction depend on Placement's consent, without calling Placement from inside it.

Rules note their changes on the context. A transaction commits only if just those have been granted;
otherwise it is rolled back, they are asked for, and it runs again.

Before Placement is asked, the changes go into the outbox under a lease, and the transaction removes
them. If the worker dies in between, the lease ends, and `placement/recovery.py` gets them.
"""

import asyncio
import contextlib
import uuid
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import TypeVar

from deuteron.core import outbox
from deuteron.core.db.database import Database
from deuteron.core.db.transaction import Tx
from deuteron.core.errors import Conflict, Unavailable
from deuteron.core.fair_queue import PoolUser
from deuteron.core.placement import AllocationChange, Allocations
from deuteron.core.resources.context import Context

T = TypeVar("T")
R = TypeVar("R")

RECIPIENT = "placement"

_ATTEMPTS = 5


class _NotGranted(Exception):
    pass


class _Consent:
    """For one list of changes."""

    def __init__(
        self,
        allocations: Allocations,
        database: Database,
        user: PoolUser,
        changes: Sequence[AllocationChange],
    ):
        self._user = user
        self._allocations = allocations
        self._database = database
        self._holder = str(uuid.uuid4())
        self._granted: list[AllocationChange] = []
        # Placement has been asked for a change, and may or may not have made it.
        self._is_in_doubt = False
        self.changes = [*changes]

    async def ask(self) -> None:
        await self._database.write(partial(self._post, holder=self._holder), self._user)
        for change in self.changes:
            try:
                await self._allocations.apply(change, self._user)
            except Unavailable:
                self._is_in_doubt = True
                raise
            self._granted.append(change)

    async def keep_lease(self) -> None:
        while True:
            await asyncio.sleep(outbox.LEASE / 3)
            with contextlib.suppress(Unavailable):
                await self._database.write(self._renew)

    def use(self, tx: Tx) -> None:
        if outbox.remove_held(tx, self._holder) != len(self.changes):
            raise Unavailable("ServiceUnavailable", "Placement's consent has expired. Try again.")

    async def give_back(self) -> None:
        """Whatever cannot be done for certain is left to the recovery."""
        with contextlib.suppress(Unavailable):
            # Without the lease, the transaction has committed after all, or a recovery has begun.
            if (await self._database.write(self._renew)).result != len(self.changes):
                await self._database.write(self._post)
                return
            reverted = [
                await self._allocations.revert(change, self._user) for change in self._granted[::-1]
            ]
            if all(reverted) and not self._is_in_doubt:
                await self._database.write(partial(outbox.remove_held, holder=self._holder))
            else:
                await self._database.write(partial(outbox.give_back, holder=self._holder, pause=0))

    def _post(self, tx: Tx, holder: str | None = None) -> None:
        for change in self.changes:
            outbox.post(tx, RECIPIENT, change.server_id, change._asdict(), holder)

    def _renew(self, tx: Tx) -> int:
        return outbox.renew(tx, self._holder, outbox.LEASE)


async def with_consent(
    allocations: Allocations,
    database: Database,
    user: PoolUser,
    run: Callable[[Callable[[Context], T]], Awaitable[R]],
    work: Callable[[Context], T],
) -> R:
    def checked(consent: _Consent | None, ctx: Context) -> T:
        result = work(ctx)
        if ctx.allocation_changes != (consent.changes if consent else []):
            raise _NotGranted(*ctx.allocation_changes)
        if consent:
            consent.use(ctx.tx)
        return result

    async def attempt(changes: Sequence[AllocationChange]) -> R:
        if not changes:
            return await run(partial(checked, None))
        consent = _Consent(allocations, database, user, changes)
        renewing = asyncio.create_task(consent.keep_lease())
        try:
            await consent.ask()
            return await run(partial(checked, consent))
        except Exception:
            await consent.give_back()
            raise
        finally:
            renewing.cancel()

    needed: Sequence[AllocationChange] = ()
    for _ in range(_ATTEMPTS):
        try:
            return await attempt(needed)
        except _NotGranted as refusal:
            needed = refusal.args
    raise Conflict("Conflict", "Other requests keep changing the same guarantees. Try again.")
