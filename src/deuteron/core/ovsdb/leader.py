"""A light second connection, which only asks a cluster's leader how far its log has got.

With it a client can read from any member, and still know when it has seen every commit.
"""

import asyncio
import contextlib
import ssl
from collections.abc import Sequence
from functools import partial
from typing import Any, NoReturn

from deuteron.core.ovsdb import cluster
from deuteron.core.ovsdb.framing import ProtocolError
from deuteron.core.ovsdb.replica import Replica
from deuteron.core.ovsdb.schema import parse_schema
from deuteron.core.ovsdb.session import Disconnected, Session

# Long enough for an election.
_SEARCH_SECONDS = 5.0


class LeaderLink:
    def __init__(
        self, database: str, cluster_id: str, remotes: Sequence[str], tls: ssl.SSLContext | None
    ) -> None:
        self._database = database
        self._cluster_id = cluster_id
        self._remotes = remotes
        self._tls = tls
        self._leader: Session | None = None
        self._changed = asyncio.Condition()
        self._has_ended = False

    async def find(self) -> None:
        """Watches all members at once, so that a frozen one costs no time."""
        found: asyncio.Future[Session] = asyncio.get_running_loop().create_future()
        searches = [asyncio.create_task(self._watch(remote, found)) for remote in self._remotes]
        try:
            await asyncio.wait([found], timeout=_SEARCH_SECONDS)
        finally:
            for search in searches:
                search.cancel()
            found.cancel()
            self._leader = None if found.cancelled() else found.result()
        if self._leader is None:
            raise Disconnected("its cluster's leader cannot be reached")
        async with self._changed:
            self._changed.notify_all()

    async def follow(self, probe_interval: float) -> NoReturn:
        """Finds each new leader. Raises `Disconnected` once there is none."""
        while True:
            assert self._leader
            await self._leader.probe_until_closed(probe_interval)
            await self.find()

    async def close(self) -> None:
        self._has_ended = True
        if self._leader:
            self._leader.close("no longer needed")
        async with self._changed:
            self._changed.notify_all()

    async def index(self) -> int:
        """No commit that ended before the call has a higher one."""
        query = {
            "op": "select",
            "table": "Database",
            "where": [["name", "==", self._database], ["leader", "==", True]],
            "columns": ["index"],
        }
        while True:
            leader = await self.session()
            with contextlib.suppress(Disconnected):
                (result,) = await leader.call("transact", [cluster.DATABASE, query])
                if result["rows"]:
                    return int(result["rows"][0]["index"])
                leader.close("it is not the leader")

    async def session(self) -> Session:
        """Waits for a search that is under way."""
        async with self._changed:
            await self._changed.wait_for(lambda: self._has_ended or self._is_linked())
        if self._has_ended or self._leader is None:
            raise Disconnected(f"not connected to the leader of {self._database}")
        return self._leader

    def _is_linked(self) -> bool:
        return self._leader is not None and not self._leader.closed.is_set()

    async def _watch(self, remote: str, found: asyncio.Future[Session]) -> None:
        # Without `index`, which would bring an update for each commit.
        server = Replica({"Database": ("name", "connected", "leader", "cid")})

        def is_chosen() -> bool:
            return found.done() and not found.cancelled() and found.result() is session

        def judge() -> None:
            row = cluster.row_of(server, self._database)
            leads = row and row["leader"] and row["connected"] and row["cid"] == self._cluster_id
            if leads and not found.done():
                found.set_result(session)
            elif not leads and is_chosen():
                session.close("it is not the leader")

        def on_notification(method: str, params: list[Any]) -> None:
            if method == "update2":
                server.apply(params[1])
                judge()

        session = Session(on_notification)
        try:
            with contextlib.suppress(OSError, Disconnected, ProtocolError):
                await session.connect(remote, self._tls)
                about = parse_schema(await session.call("get_schema", [cluster.DATABASE]))
                request = [cluster.DATABASE, cluster.DATABASE, server.monitor_request(about)]
                await session.call("monitor_cond", request, partial(server.load, about))
                judge()
                await session.closed.wait()
        finally:
            if not is_chosen():
                session.close("another member leads")
