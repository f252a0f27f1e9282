"""Resolves one router's peers in a thread of its own, so that a slow name holds up no other."""

import contextlib
import socket
import threading
from collections.abc import Collection
from ipaddress import ip_address

_PATIENCE = 2.0


class Resolver:
    def __init__(self) -> None:
        self._known: dict[str, list[str]] = {}
        self._thread: threading.Thread | None = None
        # An answer has come since `addresses_of` last returned.
        self.has_news = False

    def addresses_of(self, peers: Collection[str]) -> dict[str, list[str]]:
        """Those that are known by now. Each call asks again."""
        names = {peer for peer in peers if not _is_address(peer)}
        if names and not (self._thread and self._thread.is_alive()):
            self._known = {name: found for name, found in self._known.items() if name in names}
            self._thread = threading.Thread(target=self._resolve, args=[names], daemon=True)
            self._thread.start()
            self._thread.join(_PATIENCE)
        self.has_news = False
        return {peer: self._known.get(peer, []) if peer in names else [peer] for peer in peers}

    def _resolve(self, names: Collection[str]) -> None:
        """A working tunnel keeps its address through a failed lookup, or a reordered answer."""
        for name in names:
            with contextlib.suppress(OSError, UnicodeError):
                found = {str(each[4][0]) for each in socket.getaddrinfo(name, None)}
                kept = [each for each in self._known.get(name, ()) if each in found]
                if (addresses := [*kept, *sorted(found - {*kept})]) != self._known.get(name):
                    self._known[name], self.has_news = addresses, True


def _is_address(text: str) -> bool:
    with contextlib.suppress(ValueError):
        return bool(ip_address(text))
    return False
