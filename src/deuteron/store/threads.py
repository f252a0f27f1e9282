"""Threads that take jobs from an event loop. The one that worked last gets the next.

A `ThreadPoolExecutor` takes its threads in turn, so that each job starts on cold caches. It also
cannot give a result before its job has tidied up.
"""

import asyncio
import contextlib
import contextvars
import threading
from collections import deque
from collections.abc import Callable
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar

from deuteron.model.errors import Unavailable

T = TypeVar("T")

# It is given the function that takes its result.
Job = Callable[[Callable[[T], None]], object]
_Inbox = SimpleQueue[Callable[[], None] | None]


class Threads:
    def __init__(self, most: int, name: str, longest_wait: float | None = None) -> None:
        self._most = most
        self._longest_wait = longest_wait
        self._name = name
        self._is_closed = False
        self._lock = threading.Lock()
        self._started: dict[threading.Thread, _Inbox] = {}
        self._idle: list[_Inbox] = []
        self._backlog: deque[Callable[[], None]] = deque()

    def run(self, job: Job[T]) -> asyncio.Future[T]:
        future: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        # The context carries the request's id into the thread's log lines.
        call = partial(contextvars.copy_context().run, _perform, job, future)
        with self._lock:
            if self._is_closed:
                raise RuntimeError(f"the threads of {self._name} have ended")
            if self._idle:
                self._idle.pop().put(call)
            elif len(self._started) < self._most:
                self._start().put(call)
            else:
                self._backlog.append(call)
                if self._longest_wait is not None:
                    timer = future.get_loop().call_later(
                        self._longest_wait, self._drop, call, future
                    )
                    future.add_done_callback(lambda _: timer.cancel())
        return future

    def close(self) -> None:
        """Returns when all jobs are done."""
        self._is_closed = True
        for inbox in self._started.values():
            inbox.put(None)
        for thread in self._started:
            thread.join()

    def _drop(self, call: Callable[[], None], future: asyncio.Future[Any]) -> None:
        """Unless a thread has taken it."""
        with self._lock:
            if call not in self._backlog:
                return
            self._backlog.remove(call)
        reason = "No connection to the database became free within [database] pool_timeout."
        _settle(future, future.set_exception, Unavailable("ServiceUnavailable", reason))

    def _start(self) -> _Inbox:
        inbox = _Inbox()
        thread = threading.Thread(target=self._serve, args=[inbox], name=self._name, daemon=True)
        thread.start()
        self._started[thread] = inbox
        return inbox

    def _serve(self, inbox: _Inbox) -> None:
        while call := inbox.get():
            call()
            while call := self._next_or_rest(inbox):
                call()

    def _next_or_rest(self, inbox: _Inbox) -> Callable[[], None] | None:
        with self._lock:
            if self._backlog:
                return self._backlog.popleft()
            self._idle.append(inbox)
            return None


def _perform(job: Job[T], future: asyncio.Future[T]) -> None:
    def tell(setter: Callable[[Any], None], outcome: object) -> None:
        # The loop may have been closed.
        with contextlib.suppress(RuntimeError):
            future.get_loop().call_soon_threadsafe(_settle, future, setter, outcome)

    try:
        if not future.cancelled():
            job(partial(tell, future.set_result))
    except BaseException as error:
        tell(future.set_exception, error)


def _settle(future: asyncio.Future[Any], setter: Callable[[Any], None], outcome: object) -> None:
    if not future.done():
        setter(outcome)
