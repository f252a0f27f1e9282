"""Changes what a server holds in Placement, while the request that asks for it waits."""

import logging
from functools import partial

from deuteron.core.errors import Conflict, Unavailable
from deuteron.core.fair_queue import PoolUser
from deuteron.core.fair_threads import FairThreads
from deuteron.core.json import Json
from deuteron.core.placement import AllocationChange
from deuteron.integrations.placement.client import Away, Client, Refused

log = logging.getLogger(__name__)

_THREADS = 8


class PlacementAllocations:
    def __init__(self, placement: Client) -> None:
        self._placement = placement
        # While Placement is silent, requests must not use up the threads that carry Nova's events.
        self._threads = FairThreads(_THREADS, "placement")

    async def apply(self, change: AllocationChange, user: PoolUser) -> None:
        wanted = {change.provider_id: change.amounts}
        try:
            await self._swap(change, 1, user)
        except (Refused, Away) as error:
            if not (isinstance(error, Refused) and error.status == 409):
                log.warning(
                    "Cannot change the allocation of server %s: %s", change.server_id, error
                )
                raise Unavailable("ServiceUnavailable", "Placement is unavailable.") from None
            log.info("The allocation of server %s stays: %s", change.server_id, error)
            raise Conflict(
                "QosPlacementAllocationUpdateConflict",
                f"Updating placement allocation with {wanted} for "
                f"consumer {change.server_id} failed. The requested resources would exceed the "
                "capacity available.",
            ) from None

    async def revert(self, change: AllocationChange, user: PoolUser) -> bool:
        try:
            await self._swap(change, -1, user)
        except (Refused, Away) as error:
            log.warning(
                "Cannot change the allocation of server %s back: %s", change.server_id, error
            )
            return False
        return True

    async def _swap(self, change: AllocationChange, sign: int, user: PoolUser) -> None:
        edit = partial(shifted, change=change, sign=sign)
        swap = partial(self._placement.swap, f"/allocations/{change.server_id}", edit)
        await self._threads.run(user, swap)


def shifted(now: Json, change: AllocationChange, sign: int) -> Json | None:
    held = {provider: each["resources"] for provider, each in now["allocations"].items()}
    # A shelved server holds nothing. Nova asks for the port's needs again when it comes back.
    if not held or (sign > 0 and change.provider_id not in held):
        return None
    amounts = dict(held.get(change.provider_id, {}))
    for name, amount in change.amounts.items():
        amounts[name] = amounts.get(name, 0) + sign * amount
    held[change.provider_id] = {name: amount for name, amount in amounts.items() if amount > 0}
    return {**now, "allocations": {id_: {"resources": each} for id_, each in held.items() if each}}
