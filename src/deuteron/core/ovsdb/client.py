"""Keeps a replica in step with a database, across any number of lost connections."""

import asyncio
import itertools
import logging
import math
import random
import ssl
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NoReturn

from deuteron.core import loops
from deuteron.core.ovsdb import cluster
from deuteron.core.ovsdb.framing import ProtocolError
from deuteron.core.ovsdb.leader import LeaderLink
from deuteron.core.ovsdb.operations import NO_ROW, Clause, Operation
from deuteron.core.ovsdb.replica import Change, Replica, Row
from deuteron.core.ovsdb.schema import Schema, parse_schema
from deuteron.core.ovsdb.session import Disconnected, Session

log = logging.getLogger(__name__)

_CONNECT_TIMEOUT = 5.0
# A connection that ends sooner counts as a failure, or a bad server would be reloaded in a loop.
_STEADY_AFTER = 1.0
_NO_TRANSACTION = "00000000-0000-0000-0000-000000000000"
# The outcome of such a transaction is unknown, as if the connection had been lost.
_CLUSTER_ERRORS = ("cluster error", "not leader", "canceled")
# It changes nothing, but a relay takes it for a write, and so asks the server behind it.
_PAST_A_RELAY: Operation = {"op": "commit", "durable": False}


@dataclass(frozen=True)
class Endpoint:
    remotes: Sequence[str]
    tls: ssl.SSLContext | None = None
    # Seconds of silence before the server is probed; as many again and it is given up. 0: never.
    probe_interval: float = 60.0
    load_timeout: float = 180.0
    # A follower may lag, and has locks of its own.
    leader_only: bool = False
    longest_pause: float = 1.0
    # Any server will do, but each transaction first waits until it shows every earlier commit.
    consistent: bool = False


class Rejected(Exception):
    """The server refused a transaction, and none of it happened."""

    def __init__(self, result: dict[str, Any]) -> None:
        super().__init__(f"{result['error']}: {result.get('details', '')}")
        # Someone else wrote first: a `wait` failed, or a row that we insert is there.
        self.is_conflict = result["error"] in ("timed out", "duplicate uuid")


class Client:
    """While disconnected, the replica keeps what it last saw and `connected` is clear."""

    def __init__(self, database: str, endpoint: Endpoint, replica: Replica, lock: str = "") -> None:
        self.database = database
        self.replica = replica
        self.connected = asyncio.Event()
        self.has_lock = asyncio.Event()
        # It has been connected, or has tried each remote.
        self.has_tried = asyncio.Event()
        self.last_failure = "it has not answered yet"
        # Listeners run inside the protocol, so they should only note where to look.
        self.on_load: list[Callable[[], None]] = []
        self.on_change: list[Callable[[list[Change]], None]] = []
        self._endpoint = endpoint
        self._lock = lock
        self._session: Session | None = None
        self._server = cluster.server_replica()
        self._server_changed = asyncio.Event()
        self._leader: LeaderLink | None = None
        self._progress = cluster.Progress(database, leader_only=endpoint.leader_only)
        # A cluster can send just what has happened since.
        self._last_transaction = _NO_TRANSACTION
        self._conditions_under_way = 0
        self._monitored: dict[str, list[Clause]] = {}

    async def transact(self, operations: Sequence[Operation]) -> list[dict[str, Any]]:
        """Commit, or raise. Either way the replica has caught up when the server has answered."""
        if (session := self._session) is None:
            raise Disconnected(f"not connected to {self.database}")
        if self._leader:
            await self._reach_leaders_index(session, self._leader)
        is_relayed = self._endpoint.consistent and self._about().get("model") == cluster.RELAY
        request = [self.database, *operations, *[_PAST_A_RELAY] * is_relayed]
        try:
            results = await session.call("transact", request)
        except ProtocolError as error:
            results = [{"error": str(error)}]
        for result in results:
            if result and "error" in result:
                if any(words in result["error"] for words in _CLUSTER_ERRORS):
                    session.close(result["error"])
                    raise Disconnected(result["error"])
                raise Rejected(result)
        return list(results[: len(operations)])

    async def catch_up(self) -> None:
        """Return once the replica holds everything that was committed before the call."""
        await self.transact([])

    async def select(
        self, table: str, where: Sequence[Clause], columns: Sequence[str]
    ) -> list[Row]:
        """For what the replica does not hold."""
        query = {"op": "select", "table": table, "where": where, "columns": columns}
        (result,) = await self.transact([query])
        types = self.replica.schema[table]
        return [
            {n: row[n][1] if n == "_uuid" else types[n].decode(row[n]) for n in columns}
            for row in result["rows"]
        ]

    async def is_lock_held(self, lock: str) -> bool | None:
        """OVSDB tells only those who ask for the lock. A relay cannot tell."""
        if (session := self._session) is None:
            raise Disconnected(f"not connected to {self.database}")
        if self._about().get("model") == cluster.RELAY:
            return None
        if lock == self._lock:
            # We have asked for it already, so either we hold it or another does.
            return True
        if self._leader:
            session = await self._leader.session()
        reply = await session.call("lock", [lock])
        await session.call("unlock", [lock])
        return not reply["locked"]

    async def change_conditions(self, conditions: Mapping[str, list[Clause]]) -> None:
        """Return once the replica holds, of these tables, just the rows that meet any clause."""
        self.replica.conditions.update(conditions)
        while True:
            await self.connected.wait()
            wanted = dict(self.replica.conditions)
            changed = {
                t: [{"where": w or NO_ROW}]
                for t, w in wanted.items()
                if self._monitored.get(t) != w
            }
            assert self._session
            session = self._session
            self._conditions_under_way += 1
            try:
                if changed:
                    self._last_transaction = _NO_TRANSACTION
                    await session.call(
                        "monitor_cond_change", [self.database, self.database, changed]
                    )
                    self._monitored = wanted
                    await self.catch_up()
                return
            except Disconnected:
                self.connected.clear()
            finally:
                self._conditions_under_way -= 1

    async def run(self) -> NoReturn:
        failures, remotes = 0, self._endpoint.remotes
        told: set[str] = set()
        # Spread the clients that may use any server.
        for remote in itertools.cycle(random.sample(remotes, len(remotes))):
            session, opened_at = Session(self._on_notification), math.inf
            try:
                await self._open(session, remote)
                log.info("Connected to %s at %s", self.database, remote)
                opened_at, told = time.monotonic(), set()
                await self._watch(session)
            except (OSError, Disconnected, ProtocolError) as error:
                session.close(str(error) or "timed out")
            finally:
                was_connected = self._session is not None
                await self._drop(session, "shutting down")
            failures = 1 if time.monotonic() - opened_at > _STEADY_AFTER else failures + 1
            # Passing a follower on the way to the leader is no news.
            is_news = was_connected or (failures >= len(remotes) and session.why_closed not in told)
            level = logging.WARNING if is_news else logging.DEBUG
            log.log(level, "No %s at %s: %s", self.database, remote, session.why_closed)
            if is_news:
                told.add(session.why_closed)
            self.last_failure = f"{remote}: {session.why_closed}"
            rounds, tried = divmod(failures, len(remotes))
            if not tried:
                self.has_tried.set()
                await asyncio.sleep(loops.backoff(rounds, 0.02, self._endpoint.longest_pause))
        raise AssertionError("there is no remote")

    async def _drop(self, session: Session, reason: str) -> None:
        self.connected.clear()
        self.has_lock.clear()
        self._session = None
        session.close(reason)
        self._note_server_change()
        leader, self._leader = self._leader, None
        if leader:
            await leader.close()

    async def _open(self, session: Session, remote: str) -> None:
        async with asyncio.timeout(_CONNECT_TIMEOUT):
            await session.connect(remote, self._endpoint.tls)
            # Otherwise a member that takes a snapshot from its leader, or a schema of the same
            # version, ends our monitor and does not say so.
            await session.call("set_db_change_aware", [True])
            about = parse_schema(await session.call("get_schema", [cluster.DATABASE]))
            request = [cluster.DATABASE, cluster.DATABASE, self._server.monitor_request(about)]
            await session.call("monitor_cond", request, partial(self._server.load, about))
        self._require_fit()
        endpoint = self._endpoint
        if endpoint.consistent and (row := self._about())["model"] == cluster.CLUSTERED:
            self._leader = LeaderLink(self.database, row["cid"], endpoint.remotes, endpoint.tls)
            await self._leader.find()
        async with asyncio.timeout(self._endpoint.load_timeout):
            schema = parse_schema(await session.call("get_schema", [self.database]))
            if missing := self.replica.missing_from(schema):
                raise ProtocolError(f"its schema lacks {', '.join(missing)}")
            conditions = dict(self.replica.conditions)
            can_resume = (schema, conditions) == (self.replica.schema, self._monitored)
            since = self._last_transaction if can_resume else _NO_TRANSACTION
            request = [self.database, self.database, self.replica.monitor_request(schema), since]
            await session.call(
                "monitor_cond_since", request, partial(self._load, session, schema, conditions)
            )
            if self._lock:
                await session.call("lock", [self._lock], self._note_lock)

    def _load(
        self,
        session: Session,
        schema: Schema,
        conditions: dict[str, list[Clause]],
        reply: list[Any],
    ) -> None:
        is_resumed, transaction, rows = reply
        self._session, self._monitored = session, conditions
        if is_resumed:
            self._apply(transaction, rows)
        else:
            self._last_transaction = _NO_TRANSACTION
            self.replica.load(schema, rows)
            self._last_transaction = transaction
        self.connected.set()
        self.has_tried.set()
        for listener in () if is_resumed else self.on_load:
            listener()

    def _apply(self, transaction: str, rows: dict[str, Any]) -> None:
        # Should this fail half way, only a whole snapshot mends the replica.
        self._last_transaction = _NO_TRANSACTION
        changes = self.replica.apply(rows)
        for listener in self.on_change:
            listener(changes)
        if not self._conditions_under_way:
            self._last_transaction = transaction

    def _note_lock(self, reply: dict[str, bool]) -> None:
        if reply["locked"]:
            self.has_lock.set()

    def _require_fit(self) -> None:
        if objection := self._progress.objection(self._server):
            raise Disconnected(objection)

    async def _watch(self, session: Session) -> None:
        interval = self._endpoint.probe_interval

        async def follow(leader: LeaderLink) -> None:
            try:
                await leader.follow(interval)
            except Disconnected as error:
                session.close(str(error))

        following = self._leader and asyncio.create_task(follow(self._leader))
        try:
            await session.probe_until_closed(interval)
        finally:
            if following:
                following.cancel()

    async def _reach_leaders_index(self, session: Session, leader: LeaderLink) -> None:
        index = await leader.index()
        while not session.closed.is_set() and (self._about().get("index") or 0) < index:
            await self._server_changed.wait()

    def _about(self) -> Row:
        return cluster.row_of(self._server, self.database) or {}

    def _note_server_change(self) -> None:
        self._server_changed.set()
        self._server_changed = asyncio.Event()

    def _on_notification(self, method: str, params: list[Any]) -> None:
        if method == "update3":
            self._apply(params[1], params[2])
        elif method == "update2":
            self._server.apply(params[1])
            self._require_fit()
            self._note_server_change()
        elif method == "monitor_canceled":
            # It says the same when it stops, and when it converts or replaces the database.
            raise Disconnected("the server has closed the database")
        elif method == "locked":
            self.has_lock.set()
        elif method == "stolen":
            self.has_lock.clear()
