"""A pool of threads that projects share fairly."""

import asyncio
import contextlib
import contextvars
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from deuteron.core.fair_queue import FairQueue, PoolUser

T = TypeVar("T")


class PoolTimeout(Exception):
    """No thread became free in time."""


class FairThreads:
    def __init__(self, size: int, name: str, longest_wait: float | None = None) -> None:
        self.queue = FairQueue(size)
        self._threads = ThreadPoolExecutor(size, name)
        self._longest_wait = longest_wait

    async def run(self, user: PoolUser, work: Callable[[], T]) -> T:
        if not self.queue.try_acquire(user):
            try:
                async with asyncio.timeout(self._longest_wait):
                    await self.queue.acquire(user)
            except TimeoutError:
                raise PoolTimeout from None
        # The context carries the request's id into the thread's log lines.
        job = self._threads.submit(contextvars.copy_context().run, work)
        try:
            return await asyncio.wrap_future(job)
        finally:
            if job.done():
                self.queue.release(user)
            else:
                # The caller has been cancelled, but the thread is still busy.
                loop = asyncio.get_running_loop()
                job.add_done_callback(lambda _: self._release_from_thread(loop, user))

    def close(self) -> None:
        self._threads.shutdown()

    def _release_from_thread(self, loop: asyncio.AbstractEventLoop, user: PoolUser) -> None:
        # The loop may have ended.
        with contextlib.suppress(RuntimeError):
            loop.call_soon_threadsafe(self.queue.release, user)
