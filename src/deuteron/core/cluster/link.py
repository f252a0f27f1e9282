"""An API worker asks the OVN worker on its machine to write some keys, and waits for the answer.

This is only a shortcut. The keys are pending in SQL, where any OVN worker finds them, and where the
API worker watches them if it has no link. The socket has a name and no file, so it needs no folder
and ends with its process. Each message is a line of JSON.
"""

import asyncio
import contextlib
import hashlib
import itertools
import os
import socket
import struct
import time
from collections.abc import Callable, Collection
from functools import partial
from typing import NamedTuple, NoReturn

import msgspec

from deuteron.core import loops
from deuteron.core.config.settings import ServerSettings
from deuteron.core.db import pending
from deuteron.core.db.database import Database
from deuteron.core.errors import Unavailable
from deuteron.core.keys import Key
from deuteron.core.ovn.rows import PROJECTION_VERSION
from deuteron.core.reconcile.writer import NorthWriter

_LONGEST_LINE = 2**28
_POLL_INTERVAL = 0.5


class _Request(NamedTuple):
    number: int
    project_id: str
    keys: list[Key]


class _Reply(NamedTuple):
    # 0: it only tells of the worker's state.
    number: int
    is_written: bool
    is_ready: bool
    has_frozen_keys: bool


_encode = msgspec.json.Encoder().encode
_decode_request = msgspec.json.Decoder(_Request).decode
_decode_reply = msgspec.json.Decoder(_Reply).decode


def shared_name(settings: ServerSettings) -> str:
    """The same for all of a cloud's servers on one machine."""
    cloud = f"{settings.database.connection} {settings.ovsdb.ovn_nb_connection}"
    digest = hashlib.sha256(cloud.encode()).hexdigest()[:16]
    return f"deuteron-{PROJECTION_VERSION}-{os.geteuid()}-{digest}"


def listen(name: str) -> socket.socket | None:
    """None if another process has the name."""
    listener = socket.socket(socket.AF_UNIX)
    try:
        listener.bind(f"\0{name}")
    except OSError:
        listener.close()
        return None
    listener.listen()
    return listener


def _connect(name: str) -> socket.socket:
    """uvloop itself connects only to sockets that have a file."""
    with contextlib.ExitStack() as unless_connected:
        connection = unless_connected.enter_context(socket.socket(socket.AF_UNIX))
        connection.setblocking(False)
        connection.connect(f"\0{name}")
        unless_connected.pop_all()
    return connection


def _is_our_user(stream: asyncio.StreamWriter) -> bool:
    """Any user can bind or connect to a name."""
    credentials = stream.get_extra_info("socket").getsockopt(
        socket.SOL_SOCKET, socket.SO_PEERCRED, 12
    )
    return bool(struct.unpack("iII", credentials)[1] == os.geteuid())


class LinkServer:
    def __init__(self, writer: NorthWriter) -> None:
        self._writer = writer
        # The state that each has last been told.
        self._streams: dict[asyncio.StreamWriter, _Reply] = {}

    async def serve(self, listener: socket.socket) -> NoReturn:
        server = await asyncio.start_unix_server(self._accept, sock=listener, limit=_LONGEST_LINE)
        try:
            while True:
                if self._state().is_ready:
                    await asyncio.sleep(_POLL_INTERVAL)
                else:
                    await loops.wait(self._writer.north.connected, _POLL_INTERVAL)
                    await loops.wait(self._writer.restore_guard.is_judged, _POLL_INTERVAL)
                for stream, told in self._streams.items():
                    if told != self._state():
                        self._tell(stream)
        finally:
            server.close()
            for stream in self._streams:
                stream.close()

    async def serve_when_free(self, name: str) -> NoReturn:
        while (listener := listen(name)) is None:  # noqa: ASYNC110
            await asyncio.sleep(_POLL_INTERVAL)
        await self.serve(listener)

    def _state(self) -> _Reply:
        guard = self._writer.restore_guard
        is_ready = self._writer.north.connected.is_set() and guard.is_judged.is_set()
        return _Reply(0, False, is_ready, guard.has_frozen_keys)

    async def _accept(self, lines: asyncio.StreamReader, stream: asyncio.StreamWriter) -> None:
        # Python 3.11 logs an error for a handler that is cancelled.
        with contextlib.suppress(OSError, EOFError, asyncio.CancelledError):
            if _is_our_user(stream):
                self._tell(stream)
                while True:
                    number, project_id, keys = _decode_request(await lines.readuntil())
                    outcome = self._writer.reconciler.enqueue_urgent(keys, project_id)
                    outcome.add_done_callback(partial(self._answer, stream, number))
        self._streams.pop(stream, None)
        stream.close()

    def _answer(
        self, stream: asyncio.StreamWriter, number: int, failed: asyncio.Future[set[Key]]
    ) -> None:
        if stream in self._streams:
            self._tell(stream, number, is_written=not failed.result())

    def _tell(
        self, stream: asyncio.StreamWriter, number: int = 0, *, is_written: bool = False
    ) -> None:
        self._streams[stream] = state = self._state()
        _send(stream, state._replace(number=number, is_written=is_written))


def _send(stream: asyncio.StreamWriter, message: _Request | _Reply) -> None:
    if not stream.is_closing():
        stream.write(_encode(message) + b"\n")


class LinkClient:
    def __init__(self, name: str, database: Database, *, startup_wait: float) -> None:
        """For `startup_wait` seconds, writes wait until NB has been compared with SQL."""
        self.is_ready = asyncio.Event()
        # Told when `is_ready` changes.
        self.on_change: Callable[[], None] = lambda: None
        self._name = name
        self._database = database
        self._startup_ends = time.monotonic() + startup_wait
        self._has_frozen_keys = False
        self._stream: asyncio.StreamWriter | None = None
        self._numbers = itertools.count(1)
        # None: the link has been lost.
        self._answers: dict[int, asyncio.Future[bool | None]] = {}

    @property
    def leaves_keys_to_servers(self) -> bool:
        return not self.is_ready.is_set()

    async def run(self) -> NoReturn:
        for failures in itertools.count(1):
            with contextlib.suppress(OSError, EOFError):
                await self._follow()
            await asyncio.sleep(loops.backoff(failures, 0.005, 0.1))
        raise AssertionError("the count never ends")

    async def wait_at_startup(self) -> None:
        if not self.is_ready.is_set():
            await loops.wait(self.is_ready, self._startup_ends - time.monotonic())

    async def may_meet_frozen_keys(self) -> bool:
        await self.wait_at_startup()
        return self._has_frozen_keys or not self.is_ready.is_set()

    async def write(self, keys: Collection[Key], project_id: str) -> bool:
        """An OVN worker that is not ready is asked too, since it may be the first that is."""
        number, wanted = next(self._numbers), dict[Key, int]()
        answer, is_asked = asyncio.Future[bool | None](), False
        try:
            for polls in itertools.count(1):
                if self._stream and not is_asked:
                    self._answers[number], is_asked = answer, True
                    _send(self._stream, _Request(number, project_id, [*keys]))
                pause = (
                    _POLL_INTERVAL
                    if self.is_ready.is_set()
                    else loops.backoff(polls // 8, 0.015, 0.25)
                )
                if (await asyncio.wait([answer], timeout=pause))[0]:
                    if (is_written := answer.result()) is not None:
                        return is_written
                    answer, is_asked = asyncio.Future(), False
                if not self.is_ready.is_set() and await self._are_applied(keys, wanted):
                    break
            return True
        finally:
            self._answers.pop(number, None)

    async def _are_applied(self, keys: Collection[Key], wanted: dict[Key, int]) -> bool:
        """Others may go on changing these keys, so `wanted` keeps the first generations seen."""
        with contextlib.suppress(Unavailable):
            found = await self._database.read(partial(pending.read, keys=keys))
            wanted.update({key: its.wanted for key, its in found.items() if key not in wanted})
            return all(its.applied >= wanted[key] for key, its in found.items())
        return False

    async def _follow(self) -> None:
        lines, self._stream = await asyncio.open_unix_connection(sock=_connect(self._name))
        try:
            if _is_our_user(self._stream):
                await self._take_replies(lines)
        finally:
            self._stream.close()
            self._stream = None
            self._set_ready(is_ready=False)
            while self._answers:
                self._answers.popitem()[1].set_result(None)

    async def _take_replies(self, lines: asyncio.StreamReader) -> NoReturn:
        while True:
            reply = _decode_reply(await lines.readuntil())
            self._has_frozen_keys = reply.has_frozen_keys
            if answer := self._answers.pop(reply.number, None):
                answer.set_result(reply.is_written)
            self._set_ready(is_ready=reply.is_ready)

    def _set_ready(self, *, is_ready: bool) -> None:
        if is_ready != self.is_ready.is_set():
            (self.is_ready.set if is_ready else self.is_ready.clear)()
            self.on_change()
