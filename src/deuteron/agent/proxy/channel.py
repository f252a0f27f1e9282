"""Typed messages, with sockets attached, over one end of a socket pair."""

import asyncio
import os
import socket
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

import msgspec

T = TypeVar("T")

_LARGEST_MESSAGE = 64 * 1024
_MOST_SOCKETS = 4
# A peer that is so far behind has stopped reading.
_LONGEST_QUEUE = 100_000

_encode = msgspec.msgpack.Encoder().encode


class Channel(Generic[T]):
    def __init__(
        self,
        end: socket.socket,
        incoming: Any,
        on_message: Callable[[T, list[socket.socket]], None],
        on_close: Callable[[], None],
    ) -> None:
        self._end = end
        self._decode = msgspec.msgpack.Decoder(incoming).decode
        self._on_message, self._on_close = on_message, on_close
        self._queue: deque[tuple[bytes, list[int]]] = deque()
        self._is_blocked = False
        self._loop = asyncio.get_running_loop()
        end.setblocking(False)
        self._loop.add_reader(end.fileno(), self._read)

    def send(self, message: msgspec.Struct, sockets: Sequence[socket.socket] = ()) -> None:
        if self._end.fileno() < 0:
            return
        # The caller may close its sockets while the message still waits.
        self._queue.append((_encode(message), [os.dup(each.fileno()) for each in sockets]))
        if len(self._queue) > _LONGEST_QUEUE:
            self.close()
        elif not self._is_blocked:
            self._write()

    def close(self) -> None:
        if self._end.fileno() < 0:
            return
        self._loop.remove_reader(self._end.fileno())
        self._loop.remove_writer(self._end.fileno())
        self._end.close()
        while self._queue:
            self._pop()
        self._on_close()

    def _write(self) -> None:
        try:
            while self._queue:
                data, descriptors = self._queue[0]
                socket.send_fds(self._end, [data], descriptors)
                self._pop()
        except BlockingIOError:
            self._is_blocked = True
            self._loop.add_writer(self._end.fileno(), self._write)
        except OSError:
            self.close()
        else:
            if self._is_blocked:
                self._is_blocked = False
                self._loop.remove_writer(self._end.fileno())

    def _pop(self) -> None:
        for descriptor in self._queue.popleft()[1]:
            os.close(descriptor)

    def _read(self) -> None:
        try:
            data, descriptors, _, _ = socket.recv_fds(self._end, _LARGEST_MESSAGE, _MOST_SOCKETS)
            sockets = [socket.socket(fileno=descriptor) for descriptor in descriptors]
            message = self._decode(data)
        except BlockingIOError:
            return
        # The end of the stream is an empty message, and so a malformed one.
        except (OSError, msgspec.DecodeError):
            self.close()
        else:
            self._on_message(message, sockets)
