"""Turns readings into batches for the server, so that every packet is counted at most once.

The last readings and what they have added are saved together, so a restart repeats neither.
"""

import itertools
import time
import uuid
from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import astuple

from deuteron.agent.monitor.readings import Reading
from deuteron.agent_protocol.monitor import Batch, Counts, Subject

_LARGEST_BATCH = 5000
_IDS_KEPT = 8
# An interface may be unplugged and come back with its counters, as when the switch restarts.
_SECONDS_REMEMBERED = 3600


class _Counter(Struct, array_like=True):
    age: float
    counts: Counts
    missing_since: float | None = None


class _State(Struct):
    # None: nothing has been read yet.
    counters: dict[str, _Counter] | None = None
    unsent: dict[Subject, Counts] = {}
    unsent_since: float = 0.0
    batch: Batch | None = None
    acknowledged: list[str] = []
    asked_at: float = 0.0


class Ledger:
    def __init__(self, file: Path) -> None:
        self._file = file
        try:
            self._state = msgspec.msgpack.decode(file.read_bytes(), type=_State)
        except (FileNotFoundError, msgspec.DecodeError):
            self._state = _State()

    @property
    def asked_at(self) -> float:
        return self._state.asked_at

    def record(self, readings: Sequence[Reading]) -> list[tuple[Subject, Counts]]:
        """Returns what they add. The first add nothing: another agent may have reported them."""
        state, now = self._state, time.time()
        earlier = state.counters
        added = [] if earlier is None else [(r.subject, _since(earlier, r)) for r in readings]
        state.counters = {
            name: _Counter(each.age, each.counts, each.missing_since or now)
            for name, each in (earlier or {}).items()
            if now - (each.missing_since or now) < _SECONDS_REMEMBERED
        } | {each.name: _Counter(each.age, each.counts) for each in readings}
        for subject, counts in added:
            if counts != Counts():
                state.unsent[subject] = state.unsent.get(subject, Counts()) + counts
        if earlier is None or any(counts != Counts() for _, counts in added):
            self._save()
        return added

    def next_batch(self, acknowledged: str) -> Batch:
        state, now = self._state, time.time()
        if state.batch and state.batch.id == acknowledged:
            state.batch = None
        elif acknowledged not in state.acknowledged:
            # An agent with another folder has reported meanwhile, and may have seen the same.
            state.batch, state.unsent, state.unsent_since = None, {}, now
        state.acknowledged = [*dict.fromkeys([acknowledged, *state.acknowledged])][:_IDS_KEPT]
        if state.batch is None:
            subjects = [*itertools.islice(state.unsent, _LARGEST_BATCH)]
            counts = [(subject, state.unsent.pop(subject)) for subject in subjects]
            state.batch = Batch(
                str(uuid.uuid4()), state.unsent_since, now, counts, bool(state.unsent)
            )
            state.unsent_since = state.unsent_since if state.unsent else now
        state.asked_at = now
        self._save()
        return state.batch

    def _save(self) -> None:
        self._file.parent.mkdir(parents=True, exist_ok=True)
        new = self._file.with_suffix(".new")
        new.write_bytes(msgspec.msgpack.encode(self._state))
        new.replace(self._file)


def _since(earlier: dict[str, _Counter], reading: Reading) -> Counts:
    if (before := earlier.get(reading.name)) is None or reading.age < before.age:
        return reading.counts
    more = [a - b for a, b in zip(astuple(reading.counts), astuple(before.counts), strict=True)]
    return reading.counts if min(more) < 0 else Counts(*more)
