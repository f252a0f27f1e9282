"""Calls the metadata service from inside guests. It runs in the lab, and takes jobs as JSON lines.

It is a process of its own, so that it shares no interpreter lock with the stand-in Nova.
"""

import ctypes
import itertools
import json
import os
import select
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from deuteron.core.names import METADATA_IPV4

_REQUEST = b"GET /latest/meta-data/hostname HTTP/1.1\r\nHost: metadata\r\nConnection: close\r\n\r\n"
_CLONE_NEWNET = 0x40000000
_REPLY_TIMEOUT = 60
_KNOCK_INTERVAL = 0.01
_MOST_KNOCKS = 20

_libc = ctypes.CDLL(None, use_errno=True)


class Caller:
    def __init__(self, name: str, namespace: str) -> None:
        self._name = name.encode()
        self._namespace = os.open(namespace, os.O_RDONLY)

    def is_served(self) -> bool:
        with self._socket() as connection:
            connection.settimeout(_REPLY_TIMEOUT)
            return not connection.connect_ex((METADATA_IPV4, 80)) and self._ask(connection)

    def first_served(self, deadline: float) -> float | None:
        """TCP would repeat a lost SYN only after a second, so new ones are sent meanwhile."""
        knocks: list[socket.socket] = []
        try:
            while time.monotonic() < deadline:
                knocks.append(knock := self._socket())
                knock.setblocking(False)
                knock.connect_ex((METADATA_IPV4, 80))
                if len(knocks) > _MOST_KNOCKS:
                    knocks.pop(0).close()
                for answered in select.select([], knocks, [], _KNOCK_INTERVAL)[1][:1]:
                    if self._ask(answered):
                        return time.monotonic()
                    knocks.remove(answered)
                    answered.close()
                    time.sleep(_KNOCK_INTERVAL)
            return None
        finally:
            for knock in knocks:
                knock.close()

    def _socket(self) -> socket.socket:
        if _libc.setns(self._namespace, _CLONE_NEWNET):
            raise OSError(ctypes.get_errno(), "cannot enter the guest")
        return socket.socket()

    def _ask(self, connection: socket.socket) -> bool:
        """Only the guest's own name counts as an answer."""
        reply = b""
        try:
            connection.settimeout(_REPLY_TIMEOUT)
            connection.sendall(_REQUEST)
            while not reply.endswith(b"\r\n\r\n" + self._name):
                if not (chunk := connection.recv(4096)):
                    return False
                reply += chunk
        except OSError:
            return False
        return reply.split()[1] == b"200"


def load(callers: list[Caller], clients: int, seconds: float) -> dict:
    turns, started = itertools.cycle(callers), time.monotonic()
    times, failures = [], []

    def client(_number: int) -> None:
        while (asked := time.monotonic()) < started + seconds:
            (times if next(turns).is_served() else failures).append(time.monotonic() - asked)

    with ThreadPoolExecutor(clients) as pool:
        list(pool.map(client, range(clients)))
    return {
        "times": times,
        "failures": len(failures),
        "seconds": time.monotonic() - started,
    }


def main() -> None:
    callers = {name: Caller(name, path) for name, path in json.loads(input()).items()}
    for job in map(json.loads, sys.stdin):
        chosen = [callers[name] for name in job["guests"]]
        if "clients" in job:
            result: object = load(chosen, job["clients"], job["seconds"])
        else:
            deadline = time.monotonic() + job["seconds"]
            result = [caller.first_served(deadline) for caller in chosen]
        print(json.dumps(result), flush=True)


if __name__ == "__main__":
    main()
