"""The one loop that writes NB. Requests, retries, repairs and changed options all queue keys.

Keys that gather while a transaction is under way share the next one. A failing batch is split
until the bad key stands alone; that key stays pending in SQL and is tried again after a pause.
"""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import NoReturn

from deuteron.core import loops, metrics, outbox
from deuteron.core.db import pending
from deuteron.core.db.database import Database
from deuteron.core.db.transaction import Tx
from deuteron.core.errors import Unavailable
from deuteron.core.keys import Key
from deuteron.core.ovn.differences import summary
from deuteron.core.ovsdb.client import Client, Rejected
from deuteron.core.ovsdb.session import Disconnected
from deuteron.core.reconcile import key_queue, planning
from deuteron.core.reconcile.applied_generations import AppliedGenerations
from deuteron.core.reconcile.diff import Edits, transaction
from deuteron.core.reconcile.key_queue import KeyQueue
from deuteron.core.reconcile.northbound import Northbound
from deuteron.core.reconcile.projection import Projection
from deuteron.core.reconcile.restore_guard import RestoreGuard
from deuteron.core.reconcile.shared_settings import Outdated

log = logging.getLogger(__name__)

_BACKGROUND = "background"
_PAUSE_AFTER_CONFLICTS = 0.1
_CONFLICTS_BEFORE_SPLITTING = 4
_LONGEST_PAUSE = 30.0


@dataclass(eq=False)
class _Waiter:
    left: int
    # Gets the keys that have failed.
    outcome: asyncio.Future[set[Key]]
    failed: set[Key] = field(default_factory=set)


class Reconciler:
    def __init__(
        self,
        database: Database,
        client: Client,
        nb: Northbound,
        restore_guard: RestoreGuard,
        record_repairs: Callable[[Mapping[Key, str]], Awaitable[None]],
    ) -> None:
        # It gets what had differed for each key.
        self.record_repairs = record_repairs
        self._restore_guard = restore_guard
        self._database = database
        self._client = client
        self._nb = nb
        self._has_work = asyncio.Event()
        self.queue = KeyQueue()
        self._waiters: dict[Key, list[_Waiter]] = {}
        self._failures: dict[Key, int] = {}
        self._backing_off: set[Key] = set()
        self.applied = AppliedGenerations(database)

    def enqueue_urgent(
        self, keys: Collection[Key], sender: Hashable = ""
    ) -> asyncio.Future[set[Key]]:
        """The result is those that could not be written. Senders, such as projects, take turns."""
        waiter = _Waiter(len(keys), asyncio.get_running_loop().create_future())
        for key in keys:
            self._waiters.setdefault(key, []).append(waiter)
        if len(keys) > key_queue.SMALL:
            self.queue.add_large(
                sender, [k for phase in self._nb.safest_first(keys) for k in phase]
            )
        elif keys:
            self.queue.add_small(sender, [*keys])
        else:
            waiter.outcome.set_result(set())
        self._has_work.set()
        return waiter.outcome

    def take_over(self, keys: Collection[Key], sender: Hashable) -> None:
        """For keys that were found in SQL, where their request may be watching them."""
        outcome = self.enqueue_urgent([key for key in keys if key not in self._backing_off], sender)
        outcome.add_done_callback(lambda _: self.applied.is_awaited.set())

    async def wait_for_ovn(self, keys: Collection[Key], seconds: float) -> bool:
        """Whether the keys' rows were in NB in time."""
        done, _ = await asyncio.wait([self.enqueue_urgent(keys)], timeout=seconds)
        return any(not outcome.result() for outcome in done)

    def recheck(self, keys: Sequence[Key], *, first: bool = False) -> None:
        if due := [key for key in keys if key not in self._backing_off]:
            self.queue.add_large(_BACKGROUND, due, first=first)
            self._has_work.set()

    async def run(self) -> NoReturn:
        await loops.forever("Reconciling", self._step)

    async def _step(self) -> None:
        await self._has_work.wait()
        await self._client.connected.wait()
        await self._restore_guard.is_judged.wait()
        if not (keys := self.queue.take()):
            self._has_work.clear()
            return
        # Whoever asks from now on has committed after our snapshot, and waits for the next batch.
        waiters = {key: self._waiters.pop(key) for key in keys if key in self._waiters}
        failed: Collection[Key] = keys
        try:
            failed = await self._reconcile(keys)
        except (Disconnected, Unavailable):
            self._put_back(keys, waiters)
            waiters = {}
            await asyncio.sleep(0.1)
        except Outdated:
            pass  # The keys stay pending, for the newer workers.
        finally:
            self.queue.note_done()
            _tell(waiters, failed)

    def _put_back(self, keys: list[Key], waiters: Mapping[Key, list[_Waiter]]) -> None:
        for key, its in waiters.items():
            self._waiters.setdefault(key, []).extend(its)
        self.queue.add_small(_BACKGROUND, [*waiters])
        self.recheck([key for key in keys if key not in waiters], first=True)

    async def _reconcile(self, keys: list[Key]) -> set[Key]:
        """Returns the keys that failed."""
        failed: set[Key] = set()
        reason = ""
        for _ in range(_CONFLICTS_BEFORE_SPLITTING):
            plan = await planning.plan(self._database, self._nb, keys)
            if not self._restore_guard.is_judged.is_set():
                raise Disconnected("NB has been loaded again")
            try:
                await self._write(plan)
            except Rejected as error:
                if error.is_conflict:
                    continue
                reason = f"NB refuses it: {error}"
                break
            failed |= plan.stuck.keys() | plan.frozen
            if not (keys := list(plan.overtaken)):
                return failed
        if len(keys) == 1:
            if reason:
                self._fail(keys[0], reason)
            else:
                # Other writers keep changing it, and each of them brings it up to date.
                asyncio.get_running_loop().call_later(_PAUSE_AFTER_CONFLICTS, self._retry, keys[0])
            return {*failed, *keys}
        half = len(keys) // 2
        return failed | await self._reconcile(keys[:half]) | await self._reconcile(keys[half:])

    async def _write(self, plan: planning.Plan) -> None:
        # A pending key without edits still has its guard checked: our replica may lag.
        batch = {key: e for key, e in plan.edits.items() if e or plan.targets[key].is_pending}
        await self._post_messages(batch)
        if batch:
            await self._client.transact(transaction(batch.values()))
        repaired = {}
        for key, edits in batch.items():
            target = plan.targets[key]
            self.applied.add(key, target, edits.is_unguarded)
            if target.is_pending:
                self._restore_guard.note_write()
            elif edits.differences:
                repaired[key] = summary(edits.differences)
                log.warning("Repaired %s: %s", key, repaired[key])
                metrics.REPAIRS.labels(key.kind).inc()
        await self.record_repairs(repaired)
        if plan.ahead:
            await self._database.write(partial(pending.freeze, in_nb=plan.ahead))
            self._restore_guard.has_frozen_keys = True
            log.warning(
                "NB is ahead of SQL for %d key(s), such as %s. They stay as they are until "
                "`deuteron sync --mode repair`",
                len(plan.ahead),
                min(plan.ahead),
            )
        for key in plan.edits:
            self._failures.pop(key, None)
        for key, reason in plan.stuck.items():
            self._fail(key, reason)
        if plan.unknown:
            examples = ", ".join(map(str, islice(plan.unknown, 3)))
            log.warning(
                "Leaving the NB rows of %d resources that SQL has never heard of, such as %s",
                len(plan.unknown),
                examples,
            )

    async def _post_messages(self, batch: Mapping[Key, Edits]) -> None:
        messages = [
            (recipient, str(key), body)
            for projection in self._nb.registry.all(Projection)
            if projection.messages
            for key, edits in batch.items()
            if key.kind == projection.kind.name
            for recipient, body in projection.messages(edits.differences)
        ]

        def post(tx: Tx) -> None:
            for message in messages:
                outbox.post(tx, *message)

        if messages:
            await self._database.write(post)

    def _fail(self, key: Key, reason: str) -> None:
        if key in self._backing_off:
            return
        self._failures[key] = self._failures.get(key, 0) + 1
        pause = loops.backoff(self._failures[key], 0.25, _LONGEST_PAUSE)
        log.warning("Cannot write %s to NB, trying again in %g s: %s", key, pause, reason)
        metrics.WRITE_FAILURES.labels(key.kind).inc()
        self._backing_off.add(key)
        asyncio.get_running_loop().call_later(pause, self._retry, key)

    def _retry(self, key: Key) -> None:
        self._backing_off.discard(key)
        self.recheck([key], first=True)


def _tell(waiters: Mapping[Key, list[_Waiter]], failed: Collection[Key]) -> None:
    for key, its in waiters.items():
        for waiter in its:
            waiter.left -= 1
            if key in failed:
                waiter.failed.add(key)
            if not (waiter.left or waiter.outcome.done()):
                waiter.outcome.set_result(waiter.failed)
