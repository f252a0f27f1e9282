"""Brings the switches up to date from the outbox, several at a time."""

import asyncio
import contextlib
import logging
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial

import msgspec

from deuteron.core import loops
from deuteron.core.db.tables import OutboxMessage
from deuteron.core.errors import Unavailable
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
_FAILURES_IN_A_ROUND, _REST = 2, 3.0
_NEVER = 0, 0.0


class SwitchWriter:
    def __init__(self, runner: TransactionRunner) -> None:
        self._runner = runner
        self._switches = runner.settings.options(Switches).by_name
        self._device = cache(lambda name: Device(self._switches[name]))
        # By subject: how often it has failed, and when it is tried again.
        self._failed: dict[str, tuple[int, float]] = {}
        self._rests_until: dict[str, float] = {}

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
            for done in await asyncio.gather(*map(self._work_off, queues, queues.values()))
            for id_ in done
        ]

    async def _work_off(
        self, switch: str, queue: Sequence[tuple[OutboxMessage, Message]]
    ) -> list[int]:
        """What has never failed goes first, so a port that a switch refuses holds up no other."""
        done, failures, waiting = [], 0, set[str]()
        for row, message in sorted(
            queue, key=lambda each: self._failed.get(each[0].subject, _NEVER)[1]
        ):
            count, due = self._failed.get(row.subject, _NEVER)
            if max(due, self._rests_until.get(switch, 0)) > time.monotonic():
                waiting.add(row.subject)
            if row.subject in waiting:
                continue
            try:
                await self._apply(message)
            # Each vendor's class, and its transport, has errors of its own.
            except Exception as error:
                waiting.add(row.subject)
                if (failures := failures + 1) == _FAILURES_IN_A_ROUND:
                    self._rests_until[switch] = time.monotonic() + _REST
                with contextlib.suppress(Unavailable):
                    await self._note_failure(row, message, _fault(error), count + 1)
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
            # A late deletion would take the machines of the VLAN's next network off it.
            is_used = partial(
                links.is_vlan_in_use, switch=self._switches[message.switch], vlan=message.vlan
            )
            if message.is_present or not await self._runner.database.read(is_used):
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
    """Meanwhile the link may have changed, and another worker may even have sent that."""
    records.lock_all(ctx, PORT, filter(None, [sent.port_id]))
    if (link := links.lock(ctx, sent.switch, sent.name)) is None:
        ctx.tx.insert(link := SwitchLink(switch=sent.switch, name=sent.name))
    later = [config for config in link.attempted if config not in sent.attempted]
    attempted = [sent.wanted, *later] if sent.wanted else later
    if not (attempted or link.wanted):
        ctx.tx.delete(SwitchLink.id, [link.id])
        return
    is_current = not later and (link.wanted == sent.wanted or link.confirmed is not None)
    finished = replace(
        link, attempted=attempted, confirmed=sent.wanted if is_current else None, fault=None
    )
    ctx.tx.update(link, finished)
    if not finished.is_done:
        links.post_change(ctx, finished)
    elif link.port_id and all(
        each.confirmed for each in ctx.tx.select(SwitchLink.port_id, [link.port_id])
    ):
        links.check_status(ctx, link.port_id)


def _store_fault(ctx: Context, change: LinkChange, fault: str) -> None:
    if link := links.lock(ctx, change.switch, change.name):
        ctx.tx.update(link, replace(link, fault=fault))
