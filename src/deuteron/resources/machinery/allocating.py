"""Lets a transaction depend on Placement's consent, without calling Placement from inside it.

Rules note their shifts on the context. A transaction commits only if just those have been granted;
otherwise it is rolled back, they are asked for, and it runs again.
"""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from deuteron.model.errors import Conflict
from deuteron.model.placement import Allocations, Shift
from deuteron.resources.machinery.context import Context

T = TypeVar("T")
R = TypeVar("R")

_ATTEMPTS = 5


class _NotGranted(Exception):
    pass


async def with_consent(
    allocations: Allocations,
    run: Callable[[Callable[[Context], T]], Awaitable[R]],
    work: Callable[[Context], T],
) -> R:
    granted: list[Shift] = []

    def checked(ctx: Context) -> T:
        result = work(ctx)
        if ctx.shifts != granted:
            raise _NotGranted(*ctx.shifts)
        return result

    async def give_back() -> None:
        while granted:
            await allocations.revert(granted.pop())

    try:
        for _ in range(_ATTEMPTS):
            try:
                return await run(checked)
            except _NotGranted as needed:
                await give_back()
                for shift in needed.args:
                    await allocations.apply(shift)
                    granted.append(shift)
        raise Conflict("Conflict", "Other requests keep changing the same guarantees. Try again.")
    except Exception:
        await give_back()
        raise
