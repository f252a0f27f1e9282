"""How a committed transaction reaches the loops that act on it."""

from collections.abc import Collection
from typing import Protocol

from deuteron.model.keys import Key


class Wake(Protocol):
    """Waking is only a shortcut: the loops also find their work in SQL."""

    async def reconcile(self, keys: Collection[Key]) -> bool:
        """Bring OVN up to date for these keys. False if that took too long to wait for."""

    async def may_meet_frozen_keys(self) -> bool:
        """Whether NB is known to be ahead of SQL anywhere."""

    def deliver(self, peer: str) -> None:
        """The outbox has new messages for this peer."""
