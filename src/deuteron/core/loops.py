"""Helpers for loops that run for as long as the process does."""

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable
from typing import NoReturn

from deuteron.core.errors import Unavailable

log = logging.getLogger(__name__)

_PAUSE_AFTER_FAILURE = 0.5


async def forever(name: str, step: Callable[[], Awaitable[object]]) -> NoReturn:
    """Repeat `step`. A failure is logged once until it changes, and never ends the loop."""
    last_failure = None
    while True:
        try:
            await step()
            last_failure = None
        except Exception as error:
            if repr(error) != last_failure:
                # An outage is no fault of ours, and needs no traceback.
                is_outage = isinstance(error, Unavailable)
                log.error("%s failed and will try again: %s", name, error, exc_info=not is_outage)
            last_failure = repr(error)
            await asyncio.sleep(_PAUSE_AFTER_FAILURE)


async def retry(step: Callable[[], Awaitable[object]]) -> None:
    """Until the databases are there for it."""
    while True:
        with contextlib.suppress(Unavailable):
            await step()
            return
        await asyncio.sleep(_PAUSE_AFTER_FAILURE)


async def wait(event: asyncio.Event, seconds: float | None) -> bool:
    """Whether `event` was set in time."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()


def backoff(failures: int, first: float, most: float) -> float:
    """The pause after this many failures in a row."""
    return min(most, first * 2.0 ** min(failures - 1, 20))


Loop = Callable[[], Awaitable[object]]
