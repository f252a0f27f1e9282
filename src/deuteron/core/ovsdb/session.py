"""One JSON-RPC connection to an OVSDB server."""

import asyncio
import itertools
import ssl
from collections.abc import Callable, Sequence
from typing import Any, cast

import msgspec

from deuteron.core import loops
from deuteron.core.ovsdb.framing import Framer, ProtocolError

_encode = msgspec.json.Encoder().encode


class Disconnected(Exception):
    """There was no reply. A transaction may have committed all the same."""


class Session(asyncio.Protocol):
    def __init__(self, on_notification: Callable[[str, list[Any]], None]) -> None:
        self._loop = asyncio.get_running_loop()
        self._on_notification = on_notification
        self._framer = Framer()
        self._ids = itertools.count()
        self._calls: dict[int, tuple[asyncio.Future[Any], Callable[[Any], None] | None]] = {}
        self._transport: asyncio.Transport
        self.heard_at = self._loop.time()
        self.closed = asyncio.Event()
        self.why_closed = ""

    async def connect(self, remote: str, tls: ssl.SSLContext | None) -> None:
        scheme, _, address = remote.partition(":")
        if scheme == "unix":
            await self._loop.create_unix_connection(lambda: self, address)
        else:
            host, _, port = address.rpartition(":")
            context = tls if scheme == "ssl" else None
            await self._loop.create_connection(
                lambda: self, host.strip("[]"), int(port), ssl=context
            )

    async def call(
        self, method: str, params: Sequence[Any], on_result: Callable[[Any], None] | None = None
    ) -> Any:
        """`on_result` runs before any later message is handled; the caller resumes after."""
        if self.closed.is_set():
            raise Disconnected(self.why_closed)
        call_id, reply = next(self._ids), self._loop.create_future()
        self._transport.write(_encode({"id": call_id, "method": method, "params": params}))
        self._calls[call_id] = reply, on_result
        return await reply

    async def probe_until_closed(self, interval: float) -> None:
        """Probes a server that has been silent for the interval, and gives it up after another."""
        heard_at, probed = self.heard_at, False
        while not await loops.wait(self.closed, interval or None):
            if self.heard_at != heard_at:
                heard_at, probed = self.heard_at, False
            elif probed:
                self.close("the server does not answer")
            else:
                self._transport.write(_encode({"id": "probe", "method": "echo", "params": []}))
                probed = True

    def close(self, reason: str) -> None:
        if self.closed.is_set():
            return
        self.why_closed = reason
        self.closed.set()
        if hasattr(self, "_transport"):
            self._transport.abort()
        for reply, _ in self._calls.values():
            if not reply.done():
                reply.set_exception(Disconnected(reason))

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def connection_lost(self, exc: Exception | None) -> None:
        self.close(str(exc or "the server closed the connection"))

    def data_received(self, data: bytes) -> None:
        try:
            for message in self._framer.feed(data):
                self._handle(message)
        except Exception as error:
            # The replica may have missed an update, and only a new snapshot mends that.
            self.close(str(error) if isinstance(error, Disconnected) else repr(error))
        self.heard_at = self._loop.time()

    def _handle(self, message: dict[str, Any]) -> None:
        method = message.get("method")
        if method == "echo":
            reply = {"id": message["id"], "result": message["params"], "error": None}
            self._transport.write(_encode(reply))
        elif method is not None:
            self._on_notification(method, message["params"])
        elif message["id"] in self._calls:
            future, on_result = self._calls[message["id"]]
            error = message.get("error")
            if on_result and not error:
                on_result(message["result"])
            del self._calls[message["id"]]
            if future.done():
                return
            if error:
                future.set_exception(ProtocolError(str(error)))
            else:
                future.set_result(message["result"])
