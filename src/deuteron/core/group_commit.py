"""Lets requests that would only wait for each other's locks share one transaction.

A request is never delayed to form a batch: it joins one only while an earlier transaction runs.
"""

import asyncio
import contextvars
from collections.abc import Awaitable, Callable, Hashable, Sequence
from typing import Generic, NamedTuple, TypeVar

from deuteron.core.db.database import Committed
from deuteron.core.errors import Unavailable

T = TypeVar("T")
R = TypeVar("R")

_MOST = 32


class _Waiter(NamedTuple, Generic[T, R]):
    request: T
    outcome: asyncio.Future[Committed[R]]
    # It holds the request's id, for the log.
    context: contextvars.Context


class GroupCommit(Generic[T, R]):
    """`commit` stores all of some requests or none, and gives a result for each."""

    def __init__(self, commit: Callable[[Sequence[T]], Awaitable[Committed[list[R]]]]) -> None:
        self._commit = commit
        self._queues: dict[Hashable, list[_Waiter[T, R]]] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    async def commit(self, batch_key: Hashable, request: T) -> Committed[R]:
        if (queue := self._queues.get(batch_key)) is not None:
            outcome: asyncio.Future[Committed[R]] = asyncio.Future()
            queue.append(_Waiter(request, outcome, contextvars.copy_context()))
            return await outcome
        self._queues[batch_key] = []
        try:
            return _share(await self._commit([request]), 0)
        finally:
            self._start_next(batch_key)

    def _start_next(self, batch_key: Hashable) -> None:
        # A request that has been cancelled has told its client that it failed.
        queue = [waiter for waiter in self._queues[batch_key] if not waiter.outcome.done()]
        waiters, self._queues[batch_key] = queue[:_MOST], queue[_MOST:]
        if waiters:
            self._start(waiters).add_done_callback(lambda _: self._start_next(batch_key))
        else:
            del self._queues[batch_key]

    def _start(self, waiters: Sequence[_Waiter[T, R]]) -> asyncio.Task[None]:
        task = asyncio.create_task(self._serve(waiters), context=waiters[0].context.copy())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def _serve(self, waiters: Sequence[_Waiter[T, R]]) -> None:
        try:
            committed = await self._commit([waiter.request for waiter in waiters])
        except Exception as error:
            # One request's fault is not the others'. But a lost commit must not be repeated.
            is_final = len(waiters) == 1 or isinstance(error, Unavailable)
            for waiter in (each for each in waiters if not each.outcome.done()):
                if is_final:
                    waiter.outcome.set_exception(error)
                else:
                    await self._start([waiter])
        else:
            for number, waiter in enumerate(waiters):
                if not waiter.outcome.done():
                    waiter.outcome.set_result(_share(committed, number))


def _share(committed: Committed[list[R]], number: int) -> Committed[R]:
    return Committed(committed.result[number], committed.marked, committed.posted_to)
