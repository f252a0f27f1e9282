"""Compares all of NB with SQL, and on request makes SQL win wherever the two differ."""

import asyncio
import logging
from collections.abc import Callable, Collection, Iterable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from deuteron.core.db import pending
from deuteron.core.db.database import Database
from deuteron.core.db.transaction import chunks
from deuteron.core.keys import Key
from deuteron.core.ovn.differences import Difference, summary
from deuteron.core.reconcile import planning
from deuteron.core.reconcile.northbound import Northbound
from deuteron.core.reconcile.reconciler import Reconciler
from deuteron.core.reconcile.restore_guard import RestoreGuard

log = logging.getLogger(__name__)

UNKNOWN = "unknown"
FROZEN = "frozen"
PENDING = "pending"

_BATCH = 200
_PAGE = 5000
# What differs only because a request is under way has landed by then.
_SECONDS_BEFORE_RECHECK = 1.0
_TIMEOUT = 60.0
# SQL reads one while we compare the other.
_BATCHES_AT_ONCE = 2
_MOST_LOGGED = 50

# Hears how many keys are done, of how many.
Progress = Callable[[int, int], None]


class Finding(NamedTuple):
    key: Key
    # differs, pending, stuck, unknown, frozen or incomplete.
    state: str
    differences: list[Difference]
    reason: str = ""

    def __str__(self) -> str:
        return f"{self.key}: {self.reason or summary(self.differences)}"


async def all_keys(database: Database) -> list[Key]:
    """Those that SQL knows. In pages, so that no thread and no snapshot is held for long."""
    keys: list[Key] = []
    while page := await database.read(
        partial(pending.keys_after, name=str(keys[-1]) if keys else "", most=_PAGE)
    ):
        keys += page
    return keys


@dataclass(frozen=True)
class Sync:
    database: Database
    nb: Northbound
    reconciler: Reconciler
    restore_guard: RestoreGuard

    async def all_keys(self) -> set[Key]:
        return self.nb.keys() | set(await all_keys(self.database))

    async def compare(
        self, keys: Collection[Key], progress: Progress | None = None
    ) -> list[Finding]:
        """Writes nothing."""
        if findings := await self._compare(keys, progress):
            await asyncio.sleep(_SECONDS_BEFORE_RECHECK)
            return await self._compare([finding.key for finding in findings], None)
        return []

    async def repair(self, keys: Collection[Key], progress: Progress | None = None) -> None:
        done = 0
        for phase in self.nb.safest_first(keys):
            for batch in chunks(phase, _BATCH):
                in_nb = {key: self.nb.generation(key) or 0 for key in batch}
                await self.database.write(partial(pending.overrule, in_nb=in_nb))
                await self.reconciler.wait_for_ovn(batch, _TIMEOUT)
                done += len(batch)
                if progress:
                    progress(done, len(keys))
        await self.reconciler.applied.flush()

    async def record_repairs(self, findings: Iterable[Finding]) -> None:
        """The reconciler takes the keys of `repair` for pending ones, and so records nothing."""
        for batch in chunks((each for each in findings if each.state != PENDING), _BATCH):
            texts = {each.key: each.reason or summary(each.differences) for each in batch}
            await self.reconciler.record_repairs(texts)

    async def at_start(self, mode: str) -> None:
        await self.restore_guard.is_judged.wait()
        # The servers are at work on those, as after a changed option.
        findings = [f for f in await self.compare(await self.all_keys()) if f.state != PENDING]
        for finding in findings[:_MOST_LOGGED]:
            log.warning("Sync: %s", finding)
        log.info("Sync: %d key(s) differ", len(findings))
        if mode != "repair" or not findings:
            return
        doubt = self.restore_guard.doubt
        for key, state, *_ in findings:
            if not doubt and (state == FROZEN or (state == UNKNOWN and self.nb.generation(key))):
                doubt = f"NB has a later state of {key} than this database"
        if doubt:
            log.error(
                "Sync: not repairing, because %s; only `deuteron sync --mode repair` will", doubt
            )
        else:
            await self.repair([finding.key for finding in findings])
            await self.record_repairs(findings)
            log.info("Sync: repaired")

    async def _compare(self, keys: Collection[Key], progress: Progress | None) -> list[Finding]:
        findings: dict[Key, Finding] = {}
        batches, done = chunks(sorted(keys), _BATCH), 0

        async def lane() -> None:
            nonlocal done
            for batch in batches:
                plan = await planning.plan(self.database, self.nb, batch)
                findings.update((finding.key, finding) for finding in self._findings(plan))
                done += len(batch)
                if progress:
                    progress(done, len(keys))

        with closing(batches):
            await asyncio.gather(*(lane() for _ in range(_BATCHES_AT_ONCE)))
        return sorted(findings.values())

    def _findings(self, plan: planning.Plan) -> Iterable[Finding]:
        for key, edits in plan.edits.items():
            if edits.differences:
                state = PENDING if plan.targets[key].is_pending else "differs"
                yield Finding(key, state, edits.differences)
        for key, reason in plan.stuck.items():
            yield Finding(key, "stuck", [], reason)
        for key in plan.frozen:
            yield Finding(key, FROZEN, [], "NB has a later state of it than SQL")
        for key in plan.unknown:
            if any(self.nb.owned_by(key)):
                yield Finding(key, UNKNOWN, [], "NB has its rows, and SQL has never heard of it")
