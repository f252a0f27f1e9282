"""Where keystonemiddleware keeps Keystone's answers when there is no memcached.

Its own fallback has an unbounded store for each busy thread, and scans it on every use.
"""

import threading
from time import monotonic

_MOST_ENTRIES = 5000


class TokenCache:
    """The two methods of a memcached client that the middleware calls."""

    def __init__(self) -> None:
        self._entries: dict[str, tuple[bytes, float]] = {}
        self._writing = threading.Lock()

    def get(self, key: str) -> bytes | None:
        value, until = self._entries.get(key, (None, 0.0))
        return value if monotonic() < until else None

    def set(self, key: str, value: bytes, time: int) -> None:
        with self._writing:
            # Kept in the order of their ends, so the first is the least use.
            self._entries.pop(key, None)
            self._entries[key] = value, monotonic() + time
            if len(self._entries) > _MOST_ENTRIES:
                del self._entries[next(iter(self._entries))]
