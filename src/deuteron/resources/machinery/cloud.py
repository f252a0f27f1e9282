"""Runs rules as transactions, and sees that OVN and the outbox hear of what they committed."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Generic, TypeVar

from deuteron.config.settings import ServerSettings
from deuteron.model.errors import Conflict
from deuteron.model.hosts import Hosts, HostView, NeedsConfirmedHosts
from deuteron.model.placement import Allocations
from deuteron.model.wake import Wake
from deuteron.resources.machinery.allocating import with_consent
from deuteron.resources.machinery.context import SYSTEM, Caller, Context
from deuteron.store import pending
from deuteron.store.database import Committed, Database

T = TypeVar("T")

QUIET_AFTER = 1.0


@dataclass(frozen=True)
class Written(Generic[T]):
    result: T
    # False: SQL has it, and OVN will follow when it can.
    is_in_ovn: bool


class Writes:
    """Counts the writes under way, so that long reads can give way to them."""

    def __init__(self) -> None:
        self._count = 0
        self._last_ended = -math.inf
        self.is_idle = asyncio.Event()
        self.is_idle.set()

    def are_long_over(self) -> bool:
        return not self._count and time.monotonic() - self._last_ended > QUIET_AFTER

    def __enter__(self) -> None:
        self._count += 1
        self.is_idle.clear()

    def __exit__(self, *_: object) -> None:
        self._count -= 1
        self._last_ended = time.monotonic()
        if not self._count:
            self.is_idle.set()


@dataclass(frozen=True)
class Cloud:
    database: Database
    settings: ServerSettings
    hosts: Hosts
    wake: Wake
    allocations: Allocations | None = None
    writes: Writes = field(default_factory=Writes)

    async def read(self, caller: Caller, work: Callable[[Context], T]) -> T:
        result: T = await self._with_hosts(self.database.read, caller, work)
        return result

    async def write(self, caller: Caller, work: Callable[[Context], T]) -> Written[T]:
        return await self.land(self.commit(caller, work))

    async def land(self, committing: Awaitable[Committed[T]]) -> Written[T]:
        """Wait for a commit, and then for its rows in OVN."""
        with self.writes:
            committed = await committing
            is_in_ovn = not committed.marked or await self.wake.reconcile(committed.marked)
        return Written(committed.result, is_in_ovn)

    async def commit(self, caller: Caller, work: Callable[[Context], T]) -> Committed[T]:
        """Like `write`, but the marked keys are the caller's to see to."""
        if caller is not SYSTEM and await self.wake.may_meet_frozen_keys():
            work = partial(_unless_frozen, work)
        run = partial(self._with_hosts, self.database.write, caller)
        committed: Committed[T] = await (
            with_consent(self.allocations, self.database, run, work)
            if self.allocations
            else run(work)
        )
        for peer in committed.posted_to:
            self.wake.deliver(peer)
        return committed

    async def _with_hosts(
        self, run: Callable[..., Awaitable[Any]], caller: Caller, work: Callable[[Context], T]
    ) -> Any:
        def attempt(view: HostView) -> Awaitable[Any]:
            return run(lambda tx: work(Context(tx, self.settings, view, caller)))

        try:
            return await attempt(self.hosts.view())
        except NeedsConfirmedHosts:
            return await attempt(await self.hosts.confirmed_view())


def _unless_frozen(work: Callable[[Context], T], ctx: Context) -> T:
    result = work(ctx)
    for key, generation in pending.read(ctx.tx, ctx.tx.marked).items():
        if generation.is_frozen:
            raise Conflict(
                "DatabaseBehindOvn",
                f"OVN has a later state of {key.kind} {key.id} than the database, which may have "
                "been restored from a backup. It cannot be changed until an operator has run "
                "`deuteron sync --mode repair`.",
            )
    return result
