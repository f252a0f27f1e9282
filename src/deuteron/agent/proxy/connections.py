"""Accepts connections, and bounds how many each guest may hold and for how long."""

import asyncio
import contextlib
import logging
import socket
from collections.abc import Sequence
from typing import cast

from aiohttp import web

from deuteron.agent.proxy import messages as m
from deuteron.agent.proxy.agent_link import AgentLink
from deuteron.agent.proxy.handler import Handler
from deuteron.agent.proxy.limits import Shares
from deuteron.core.config.agent import GuestLimits

_MOST_HEADERS = 64
_LONGEST_LINE = 8190
_PAUSE_WITHOUT_DESCRIPTORS = 0.1

# aiohttp would log a traceback for each malformed request.
_silent = logging.Logger("silent", logging.CRITICAL)


class _Connection(web.RequestHandler):
    """Whenever it is the guest's turn to send or to read, a deadline runs."""

    def __init__(self, server: web.Server, origin: m.Who | None, limits: GuestLimits) -> None:
        super().__init__(
            server,
            loop=asyncio.get_running_loop(),
            logger=_silent,
            access_log=None,  # type: ignore[arg-type]
            keepalive_timeout=max(limits.timeout_http_keep_alive, limits.timeout_http_request),
            max_headers=_MOST_HEADERS,
            max_line_size=_LONGEST_LINE,
            max_field_size=_LONGEST_LINE,
            read_bufsize=16 * 1024,
            auto_decompress=False,
            lingering_time=1,
        )
        self.origin = origin
        self.is_over = asyncio.Event()
        self._limits = limits
        self._deadline: asyncio.TimerHandle | None = None
        self._is_idle = True
        self._is_half_closed = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self._connection = cast(asyncio.Transport, transport)
        self._allow(self._limits.timeout_http_request)

    def data_received(self, data: bytes) -> None:
        if data and self._is_idle:
            self._is_idle = False
            self._allow(self._limits.timeout_http_request)
        super().data_received(data)

    def eof_received(self) -> bool:  # type: ignore[override]
        """Some clients close their half as soon as they have asked."""
        self._is_half_closed = True
        return not self._is_idle

    def connection_lost(self, exc: BaseException | None) -> None:
        super().connection_lost(exc)
        self._allow(None)
        self.is_over.set()

    async def answer(self, handler: Handler, request: web.BaseRequest) -> web.Response:
        self._is_idle = False
        self._allow(None)
        try:
            response = await handler.answer(request, self.origin)
            if self._is_half_closed:
                response.force_close()
            self._allow(self._limits.timeout_client)
            with contextlib.suppress(ConnectionError):
                await response.prepare(request)
                await response.write_eof()
            return response
        finally:
            self._is_idle = True
            self._allow(None if self.is_over.is_set() else self._limits.timeout_http_keep_alive)

    def _allow(self, seconds: float | None) -> None:
        if self._deadline:
            self._deadline.cancel()
        loop = asyncio.get_running_loop()
        self._deadline = loop.call_later(seconds, self._connection.abort) if seconds else None


class Listeners:
    def __init__(self, agent: AgentLink, handler: Handler, limits: GuestLimits) -> None:
        self._agent = agent
        self._handler = handler
        self._limits = limits
        self._loop = asyncio.get_running_loop()
        self._server = web.Server(self._answer, handler_cancellation=True)
        self._open = Shares(limits.connections)
        self._listeners: dict[str, Sequence[socket.socket]] = {}
        self._tasks: dict[str, set[asyncio.Task[None]]] = {}

    def replace(self, network_id: str, listeners: Sequence[socket.socket]) -> None:
        for old in self._listeners.pop(network_id, ()):
            self._loop.remove_reader(old.fileno())
            old.close()
        if not listeners:
            for task in self._tasks.pop(network_id, ()):
                task.cancel()
            return
        self._listeners[network_id] = listeners
        self._tasks.setdefault(network_id, set())
        for listener in listeners:
            listener.setblocking(False)
            self._watch(network_id, listener)

    def _watch(self, network_id: str, listener: socket.socket) -> None:
        if listener.fileno() >= 0:
            self._loop.add_reader(listener.fileno(), self._accept, network_id, listener)

    def _accept(self, network_id: str, listener: socket.socket) -> None:
        """One at a time, so that the networks take turns."""
        try:
            accepted, peer = listener.accept()
        except (BlockingIOError, ConnectionAbortedError):
            return
        except OSError as error:
            self._agent.complain("accept", f"Cannot accept a connection: {error}")
            self._loop.remove_reader(listener.fileno())
            self._loop.call_later(_PAUSE_WITHOUT_DESCRIPTORS, self._watch, network_id, listener)
            return
        if network_id == m.FROM_HAPROXY:
            work = self._converse(accepted, None)
        else:
            work = self._admit(accepted, m.Who(network_id, peer[0].partition("%")[0]))
        tasks, task = self._tasks[network_id], self._loop.create_task(work)
        tasks.add(task)
        task.add_done_callback(tasks.discard)

    async def _admit(self, accepted: socket.socket, origin: m.Who) -> None:
        with accepted:
            caller = await self._agent.identify(origin.network_id, origin.address)
            # A guest without port security can make up addresses, so all strangers share.
            holder = origin.network_id if isinstance(caller, str) else caller.port_id
            if not self._open.take(holder):
                who = f"{origin.address} on network {origin.network_id}"
                self._agent.complain(holder, f"Refused {who}: it has too many connections")
                return
            try:
                await self._converse(accepted, origin)
            finally:
                self._open.give_back(holder)

    async def _converse(self, accepted: socket.socket, origin: m.Who | None) -> None:
        connection = _Connection(self._server, origin, self._limits)
        with accepted, contextlib.suppress(OSError):
            transport, _ = await self._loop.connect_accepted_socket(lambda: connection, accepted)
            try:
                await connection.is_over.wait()
            finally:
                transport.abort()

    async def _answer(self, request: web.BaseRequest) -> web.Response:
        try:
            return await cast(_Connection, request.protocol).answer(self._handler, request)
        except Exception as error:
            self._agent.complain("fault", f"Cannot answer a request: {error!r}")
            raise
