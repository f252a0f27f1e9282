"""Decides which keys share the next NB transaction, so that no project waits for another's."""

import time
from collections import OrderedDict
from collections.abc import Hashable, Sequence

from deuteron.core.keys import Key

# A request that marks more keys gives way to smaller ones.
SMALL = 32
# A small request may have to wait for one batch of this size.
_BATCH = 128
# However many small requests wait, large ones get a batch after this long.
_LONGEST_WAIT_OF_LARGE = 0.1

_Lanes = OrderedDict[Hashable, OrderedDict[Key, None]]


class KeyQueue:
    """Each sender has a lane for small requests and one for large. The lanes take turns."""

    def __init__(self) -> None:
        self._small: _Lanes = OrderedDict()
        self._large: _Lanes = OrderedDict()
        # A key may be in several lanes. It is skipped there once it has left this set.
        self._waiting: set[Key] = set()
        self._large_due = 0.0

    def __contains__(self, key: Key) -> bool:
        return key in self._waiting

    def add_small(self, sender: Hashable, keys: Sequence[Key]) -> None:
        self._small.setdefault(sender, OrderedDict()).update(dict.fromkeys(keys))
        self._waiting.update(keys)

    def add_large(self, sender: Hashable, keys: Sequence[Key], *, first: bool = False) -> None:
        lane = self._large.setdefault(sender, OrderedDict())
        lane.update(dict.fromkeys(keys))
        for key in reversed(keys) if first else ():
            lane.move_to_end(key, last=False)
        self._waiting.update(keys)

    def take(self) -> list[Key]:
        """Empty only if no key waits."""
        is_large_due = self._large and time.monotonic() > self._large_due
        if not is_large_due and (keys := self._take_small()):
            return keys
        keys = []
        while self._large and not keys:
            keys = self._take_from_next(self._large, _BATCH)
        self._large_due = 0.0 if keys else self._large_due
        return keys or self._take_small()

    def note_done(self) -> None:
        """The batch that was taken last has been written."""
        if not (self._large and self._large_due):
            self._large_due = time.monotonic() + _LONGEST_WAIT_OF_LARGE

    def _take_small(self) -> list[Key]:
        keys: list[Key] = []
        while self._small and len(keys) < _BATCH:
            keys += self._take_from_next(self._small, SMALL)
        return keys

    def _take_from_next(self, lanes: _Lanes, most: int) -> list[Key]:
        (sender, lane), keys = lanes.popitem(last=False), list[Key]()
        while lane and len(keys) < most:
            if (key := lane.popitem(last=False)[0]) in self._waiting:
                self._waiting.remove(key)
                keys.append(key)
        if lane:
            lanes[sender] = lane
        return keys
