"""A hash ring decides which worker watches each port's status and each key's rows.

Each name belongs to the worker that ranks highest for it, so a change moves the fewest names.
A worker checks all names that it gains, so nothing is missed during a change, and two workers may
safely check the same one. A worker that cannot reach OVN offers no role, so others take its share.
"""

import asyncio
import hashlib
import logging
import time
import zlib
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import NoReturn

from deuteron.core import loops
from deuteron.core.cluster import presence
from deuteron.core.cluster.roles import Role
from deuteron.core.db.database import Database
from deuteron.core.db.tables import Node

log = logging.getLogger(__name__)


_POLL_INTERVAL = 1.0
_SLOTS = 256

Share = Callable[[str], bool]


class Ring:
    def __init__(self, database: Database, own: presence.Presence) -> None:
        self._database = database
        self._own = own
        self._slots: frozenset[int] = frozenset()
        self._members: set[str] = set()
        # Each node's last heartbeat, and when we saw it appear: hosts' clocks may disagree.
        self._beats: dict[str, tuple[float, float]] = {}
        self._changed = asyncio.Event()
        self.has_api_without_ovn_worker = False
        # They are told which names have just become ours.
        self.on_gain: list[Callable[[Share], None]] = []

    def owns(self, name: str) -> bool:
        return _slot(name) in self._slots

    async def watch(self) -> NoReturn:
        async def step() -> None:
            self._own.has_news.clear()
            self._follow(await self._database.read(presence.all_nodes))
            await loops.wait(self._own.has_news, _POLL_INTERVAL)

        await loops.forever("Watching the ring", step)

    async def while_owning(self, name: str, work: Callable[[], Awaitable[object]]) -> NoReturn:
        while True:
            while not self.owns(name):
                await self._changed.wait()
            working = asyncio.ensure_future(work())
            try:
                while self.owns(name):
                    await self._changed.wait()
            finally:
                working.cancel()

    def _follow(self, found: Sequence[Node]) -> None:
        now, beats = time.monotonic(), {}
        for node in found:
            first_sight = node.beat_at, now - max(0.0, time.time() - node.beat_at)
            last = self._beats.get(node.id, first_sight)
            beats[node.id] = last if last[0] == node.beat_at else (node.beat_at, now)
        self._beats = beats
        heard = (node for node in found if now - beats[node.id][1] < presence.SILENT_AFTER)
        labels = {node.id: node.roles for node in heard if not presence.has_ended(node)}
        self.has_api_without_ovn_worker = any(
            presence.WITHOUT_OVN_WORKER in its for its in labels.values()
        )
        members = _members({**labels, self._own.id: self._own.offered}) or {self._own.id}
        if members != self._members:
            log.info("The ring has %d worker(s)", len(members))
            self._assign_slots(members)

    def _assign_slots(self, members: set[str]) -> None:
        def owner(slot: int) -> str:
            return max(members, key=lambda id_: hashlib.sha1(f"{id_} {slot}".encode()).digest())

        slots = frozenset(slot for slot in range(_SLOTS) if owner(slot) == self._own.id)
        gained, self._slots, self._members = slots - self._slots, slots, members
        for listener in self.on_gain if gained else ():
            listener(lambda name: _slot(name) in gained)
        self._changed.set()
        self._changed = asyncio.Event()


def _members(labels: Mapping[str, Sequence[str]]) -> set[str]:
    """Those of the OVN workers that are best able to write."""

    def ability(its: Sequence[str]) -> tuple[bool, int, bool]:
        # An outdated worker writes no rows, so the keys of its share would stay pending.
        return presence.CONNECTED in its, presence.projection_version(its), Role.MAINTENANCE in its

    workers = {id_: ability(its) for id_, its in labels.items() if presence.OVN_WORKER in its}
    return {id_ for id_, its in workers.items() if its == max(workers.values())}


def _slot(name: str) -> int:
    return zlib.crc32(name.encode()) % _SLOTS
