"""Keeps Placement equal to what the hosts and SQL say now.

Each round works out all providers afresh, writes those that differ from what it last wrote, and
looks again at a few of the others. After an outage, all of them are due for that look.
"""

import asyncio
import logging
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NoReturn

import sqlalchemy as sa

from deuteron.core import loops
from deuteron.core.db.transaction import Tx
from deuteron.core.resources.context import SYSTEM, Context
from deuteron.core.runner import TransactionRunner
from deuteron.integrations.placement import wanted
from deuteron.integrations.placement.client import Away, Refused
from deuteron.integrations.placement.tables import ReportedProvider
from deuteron.integrations.placement.wanted import Provider, Wanted
from deuteron.integrations.placement.writer import Writer

log = logging.getLogger(__name__)

_POLL_INTERVAL = 300.0
_LOOKS_IN_A_ROUND = 20
_LONGEST_PAUSE = 60.0
_SHORTEST_ROUND = 0.05
_LONGEST_NAME = 200
_REPORTED = sa.select(ReportedProvider.table).order_by(ReportedProvider.name.desc())


@dataclass
class _Attempt:
    # None: it was to be removed.
    provider: Provider | None
    due_at: float = -math.inf
    failures: int = 0
    failure: str = ""


class Reporter:
    def __init__(self, runner: TransactionRunner, writer: Writer) -> None:
        self._runner = runner
        self._writer = writer
        self._interval = max(runner.settings.integrations.placement.interval, _SHORTEST_ROUND)
        self._attempts: dict[str, _Attempt] = {}
        self._complaints: set[str] = set()
        self._outage = ""

    async def run(self) -> NoReturn:
        self._attempts.clear()
        await loops.forever("Reporting to Placement", self._step)

    async def _step(self) -> None:
        try:
            await self._round()
            self._outage = ""
        except Away as error:
            if not self._outage:
                log.warning("Reports to Placement wait: %s", error)
            self._outage = str(error)
            for attempt in self._attempts.values():
                attempt.due_at = -math.inf
        await asyncio.sleep(self._interval)

    async def _round(self) -> None:
        found, reported = await self._runner.read(SYSTEM, _load)
        for complaint in sorted(found.complaints - self._complaints):
            log.warning("%s", complaint)
        self._complaints = found.complaints
        known = {row.id: row.source for row in reported}
        if new := [p for p in found.providers.values() if known.get(p.id) != p.source]:
            await self._runner.database.write(partial(_remember, providers=new))
        for provider in self._due(found):
            await self._try(
                provider.id, provider.name, provider, partial(self._writer.put, provider)
            )
        # By name, backwards: children come before their parents.
        for row in reported:
            if row.id not in found.providers and row.source in found.sources:
                await self._remove(row)

    def _due(self, found: Wanted) -> list[Provider]:
        changed, unchanged = [], []
        for provider in found.providers.values():
            attempt = self._attempts.get(provider.id)
            if attempt is None or attempt.provider != provider:
                changed.append(provider)
            elif attempt.due_at <= time.monotonic():
                unchanged.append(provider)
        unchanged.sort(key=lambda each: (self._attempts[each.id].due_at, each.name))
        return sorted(changed + unchanged[:_LOOKS_IN_A_ROUND], key=lambda each: each.name)

    async def _remove(self, row: ReportedProvider) -> None:
        attempt = self._attempts.get(row.id)
        if attempt and attempt.provider is None and attempt.due_at > time.monotonic():
            return
        remove = partial(self._writer.remove, row.id, row.name, row.source)
        if await self._try(row.id, row.name, None, remove):
            await self._runner.database.write(lambda tx: tx.delete(ReportedProvider.id, [row.id]))
            del self._attempts[row.id]

    async def _try(
        self, id_: str, name: str, provider: Provider | None, write: Callable[[], None]
    ) -> bool:
        """One that is refused backs off, and holds up no other."""
        last = self._attempts.pop(id_, None) or _Attempt(provider)
        try:
            await asyncio.to_thread(write)
        except Refused as error:
            if str(error) != last.failure:
                log.warning("Provider %s waits: %s", name, error)
            pause = loops.backoff(last.failures + 1, self._interval, _LONGEST_PAUSE)
            due_at = time.monotonic() + pause
            self._attempts[id_] = _Attempt(provider, due_at, last.failures + 1, str(error))
            return False
        self._attempts[id_] = _Attempt(provider, time.monotonic() + _POLL_INTERVAL)
        return True


def _load(ctx: Context) -> tuple[Wanted, Sequence[ReportedProvider]]:
    return wanted.everything(ctx), ctx.tx.rows(ReportedProvider, _REPORTED)


def _remember(tx: Tx, providers: Sequence[Provider]) -> None:
    """Before Placement hears of them, so that a crash leaves none behind unknown."""
    tx.lock_named(ReportedProvider.table.name)
    tx.delete(ReportedProvider.id, [each.id for each in providers])
    tx.insert(
        *(
            ReportedProvider(id=each.id, name=each.name[:_LONGEST_NAME], source=each.source)
            for each in providers
        )
    )
