"""The limits that must hold before a request reaches the application."""

import asyncio
import logging
from typing import ClassVar

import msgspec
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from deuteron.core.api.errors import error_body

log = logging.getLogger(__name__)

MAX_URL_LENGTH = 16 * 1024
MAX_HEAD_SIZE = 64 * 1024

_REFUSALS = {
    400: ("Bad Request", "The request is not valid HTTP."),
    408: ("Request Timeout", "The request's headers did not arrive in time."),
    414: ("Request-URI Too Long", f"The URL exceeds {MAX_URL_LENGTH} bytes."),
    431: ("Request Header Fields Too Large", f"The headers exceed {MAX_HEAD_SIZE} bytes."),
}
_SLICE = 8192


def limited_protocol(seconds: float) -> type[HttpToolsProtocol]:
    return type("Protocol", (_Limited,), {"seconds_for_a_head": seconds})


class _Limited(HttpToolsProtocol):
    seconds_for_a_head: ClassVar[float]
    _deadline: asyncio.TimerHandle | None = None
    # None while a body is read.
    _head_size: int | None = 0
    _refusal = 400

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_timer()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timer()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        # Any byte stops uvicorn's idle timer, so ours takes over.
        if self.cycle is None or self.cycle.response_complete:
            self._start_timer()
        # The parser keeps an unfinished header to itself, so we count what it is given.
        while self._head_size is not None and data and not self.transport.is_closing():
            piece, data = data[:_SLICE], data[_SLICE:]
            self._head_size += len(piece)
            if self._head_size > MAX_HEAD_SIZE:
                self._refuse(431)
            else:
                super().data_received(piece)
        if data and not self.transport.is_closing():
            super().data_received(data)

    def on_url(self, url: bytes) -> None:
        super().on_url(url)
        if len(self.url) > MAX_URL_LENGTH:
            self._refusal = 414
            raise ValueError("URL too long")

    def on_headers_complete(self) -> None:
        self._head_size = None
        self._stop_timer()
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._head_size = 0
        # The rest of a body that was refused early has arrived; the connection is idle again.
        if self.cycle.response_complete:
            self._start_timer()
        super().on_message_complete()

    def send_400_response(self, msg: str) -> None:
        self._refuse(self._refusal)

    def _start_timer(self) -> None:
        if self._deadline is None:
            self._deadline = self.loop.call_later(self.seconds_for_a_head, self._refuse, 408)

    def _stop_timer(self) -> None:
        if self._deadline is not None:
            self._deadline.cancel()
            self._deadline = None

    def _refuse(self, status: int) -> None:
        phrase, message = _REFUSALS[status]
        type_ = "HTTP" + phrase.replace(" ", "").replace("-", "")
        body = msgspec.json.encode(error_body(type_, message))
        head = f"HTTP/1.1 {status} {phrase}\r\nContent-Type: application/json\r\n"
        head += f"Content-Length: {len(body)}\r\nConnection: close\r\n\r\n"
        if not self.transport.is_closing():
            log.info("Refused a request with %d: %s", status, message)
            self.transport.write(head.encode() + body)
            self.transport.close()
