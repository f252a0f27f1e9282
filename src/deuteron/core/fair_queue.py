"""Shares a pool of threads between projects, and keeps one for the server's own loops."""

import asyncio
from collections import Counter, OrderedDict, deque
from typing import NamedTuple


class PoolUser(NamedTuple):
    name: str
    # Of threads at a time. Its work may only be waiting for a lock.
    most: int


OWN_LOOPS = PoolUser("", 2**31)


class FairQueue:
    """Whoever waits is served in turn with the other users, however much each has queued."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._for_users = size - 1 if size > 2 else size
        self._running: Counter[PoolUser] = Counter()
        self._waiting: OrderedDict[PoolUser, deque[asyncio.Future[None]]] = OrderedDict()

    def count_waiting(self) -> int:
        return sum(map(len, self._waiting.values()))

    def count_waiting_of(self, user: PoolUser) -> int:
        return len(self._waiting.get(user, ()))

    def try_acquire(self, user: PoolUser) -> bool:
        if has_room := self._has_room_for(user):
            self._running[user] += 1
        return has_room

    async def acquire(self, user: PoolUser) -> None:
        if self.try_acquire(user):
            return
        granted = asyncio.get_running_loop().create_future()
        self._waiting.setdefault(user, deque()).append(granted)
        try:
            await granted
        except asyncio.CancelledError:
            if not granted.cancelled():
                self.release(user)
            raise

    def release(self, user: PoolUser) -> None:
        self._running[user] -= 1
        if not self._running[user]:
            del self._running[user]
        while (chosen := self._next()) is not None:
            queue = self._waiting.pop(chosen)
            if not (granted := queue.popleft()).cancelled():
                self._running[chosen] += 1
                granted.set_result(None)
            if queue:
                self._waiting[chosen] = queue

    def _next(self) -> PoolUser | None:
        return next(filter(self._has_room_for, self._waiting), None)

    def _has_room_for(self, user: PoolUser) -> bool:
        total = self._running.total()
        is_reserved = user is not OWN_LOOPS and total - self._running[OWN_LOOPS] >= self._for_users
        return total < self._size and self._running[user] < user.most and not is_reserved
