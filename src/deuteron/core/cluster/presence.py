"""Each worker keeps a row in SQL, which says that it runs and what it offers."""

import asyncio
import contextlib
import math
import os
import secrets
import socket
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from importlib import metadata
from typing import NoReturn

import sqlalchemy as sa

from deuteron.core import loops
from deuteron.core.cluster import local_processes
from deuteron.core.cluster.roles import Role
from deuteron.core.db.database import Database
from deuteron.core.db.tables import Node
from deuteron.core.db.transaction import Tx
from deuteron.core.errors import Unavailable
from deuteron.core.ovn.rows import PROJECTION_VERSION

SILENT_AFTER = 6.0
_HEARTBEAT = 2.0
# Long enough for an OVSDB cluster to elect a leader.
_DISCONNECTED_AFTER = 3.0

# These labels stand among a node's roles.
OVN_WORKER = "ovn-worker"
# An OVN worker that runs only because no server has the role.
STAND_IN = "stand-in"
# An API worker whose keys must be found in SQL.
WITHOUT_OVN_WORKER = "without-ovn-worker"
# It reaches OVN. Workers of the first release say so by having any role.
CONNECTED = "connected"
_VERSION_PREFIX = "projection-"
_RELEASE_PREFIX = "release-"

_ALL = sa.select(Node.table).order_by(Node.host, Node.pid)
_RENEW = Node.table.update().where(Node.id == sa.bindparam("node"))


def all_nodes(tx: Tx) -> Sequence[Node]:
    return tx.rows(Node, _ALL)


def living_nodes(tx: Tx) -> list[Node]:
    # After a clock has stepped back, a dead worker's last heartbeat lies in the future.
    recent = (node for node in all_nodes(tx) if abs(tx.now - node.beat_at) < SILENT_AFTER)
    return [node for node in recent if not has_ended(node)]


def count_processes(nodes: Sequence[Node]) -> int:
    """One process can be both an API worker and an OVN worker."""
    return len({(node.id.partition("-")[0], node.pid) for node in nodes})


def has_ended(node: Node) -> bool:
    is_local = node.id.startswith(local_processes.process_table())
    return is_local and not local_processes.is_running(node.pid)


def projection_version(labels: Sequence[str]) -> int:
    """The first release names none."""
    versions = (label for label in labels if label.startswith(_VERSION_PREFIX))
    return int(next(versions, "1").removeprefix(_VERSION_PREFIX))


def release(labels: Sequence[str]) -> str | None:
    """Early releases name none."""
    found = (label for label in labels if label.startswith(_RELEASE_PREFIX))
    return next(found, "").removeprefix(_RELEASE_PREFIX) or None


class Presence:
    """A worker that cannot reach OVN offers no role, so that others take its share."""

    def __init__(
        self,
        database: Database,
        roles: Collection[Role],
        connections: Collection[asyncio.Event],
        labels: Callable[[], Collection[str]],
    ) -> None:
        self.id = f"{local_processes.process_table()}-{secrets.token_hex(8)}"
        self.offered: list[str] = []
        # Set when `offered` has changed.
        self.has_news = asyncio.Event()
        # Set it to have new labels stored at once.
        self.has_new_labels = asyncio.Event()
        self._database = database
        self._roles = sorted(roles)
        self._connections = connections
        self._labels = labels
        self._release = _RELEASE_PREFIX + metadata.version("deuteron")
        self._connected_at = -math.inf
        self._has_left = False

    async def run(self) -> NoReturn:
        await loops.forever("Sending heartbeats", self._step)

    async def leave(self) -> None:
        self._has_left = True
        with contextlib.suppress(Unavailable):
            await self._database.write(lambda tx: tx.delete(Node.id, [self.id]))

    async def _step(self) -> None:
        self.has_new_labels.clear()
        if all(connection.is_set() for connection in self._connections):
            self._connected_at = time.monotonic()
        is_connected = time.monotonic() - self._connected_at < _DISCONNECTED_AFTER
        before, version = self.offered, f"{_VERSION_PREFIX}{PROJECTION_VERSION}"
        self.offered = [
            *([*self._roles, CONNECTED] if is_connected else ()),
            *self._labels(),
            version,
            self._release,
        ]
        await self._database.write(self._renew)
        if self.offered != before:
            self.has_news.set()
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_HEARTBEAT):
                for event in [self.has_new_labels] if is_connected else self._connections:
                    await event.wait()

    def _renew(self, tx: Tx) -> None:
        news = {"roles": self.offered, "beat_at": tx.now}
        if not (tx.count(_RENEW, node=self.id, **news) or self._has_left):
            node = Node(id=self.id, host=socket.gethostname(), pid=os.getpid())
            tx.insert(replace(node, roles=self.offered, beat_at=tx.now))
