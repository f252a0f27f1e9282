"""The one loop that writes NB. Requests, retries, repairs and changed options all queue keys.

Keys that gather while a transaction is under way share the next one. A failing batch is split
until the bad key stands alone; that key stays pending in SQL and is tried again after a pause.
"""

import asyncio
import logging
import time
from collections import OrderedDict
from collections.abc import Collection, Iterable, Sequence
from functools import partial
from itertools import islice
from typing import NoReturn

from deuteron.model import loops, metrics
from deuteron.model.errors import Unavailable
from deuteron.model.keys import Key
from deuteron.ovn import planning, report
from deuteron.ovn.diff import Edits, transaction
from deuteron.ovn.lineage import Lineage
from deuteron.ovn.northbound import Northbound
from deuteron.ovn.published import Outdated
from deuteron.ovn.receipts import Receipts
from deuteron.ovn.rows.row import NAT
from deuteron.ovsdb.client import Client, Rejected
from deuteron.ovsdb.session import Disconnected
from deuteron.resources.ports import neighbours
from deuteron.store import pending
from deuteron.store.database import Database

log = logging.getLogger(__name__)

_BATCH = 500
# Smaller, because a request may have to wait for it.
_BACKGROUND_BATCH = 100
# However many requests wait, a background batch gets a turn after this long.
_LONGEST_NEGLECT = 0.1
_CONFLICTS_BEFORE_SPLITTING = 4
_LONGEST_PAUSE = 30.0


class Reconciler:
    def __init__(
        self, database: Database, client: Client, nb: Northbound, lineage: Lineage
    ) -> None:
        self._lineage = lineage
        self._database = database
        self._client = client
        self._nb = nb
        self._has_work = asyncio.Event()
        # Each future tells the requests that wait for a key whether it landed.
        self._urgent: dict[Key, asyncio.Future[bool]] = {}
        self._background: OrderedDict[Key, None] = OrderedDict()
        self._background_due = 0.0
        self._failures: dict[Key, int] = {}
        self._resting: set[Key] = set()
        self.receipts = Receipts(database)

    def hurry(self, keys: Iterable[Key]) -> list[asyncio.Future[bool]]:
        loop = asyncio.get_running_loop()
        self._has_work.set()
        return [self._urgent.setdefault(key, loop.create_future()) for key in keys]

    async def land(self, keys: Collection[Key], seconds: float) -> bool:
        """Whether the keys' rows were in NB in time."""
        done, waiting = await asyncio.wait(self.hurry(keys), timeout=seconds)
        return not waiting and all(future.result() for future in done)

    def recheck(self, keys: Sequence[Key], *, first: bool = False) -> None:
        for key in reversed(keys) if first else keys:
            if key not in self._resting:
                self._background[key] = None
                if first:
                    self._background.move_to_end(key, last=False)
                self._has_work.set()

    async def run(self) -> NoReturn:
        await loops.forever("Reconciling", self._step)

    async def _step(self) -> None:
        await self._has_work.wait()
        await self._client.connected.wait()
        await self._lineage.is_judged.wait()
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
                self._background_due = time.monotonic() + _LONGEST_NEGLECT
            for key, future in futures.items():
                future.set_result(key not in failed)

    def _try_again(self, keys: list[Key], futures: dict[Key, asyncio.Future[bool]]) -> None:
        if not futures:
            self.recheck(keys)
        for old, new in zip(futures.values(), self.hurry(futures), strict=True):
            new.add_done_callback(partial(_pass_on, old))

    async def _reconcile(self, keys: list[Key]) -> set[Key]:
        """Returns the keys that failed."""
        failed: set[Key] = set()
        reason = ""
        for _ in range(_CONFLICTS_BEFORE_SPLITTING):
            plan = await planning.plan(self._database, self._nb, keys)
            if not self._lineage.is_judged.is_set():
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
                asyncio.get_running_loop().call_later(_LONGEST_NEGLECT, self._wake, keys[0])
            return {*failed, *keys}
        half = len(keys) // 2
        return failed | await self._reconcile(keys[:half]) | await self._reconcile(keys[half:])

    async def _write(self, plan: planning.Plan) -> None:
        # A pending key without edits still has its guard checked: our replica may lag.
        batch = {key: e for key, e in plan.edits.items() if e or plan.targets[key].is_pending}
        if moved := {key: address for key in batch for address in _new_macs(batch[key])}:
            # Before the write, so that a crash loses none. They are sent once the rows are in NB.
            await self._database.write(partial(neighbours.forget_addresses, addresses=moved))
        if batch:
            await self._client.transact(transaction(batch.values()))
        for key, edits in batch.items():
            target = plan.targets[key]
            self.receipts.add(key, target, edits.is_unguarded)
            if target.is_pending:
                self._lineage.note_write()
            elif edits.differences:
                log.warning("Repaired %s: %s", key, report.summary(edits.differences))
                metrics.REPAIRS.labels(key.kind).inc()
        if plan.ahead:
            await self._database.write(partial(pending.freeze, in_nb=plan.ahead))
            self._lineage.has_frozen_keys = True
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

    def _fail(self, key: Key, reason: str) -> None:
        if key in self._resting:
            return
        self._failures[key] = self._failures.get(key, 0) + 1
        pause = loops.backoff(self._failures[key], 0.25, _LONGEST_PAUSE)
        log.warning("Cannot write %s to NB, trying again in %g s: %s", key, pause, reason)
        metrics.WRITE_FAILURES.labels(key.kind).inc()
        self._resting.add(key)
        asyncio.get_running_loop().call_later(pause, self._wake, key)

    def _wake(self, key: Key) -> None:
        self._resting.discard(key)
        self.recheck([key], first=True)


def _new_macs(edits: Edits) -> list[str]:
    """The floating IPs for which another MAC will answer."""
    return [d.row for d in edits.differences if (d.table, d.where) == (NAT, "external_mac")]


def _pass_on(old: asyncio.Future[bool], new: asyncio.Future[bool]) -> None:
    old.set_result(new.result())
