"""A hash ring decides which worker watches each port's status and each key's rows.

Each name belongs to the worker that ranks highest for it, so a change moves the fewest names.
A worker checks all names that it gains, so nothing is missed during a change, and two workers may
safely check the same one. A worker that cannot reach OVN offers no role, so others take its share.
"""

import asyncio
import contextlib
import hashlib
import logging
import math
import os
import secrets
import socket
import time
import zlib
from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import replace
from typing import NoReturn

import sqlalchemy as sa

from deuteron.core import loops
from deuteron.core.cluster import local_processes
from deuteron.core.cluster.roles import Role
from deuteron.core.db.database import Database
from deuteron.core.db.tables import Node
from deuteron.core.db.transaction import Tx
from deuteron.core.errors import Unavailable

log = logging.getLogger(__name__)

SILENT_AFTER = 6.0

_BEAT = 2.0
_POLL_INTERVAL = 1.0
# Long enough for an OVSDB cluster to elect a leader.
_DISCONNECTED_AFTER = 3.0
_SLOTS = 256
# Listed among a node's roles. Nodes without it have the first projection version.
_VERSION_PREFIX = "projection-"
_ALL = sa.select(Node.table).order_by(Node.host, Node.pid)
_RENEW = Node.table.update().where(Node.id == sa.bindparam("node"))

Share = Callable[[str], bool]


def all_nodes(tx: Tx) -> Sequence[Node]:
    return tx.rows(Node, _ALL)


def living_nodes(tx: Tx) -> list[Node]:
    # After a clock has stepped back, a dead worker's last beat lies in the future.
    return [node for node in all_nodes(tx) if abs(tx.now - node.beat_at) < SILENT_AFTER]


class Ring:
    def __init__(
        self,
        database: Database,
        roles: Collection[Role],
        links: Collection[asyncio.Event],
        projection_version: int,
    ) -> None:
        self._database = database
        self._machine = local_processes.process_table()
        self._id = f"{self._machine}-{secrets.token_hex(8)}"
        self._roles = [*sorted(roles), f"{_VERSION_PREFIX}{projection_version}"]
        self._links = links
        self._linked_at = -math.inf
        self._offered: list[str] = []
        self._has_left = False
        self._has_news = asyncio.Event()
        self._slots: frozenset[int] = frozenset()
        self._members: set[str] = set()
        # Each node's last beat, and when we saw it appear: hosts' clocks may disagree.
        self._beats: dict[str, tuple[float, float]] = {}
        self._changed = asyncio.Event()
        # They are told which names have just become ours.
        self.on_gain: list[Callable[[Share], None]] = []

    def owns(self, name: str) -> bool:
        return _slot(name) in self._slots

    async def beat(self) -> NoReturn:
        async def step() -> None:
            if all(link.is_set() for link in self._links):
                self._linked_at = time.monotonic()
            before = self._offered
            self._offered = (
                self._roles if time.monotonic() - self._linked_at < _DISCONNECTED_AFTER else []
            )
            await self._database.write(self._renew)
            if self._offered != before:
                self._has_news.set()
            await (asyncio.sleep(_BEAT) if self._offered else self._wait_for_links())

        await loops.forever("Staying in the ring", step)

    async def watch(self) -> NoReturn:
        async def step() -> None:
            self._has_news.clear()
            self._follow(await self._database.read(all_nodes))
            await loops.wait(self._has_news, _POLL_INTERVAL)

        await loops.forever("Watching the ring", step)

    async def leave(self) -> None:
        self._has_left = True
        with contextlib.suppress(Unavailable):
            await self._database.write(lambda tx: tx.delete(Node.id, [self._id]))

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

    async def _wait_for_links(self) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_BEAT):
                for link in self._links:
                    await link.wait()

    def _has_ended(self, node: Node) -> bool:
        return node.id.startswith(self._machine) and not local_processes.is_running(node.pid)

    def _renew(self, tx: Tx) -> None:
        news = {"roles": self._offered, "beat_at": tx.now}
        if not (tx.count(_RENEW, node=self._id, **news) or self._has_left):
            node = Node(id=self._id, host=socket.gethostname(), pid=os.getpid())
            tx.insert(replace(node, roles=self._offered, beat_at=tx.now))

    def _follow(self, found: Sequence[Node]) -> None:
        now, beats = time.monotonic(), {}
        for node in found:
            first_sight = node.beat_at, now - max(0.0, time.time() - node.beat_at)
            last = self._beats.get(node.id, first_sight)
            beats[node.id] = last if last[0] == node.beat_at else (node.beat_at, now)
        self._beats = beats
        heard = (node for node in found if now - beats[node.id][1] < SILENT_AFTER)
        roles = {node.id: node.roles for node in heard if not self._has_ended(node)}
        roles[self._id] = self._offered
        # An outdated worker writes no rows, so the keys of its share would stay pending.
        newest = max(map(_projection_version, roles.values()))
        roles = {id_: its for id_, its in roles.items() if _projection_version(its) == newest}
        # With nobody in that role, the others stand in.
        members = (
            {id_ for id_ in roles if Role.MAINTENANCE in roles[id_]}
            or {id_ for id_ in roles if roles[id_]}
            or set(roles)
        )
        if members != self._members:
            log.info("The ring has %d worker(s)", len(members))
            self._assign_slots(members)

    def _assign_slots(self, members: set[str]) -> None:
        def owner(slot: int) -> str:
            return max(members, key=lambda id_: hashlib.sha1(f"{id_} {slot}".encode()).digest())

        slots = frozenset(slot for slot in range(_SLOTS) if owner(slot) == self._id)
        gained, self._slots, self._members = slots - self._slots, slots, members
        for listener in self.on_gain if gained else ():
            listener(lambda name: _slot(name) in gained)
        self._changed.set()
        self._changed = asyncio.Event()


def _projection_version(roles: Sequence[str]) -> int:
    marks = (role for role in roles if role.startswith(_VERSION_PREFIX))
    return int(next(marks, "1").removeprefix(_VERSION_PREFIX))


def _slot(name: str) -> int:
    return zlib.crc32(name.encode()) % _SLOTS
