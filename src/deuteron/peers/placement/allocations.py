"""Changes what a server holds in Placement, while the request that asks for it waits."""

import asyncio
import logging
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from deuteron.model.errors import Conflict, Unavailable
from deuteron.model.placement import Shift
from deuteron.peers.placement.client import Away, Client, Refused
from deuteron.resources.machinery.context import Json

log = logging.getLogger(__name__)

_THREADS = 8


class PlacementAllocations:
    def __init__(self, placement: Client) -> None:
        self._placement = placement
        # While Placement is silent, requests must not use up the threads that carry Nova's events.
        self._threads = ThreadPoolExecutor(_THREADS, "placement")

    async def apply(self, shift: Shift) -> None:
        wanted = {shift.provider_id: shift.amounts}
        try:
            await self._swap(shift, 1)
        except (Refused, Away) as error:
            if not (isinstance(error, Refused) and error.status == 409):
                log.warning("Cannot change the allocation of server %s: %s", shift.server_id, error)
                raise Unavailable("ServiceUnavailable", "Placement is unavailable.") from None
            log.info("The allocation of server %s stays: %s", shift.server_id, error)
            raise Conflict(
                "QosPlacementAllocationUpdateConflict",
                f"Updating placement allocation with {wanted} for "
                f"consumer {shift.server_id} failed. The requested resources would exceed the "
                "capacity available.",
            ) from None

    async def revert(self, shift: Shift) -> bool:
        try:
            await self._swap(shift, -1)
        except (Refused, Away) as error:
            log.warning(
                "Cannot change the allocation of server %s back: %s", shift.server_id, error
            )
            return False
        return True

    async def _swap(self, shift: Shift, sign: int) -> None:
        edit = partial(shifted, shift=shift, sign=sign)
        swap = partial(self._placement.swap, f"/allocations/{shift.server_id}", edit)
        await asyncio.get_running_loop().run_in_executor(self._threads, swap)


def shifted(now: Json, shift: Shift, sign: int) -> Json | None:
    held = {provider: each["resources"] for provider, each in now["allocations"].items()}
    # A shelved server holds nothing. Nova asks for the port's needs again when it comes back.
    if not held or (sign > 0 and shift.provider_id not in held):
        return None
    amounts = dict(held.get(shift.provider_id, {}))
    for name, amount in shift.amounts.items():
        amounts[name] = amounts.get(name, 0) + sign * amount
    held[shift.provider_id] = {name: amount for name, amount in amounts.items() if amount > 0}
    return {**now, "allocations": {id_: {"resources": each} for id_, each in held.items() if each}}
