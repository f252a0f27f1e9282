"""Tells the loops about a commit. That is only a shortcut: they also find their work in SQL."""

import asyncio
import contextlib
from collections.abc import Collection
from typing import Protocol

from deuteron.core import metrics
from deuteron.core.keys import Key
from deuteron.core.outbox.sender import OutboxSender


class OvnWriter(Protocol):
    """The reconciler in this process, or the link to one."""

    @property
    def leaves_keys_to_servers(self) -> bool:
        """It cannot write now, so any OVN worker should take new keys at once."""

    async def write(self, keys: Collection[Key], project_id: str) -> bool:
        """Whether all the keys' rows have been written. It may wait without end."""

    async def may_meet_frozen_keys(self) -> bool:
        """False if NB is known to be nowhere ahead of SQL."""


class Notifier:
    def __init__(self, writer: OvnWriter, timeout: float) -> None:
        self.writer = writer
        self._timeout = timeout
        self.senders: list[OutboxSender] = []

    async def wait_for_ovn(self, keys: Collection[Key], project_id: str) -> bool:
        """Brings NB up to date for these keys. False if that took too long to wait for."""
        with metrics.BOOT_STAGES.labels("written").time(), contextlib.suppress(TimeoutError):
            async with asyncio.timeout(self._timeout):
                return await self.writer.write(keys, project_id)
        return False

    def deliver(self, recipient: str) -> None:
        """The outbox has new messages for this service."""
        for sender in self.senders:
            if sender.recipient == recipient:
                sender.has_work.set()
