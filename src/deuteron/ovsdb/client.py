"""Keeps a replica in step with a database, across any number of lost connections."""

import asyncio
import itertools
import logging
import ssl
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

from deuteron.model import loops
from deuteron.ovsdb.framing import ProtocolError
from deuteron.ovsdb.operations import Operation
from deuteron.ovsdb.replica import Change, Replica
from deuteron.ovsdb.schema import parse_schema
from deuteron.ovsdb.session import Disconnected, Session

log = logging.getLogger(__name__)

_CONNECT_TIMEOUT = 5.0
_LONGEST_PAUSE = 1.0


@dataclass(frozen=True)
class Endpoint:
    remotes: Sequence[str]
    tls: ssl.SSLContext | None = None
    # Seconds of silence before the server is probed; as many again and it is given up. 0: never.
    probe_interval: float = 60.0
    load_timeout: float = 180.0


class Rejected(Exception):
    """The server refused a transaction, and none of it happened."""

    def __init__(self, result: dict[str, Any]) -> None:
        super().__init__(f"{result['error']}: {result.get('details', '')}")
        # Someone else wrote first: a `wait` failed, or a row that we insert is there.
        self.is_conflict = result["error"] in ("timed out", "duplicate uuid")


class Client:
    """While disconnected, the replica keeps what it last saw and `connected` is clear."""

    def __init__(self, database: str, endpoint: Endpoint, replica: Replica) -> None:
        self.database = database
        self.replica = replica
        self.connected = asyncio.Event()
        # Listeners run inside the protocol, so they should only note where to look.
        self.on_load: list[Callable[[], None]] = []
        self.on_change: list[Callable[[list[Change]], None]] = []
        self._endpoint = endpoint
        self._session: Session | None = None

    @property
    def has_loaded(self) -> bool:
        return bool(self.replica.schema)

    async def transact(self, operations: Sequence[Operation]) -> list[dict[str, Any]]:
        """Commit, or raise. Either way the replica has caught up when the server has answered."""
        if self._session is None:
            raise Disconnected(f"not connected to {self.database}")
        try:
            results = await self._session.call("transact", [self.database, *operations])
        except ProtocolError as error:
            raise Rejected({"error": str(error)}) from None
        for result in results:
            if result and "error" in result:
                raise Rejected(result)
        return list(results)

    async def catch_up(self) -> None:
        """Return once the replica holds everything that was committed before the call."""
        await self.transact([])

    async def run(self) -> NoReturn:
        failures = 0
        remotes = itertools.cycle(self._endpoint.remotes)
        while True:
            remote, session = next(remotes), Session(self._on_notification)
            try:
                await self._open(session, remote)
                log.info("Connected to %s at %s", self.database, remote)
                failures = 0
                await self._watch(session)
            except (OSError, Disconnected, ProtocolError) as error:
                session.close(str(error) or "timed out")
            finally:
                self.connected.clear()
                self._session = None
                session.close("shutting down")
            failures += 1
            if failures <= len(self._endpoint.remotes):
                log.warning("No %s at %s: %s", self.database, remote, session.why_closed)
            await asyncio.sleep(loops.backoff(failures, 0.02, _LONGEST_PAUSE))

    async def _open(self, session: Session, remote: str) -> None:
        async with asyncio.timeout(_CONNECT_TIMEOUT):
            await session.connect(remote, self._endpoint.tls)
        async with asyncio.timeout(self._endpoint.load_timeout):
            schema = parse_schema(await session.call("get_schema", [self.database]))
            if missing := self.replica.missing_from(schema):
                raise ProtocolError(f"its schema lacks {', '.join(missing)}")

            def load(snapshot: dict[str, Any]) -> None:
                self.replica.load(schema, snapshot)
                self._session = session
                self.connected.set()
                for listener in self.on_load:
                    listener()

            request = [self.database, None, self.replica.monitor_request()]
            await session.call("monitor_cond", request, load)

    async def _watch(self, session: Session) -> None:
        interval = self._endpoint.probe_interval or None
        heard_at, probed = session.heard_at, False
        while not await loops.wait(session.closed, interval):
            if session.heard_at != heard_at:
                heard_at, probed = session.heard_at, False
            elif probed:
                session.close("the server does not answer")
            else:
                session.probe()
                probed = True

    def _on_notification(self, method: str, params: list[Any]) -> None:
        if method == "update2":
            changes = self.replica.apply(params[1])
            for listener in self.on_change:
                listener(changes)
