"""Brings the switches up to date from the outbox, several at a time."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

import msgspec

from deuteron.core import loops
from deuteron.core.db.tables import OutboxMessage
from deuteron.core.outbox.sender import OutboxSender
from deuteron.core.resources import records
from deuteron.core.resources.context import SYSTEM, Context
from deuteron.core.runner import TransactionRunner
from deuteron.features.bare_metal import links
from deuteron.features.bare_metal.device import Device
from deuteron.features.bare_metal.links import LinkChange, Message, StatusCheck, VlanChange
from deuteron.features.bare_metal.options import Switches
from deuteron.features.bare_metal.tables import SwitchLink
from deuteron.features.ports.tables import PORT

log = logging.getLogger(__name__)

_LONGEST_PAUSE = 30.0
# A switch that is away costs each attempt its time limit, while other switches' changes wait.
_FAILURES_IN_A_ROUND = 2


class SwitchWriter:
    def __init__(self, runner: TransactionRunner) -> None:
        self._runner = runner
        self._switches = runner.settings.options(Switches).by_name
        self._device = cache(lambda name: Device(self._switches[name]))
        # By subject: how often it has failed, and when it is tried again.
        self._failed: dict[str, tuple[int, float]] = {}

    def sender(self) -> OutboxSender:
        return OutboxSender(self._runner.database, links.RECIPIENT, self._send)

    async def _send(self, messages: Sequence[OutboxMessage]) -> list[int]:
        queues: dict[str, list[tuple[OutboxMessage, Message]]] = defaultdict(list)
        for row in messages:
            message: Message = msgspec.convert(row.body, Message)
            queues["" if isinstance(message, StatusCheck) else message.switch].append(
                (row, message)
            )
        return [
            id_
            for done in await asyncio.gather(*map(self._work_off, queues.values()))
            for id_ in done
        ]

    async def _work_off(self, queue: Sequence[tuple[OutboxMessage, Message]]) -> list[int]:
        done, failures, waiting = [], 0, set[str]()
        for row, message in queue:
            count, due = self._failed.get(row.subject, (0, 0.0))
            if row.subject in waiting or due > time.monotonic() or failures == _FAILURES_IN_A_ROUND:
                waiting.add(row.subject)
                continue
            try:
                await self._apply(message)
            # Each vendor's class, and its transport, has errors of its own.
            except Exception as error:
                await self._note_failure(row, message, _fault(error), count + 1)
                failures += 1
                waiting.add(row.subject)
            else:
                self._failed.pop(row.subject, None)
                done.append(row.id)
        return done

    async def _apply(self, message: Message) -> None:
        if isinstance(message, StatusCheck):
            await self._runner.write(SYSTEM, partial(links.check_status, port_id=message.port_id))
        elif message.switch not in self._switches:
            raise LookupError("this server's files have no section for it")
        elif isinstance(message, VlanChange):
            await asyncio.to_thread(lambda: self._device(message.switch).set_vlan(message))
        elif link := (await self._runner.write(SYSTEM, partial(_begin, change=message))).result:
            wanted, confirmed, former = link.configs()
            await asyncio.to_thread(
                lambda: self._device(link.switch).set_link(
                    link.name, wanted, former, is_in_place=confirmed is not None
                )
            )
            await self._runner.write(SYSTEM, partial(_finish, sent=link))

    async def _note_failure(
        self, row: OutboxMessage, message: Message, fault: str, count: int
    ) -> None:
        pause = loops.backoff(count, 1.0, _LONGEST_PAUSE)
        self._failed[row.subject] = count, time.monotonic() + pause
        log.warning(
            "Cannot configure switch %s, trying again in %g s: %s", row.subject, pause, fault
        )
        if isinstance(message, LinkChange):
            await self._runner.write(SYSTEM, partial(_store_fault, change=message, fault=fault))


def _fault(error: Exception) -> str:
    """The classes wrap what went wrong in a general message."""
    text = f"{error} ({error.__context__})" if error.__context__ else str(error)
    return " ".join(text.split())[:255]


def _begin(ctx: Context, change: LinkChange) -> SwitchLink | None:
    """Returns the link if there is work. It stays confirmed where only its tags change."""
    link = links.lock(ctx, change.switch, change.name)
    if link is None or link.is_done:
        return None
    wanted, confirmed, _ = link.configs()
    is_in_place = (
        wanted and confirmed and wanted.tagged is not None and confirmed.tagged is not None
    )
    is_same_port = (
        wanted
        and confirmed
        and (wanted.vlan, wanted.is_bond) == (confirmed.vlan, confirmed.is_bond)
    )
    begun = replace(
        link,
        confirmed=link.confirmed if is_in_place and is_same_port else None,
        attempted=link.attempted
        + ([link.wanted] if wanted and link.wanted not in link.attempted else []),
    )
    ctx.tx.update(link, begun)
    return begun


def _finish(ctx: Context, sent: SwitchLink) -> None:
    """If the link's port has changed meanwhile, another message follows."""
    records.lock_all(ctx, PORT, filter(None, [sent.port_id]))
    if (link := links.lock(ctx, sent.switch, sent.name)) is None:
        return
    if link.wanted is None and sent.wanted is None:
        ctx.tx.delete(SwitchLink.id, [link.id])
        return
    is_current = link.wanted == sent.wanted or link.confirmed is not None
    attempted = [sent.wanted] if sent.wanted else []
    ctx.tx.update(
        link,
        replace(
            link, attempted=attempted, confirmed=sent.wanted if is_current else None, fault=None
        ),
    )
    if link.port_id:
        links.check_status(ctx, link.port_id)


def _store_fault(ctx: Context, change: LinkChange, fault: str) -> None:
    if link := links.lock(ctx, change.switch, change.name):
        ctx.tx.update(link, replace(link, fault=fault))
