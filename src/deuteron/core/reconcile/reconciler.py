"""The one loop that writes NB. Requests, retries, repairs and changed options all queue keys.

Keys that gather while a transaction is under way share the next one. A failing batch is split
until the bad key stands alone; that key stays pending in SQL and is tried again after a pause.
"""

import asyncio
import logging
import time
from collections import OrderedDict
from collections.abc import Collection, Iterable, Mapping, Sequence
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
from deuteron.core.reconcile import planning
from deuteron.core.reconcile.applied_generations import AppliedGenerations
from deuteron.core.reconcile.diff import Edits, transaction
from deuteron.core.reconcile.northbound import Northbound
from deuteron.core.reconcile.projection import Projection
from deuteron.core.reconcile.restore_guard import RestoreGuard
from deuteron.core.reconcile.shared_settings import Outdated

log = logging.getLogger(__name__)

_BATCH = 500
# Smaller, because a request may have to wait for it.
_BACKGROUND_BATCH = 100
# However many requests wait, a background batch gets a turn after this long.
_LONGEST_BACKGROUND_WAIT = 0.1
_CONFLICTS_BEFORE_SPLITTING = 4
_LONGEST_PAUSE = 30.0


class Reconciler:
    def __init__(
        self, database: Database, client: Client, nb: Northbound, restore_guard: RestoreGuard
    ) -> None:
        self._restore_guard = restore_guard
        self._database = database
        self._client = client
        self._nb = nb
        self._has_work = asyncio.Event()
        # Each future tells the requests that wait for a key whether it landed.
        self._urgent: dict[Key, asyncio.Future[bool]] = {}
        self._background: OrderedDict[Key, None] = OrderedDict()
        self._background_due = 0.0
        self._failures: dict[Key, int] = {}
        self._backing_off: set[Key] = set()
        self.applied = AppliedGenerations(database)

    def enqueue_urgent(self, keys: Iterable[Key]) -> list[asyncio.Future[bool]]:
        loop = asyncio.get_running_loop()
        self._has_work.set()
        return [self._urgent.setdefault(key, loop.create_future()) for key in keys]

    async def wait_for_ovn(self, keys: Collection[Key], seconds: float) -> bool:
        """Whether the keys' rows were in NB in time."""
        done, waiting = await asyncio.wait(self.enqueue_urgent(keys), timeout=seconds)
        return not waiting and all(future.result() for future in done)

    def recheck(self, keys: Sequence[Key], *, first: bool = False) -> None:
        for key in reversed(keys) if first else keys:
            if key not in self._backing_off:
                self._background[key] = None
                if first:
                    self._background.move_to_end(key, last=False)
                self._has_work.set()

    async def run(self) -> NoReturn:
        await loops.forever("Reconciling", self._step)

    async def _step(self) -> None:
        await self._has_work.wait()
        await self._client.connected.wait()
        await self._restore_guard.is_judged.wait()
        room = 0 if self._background and time.monotonic() > self._background_due else _BATCH
        futures = {key: self._urgent.pop(key) for key in list(islice(self._urgent, room))}
        keys = list(futures) or list(islice(self._background, _BACKGROUND_BATCH))
        for key in keys:
            self._background.pop(key, None)
        if not keys:
            self._has_work.clear()
            return
        failed: Collection[Key] = keys
        try:
            failed = await self._reconcile(keys)
        except (Disconnected, Unavailable):
            self._try_again(keys, futures)
            futures = {}
            await asyncio.sleep(0.1)
        except Outdated:
            pass  # The keys stay pending, for the newer workers.
        finally:
            if not (futures and self._background):
                self._background_due = time.monotonic() + _LONGEST_BACKGROUND_WAIT
            for key, future in futures.items():
                future.set_result(key not in failed)

    def _try_again(self, keys: list[Key], futures: dict[Key, asyncio.Future[bool]]) -> None:
        if not futures:
            self.recheck(keys)
        for old, new in zip(futures.values(), self.enqueue_urgent(futures), strict=True):
            new.add_done_callback(partial(_pass_on, old))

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
                asyncio.get_running_loop().call_later(
                    _LONGEST_BACKGROUND_WAIT, self._retry, keys[0]
                )
            return {*failed, *keys}
        half = len(keys) // 2
        return failed | await self._reconcile(keys[:half]) | await self._reconcile(keys[half:])

    async def _write(self, plan: planning.Plan) -> None:
        # A pending key without edits still has its guard checked: our replica may lag.
        batch = {key: e for key, e in plan.edits.items() if e or plan.targets[key].is_pending}
        await self._post_messages(batch)
        if batch:
            await self._client.transact(transaction(batch.values()))
        for key, edits in batch.items():
            target = plan.targets[key]
            self.applied.add(key, target, edits.is_unguarded)
            if target.is_pending:
                self._restore_guard.note_write()
            elif edits.differences:
                log.warning("Repaired %s: %s", key, summary(edits.differences))
                metrics.REPAIRS.labels(key.kind).inc()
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


def _pass_on(old: asyncio.Future[bool], new: asyncio.Future[bool]) -> None:
    old.set_result(new.result())
