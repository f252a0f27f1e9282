"""Measures an outage with a steady stream of datagrams that come back."""

import contextlib
import socket
import threading
import time
from itertools import pairwise

from deuteron.lab.processes import wait_for

INTERVAL = 0.01
_PORT = 7007
_LONGEST_RUN = 120


class Stream:
    """From one machine to an address, which any of the `echoes` answers for."""

    def __init__(self, source, address, *echoes):
        self._sockets = contextlib.ExitStack()
        self._client, *self._servers = (
            self._sockets.enter_context(machine.namespace.socket(kind=socket.SOCK_DGRAM))
            for machine in (source, *echoes)
        )
        self._address, self._is_over, self._answered = address, threading.Event(), []
        self._thread = threading.Thread(target=self._run)

    def __enter__(self):
        for each in (self._client, *self._servers):
            each.setblocking(False)
        for server in self._servers:
            server.bind(("", _PORT))
        self._thread.start()
        try:
            self.wait_until_flowing()
        except BaseException:
            self.__exit__()
            raise
        del self._answered[:-1]
        return self

    def __exit__(self, *_):
        self._is_over.set()
        self._thread.join()
        self._sockets.close()

    def wait_until_flowing(self):
        count = len(self._answered)
        wait_for("the stream to flow", lambda: len(self._answered) > count + 20, timeout=30)

    @property
    def longest_gap(self):
        return max(later - earlier for earlier, later in pairwise(self._answered))

    def _run(self):
        deadline = time.monotonic() + _LONGEST_RUN
        while not self._is_over.wait(INTERVAL) and time.monotonic() < deadline:
            with contextlib.suppress(OSError):
                self._client.sendto(b"?", (self._address, _PORT))
            for server in self._servers:
                with contextlib.suppress(OSError):
                    while True:
                        server.sendto(*server.recvfrom(1))
            with contextlib.suppress(OSError):
                while self._client.recv(1):
                    self._answered.append(time.monotonic())
