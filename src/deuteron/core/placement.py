"""Changes to what a server holds in Placement, which a request may need granted."""

from collections.abc import Mapping
from typing import NamedTuple, Protocol

from deuteron.core.fair_queue import PoolUser


class AllocationChange(NamedTuple):
    """A change to what one server holds of one provider."""

    server_id: str
    provider_id: str
    amounts: Mapping[str, int]


class Allocations(Protocol):
    async def apply(self, change: AllocationChange, user: PoolUser) -> None:
        """Raises Conflict if the provider has no room for it."""

    async def revert(self, change: AllocationChange, user: PoolUser) -> bool:
        """Returns whether it is known to be done. Never raises."""
