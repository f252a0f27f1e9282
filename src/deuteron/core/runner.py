"""Runs service functions as transactions, and then tells the reconciler and the outbox senders."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

from deuteron.core.cluster import presence
from deuteron.core.config.settings import ServerSettings
from deuteron.core.db import pending
from deuteron.core.db.database import Committed, Database
from deuteron.core.errors import Conflict, Unavailable
from deuteron.core.fair_queue import OWN_LOOPS, PoolUser
from deuteron.core.group_commit import GroupCommit
from deuteron.core.hosts import Hosts, HostView, NeedsConfirmedHosts
from deuteron.core.keys import Key, KeyKind
from deuteron.core.notifier import Notifier
from deuteron.core.ovsdb.schema import Schema
from deuteron.core.placement import Allocations
from deuteron.core.placement_consent import with_consent
from deuteron.core.reconcile import deferred_marks
from deuteron.core.reconcile.projection import Projection
from deuteron.core.resources.context import SYSTEM, Caller, Context

T = TypeVar("T")
Q = TypeVar("Q")

QUIET_AFTER = 1.0
# Of a worker's readers, and of its writers. Nova and admins act for many projects.
_THREADS_OF_A_PROJECT, _THREADS_OF_A_SERVICE = 2, 4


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


class _GroupedWrite(NamedTuple):
    caller: Caller
    work: Callable[[Context, Sequence[Any]], list[Any]]
    request: object


class TransactionRunner:
    def __init__(
        self,
        database: Database,
        settings: ServerSettings,
        hosts: Hosts,
        nb_schema: Callable[[], Schema],
        notifier: Notifier,
        allocations: Allocations | None = None,
    ) -> None:
        self.database = database
        self.settings = settings
        self.hosts = hosts
        self.nb_schema = nb_schema
        self.writes = Writes()
        self._notifier = notifier
        self._allocations = allocations
        kinds = (projection.kind for projection in settings.registry.all(Projection))
        self._newer_kinds = [kind for kind in kinds if kind.since_version > 1]
        self._groups = GroupCommit(self._commit_group)

    async def read(self, caller: Caller, work: Callable[[Context], T]) -> T:
        result: T = await self._with_hosts(self.database.read, caller, work)
        return result

    async def write(self, caller: Caller, work: Callable[[Context], T]) -> Written[T]:
        """Commits, and then waits for the marked keys' rows to be in OVN."""
        with self.writes:
            return await self._wait_for_ovn(caller, await self.commit(caller, work))

    async def write_in_group(
        self,
        caller: Caller,
        batch_key: Hashable,
        work: Callable[[Context, Sequence[Q]], list[T]],
        request: Q,
    ) -> Written[T]:
        """Like `write`. Concurrent requests with the same key may share a transaction.

        Those must have the same caller and the same `work`, which returns a result for each.
        """
        with self.writes:
            committed = await self._groups.commit(batch_key, _GroupedWrite(caller, work, request))
            return await self._wait_for_ovn(caller, committed)

    async def commit(self, caller: Caller, work: Callable[[Context], T]) -> Committed[T]:
        """Like `write`, but the marked keys are the caller's to see to."""
        if caller is not SYSTEM and await self._notifier.writer.may_meet_frozen_keys():
            work = partial(unless_frozen, work)
        work = partial(self._for_the_writers, work)
        run = partial(self._with_hosts, self.database.write, caller)
        committed: Committed[T] = await (
            with_consent(self._allocations, self.database, _pool_user(caller), run, work)
            if self._allocations
            else run(work)
        )
        for recipient in committed.posted_to:
            self._notifier.deliver(recipient)
        return committed

    def _for_the_writers(self, work: Callable[[Context], T], ctx: Context) -> T:
        result = work(ctx)
        ctx.tx.leaves_keys_to_servers = self._notifier.writer.leaves_keys_to_servers
        for kind in self._newer_kinds:
            if any(key.kind == kind.name for key in _all_keys(ctx)):
                _require_known_to_all(ctx, kind)
        return result

    async def _commit_group(self, writes: Sequence[_GroupedWrite]) -> Committed[list[Any]]:
        caller, work, _ = writes[0]
        return await self.commit(caller, lambda ctx: work(ctx, [each.request for each in writes]))

    async def _wait_for_ovn(self, caller: Caller, committed: Committed[T]) -> Written[T]:
        is_in_ovn = not committed.marked or await self._notifier.wait_for_ovn(
            committed.marked, caller.project_id
        )
        is_whole = deferred_marks.RECIPIENT not in committed.posted_to
        return Written(committed.result, is_in_ovn and is_whole)

    async def _with_hosts(
        self, run: Callable[..., Awaitable[Any]], caller: Caller, work: Callable[[Context], T]
    ) -> Any:
        user = _pool_user(caller)

        def attempt(view: HostView) -> Awaitable[Any]:
            return run(
                lambda tx: work(Context(tx, self.settings, view, caller, self.nb_schema())), user
            )

        try:
            return await attempt(self.hosts.view())
        except NeedsConfirmedHosts:
            return await attempt(await self.hosts.confirmed_view())


def _pool_user(caller: Caller) -> PoolUser:
    threads = _THREADS_OF_A_SERVICE if caller.sees_all else _THREADS_OF_A_PROJECT
    return OWN_LOOPS if caller is SYSTEM else PoolUser(caller.project_id, threads)


def _all_keys(ctx: Context) -> set[Key]:
    return ctx.tx.marked | deferred_marks.deferred(ctx.tx)


def _require_known_to_all(ctx: Context, kind: KeyKind) -> None:
    for node in presence.living_nodes(ctx.tx):
        if presence.projection_version(node.roles) < kind.since_version:
            reason = "This feature can be used once all servers have been upgraded."
            raise Unavailable("ServiceUnavailable", reason)


def unless_frozen(work: Callable[[Context], T], ctx: Context) -> T:
    result = work(ctx)
    for key, generation in pending.read(ctx.tx, _all_keys(ctx)).items():
        if generation.is_frozen:
            raise Conflict(
                "DatabaseBehindOvn",
                f"OVN has a later state of {key.kind} {key.id} than the database, which may have "
                "been restored from a backup. It cannot be changed until an operator has run "
                "`deuteron sync --mode repair`.",
            )
    return result
