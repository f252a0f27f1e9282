"""Tells the loops about a commit. That is only a shortcut: they also find their work in SQL."""

import time
from collections.abc import Collection

from deuteron.core import loops, metrics
from deuteron.core.keys import Key
from deuteron.core.outbox.sender import OutboxSender
from deuteron.core.reconcile.reconciler import Reconciler
from deuteron.core.reconcile.restore_guard import RestoreGuard


class Notifier:
    def __init__(self, reconciler: Reconciler, restore_guard: RestoreGuard, timeout: float) -> None:
        self._reconciler = reconciler
        self._restore_guard = restore_guard
        self._timeout = timeout
        self._started = time.monotonic()
        self.senders: list[OutboxSender] = []

    async def wait_for_ovn(self, keys: Collection[Key]) -> bool:
        """Brings NB up to date for these keys. False if that took too long to wait for."""
        with metrics.BOOT_STAGES.labels("written").time():
            return await self._reconciler.wait_for_ovn(keys, self._timeout)

    async def may_meet_frozen_keys(self) -> bool:
        """Whether NB is known to be ahead of SQL anywhere."""
        guard = self._restore_guard
        if not guard.is_judged.is_set():
            await loops.wait(guard.is_judged, self._started + self._timeout - time.monotonic())
        return guard.has_frozen_keys

    def deliver(self, recipient: str) -> None:
        """The outbox has new messages for this service."""
        for sender in self.senders:
            if sender.recipient == recipient:
                sender.has_work.set()
