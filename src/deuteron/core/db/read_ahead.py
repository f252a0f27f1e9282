"""Learns which queries a routine always asks about values that it knows from the start.

Its next run sends those with its first round trip. A wrong guess costs a query, and never
gives a wrong answer.
"""

from collections.abc import Hashable, Iterator, Mapping
from typing import NamedTuple

import sqlalchemy as sa

from deuteron.core.db.statements import Params

# Clients choose the fields of an update, and each choice is a routine.
_MOST_ROUTINES = 1000


class _Source(NamedTuple):
    """Where a parameter's value comes from."""

    parameter: str
    known_as: str
    is_in_a_list: bool


class _Query(NamedTuple):
    statement: sa.Executable
    sources: tuple[_Source, ...]


# By routine, the queries of its last run and of the one before.
_last_runs: dict[Hashable, tuple[frozenset[_Query], frozenset[_Query]]] = {}


class Run:
    def __init__(self, routine: Hashable, known: Mapping[str, object]) -> None:
        self._routine = routine
        self._known = {
            name: value for name, value in known.items() if value and isinstance(value, str | list)
        }
        self._asked: set[_Query] = set()
        # An early answer from one of these would be out of date.
        self.written: set[sa.Table] = set()

    def expected(self) -> Iterator[tuple[sa.Executable, Params]]:
        last, before = _last_runs.get(self._routine, (frozenset(), frozenset()))
        for statement, sources in last & before:
            if all(source.known_as in self._known for source in sources):
                yield statement, {source.parameter: self._value(source) for source in sources}

    def note(self, statement: sa.Executable, params: Params) -> None:
        sources = [self._source_of(name, value) for name, value in params.items()]
        if sources and all(sources):
            self._asked.add(_Query(statement, tuple(filter(None, sources))))

    def end(self) -> None:
        if len(_last_runs) > _MOST_ROUTINES:
            _last_runs.clear()
        last, _ = _last_runs.get(self._routine, (frozenset(), None))
        _last_runs[self._routine] = frozenset(self._asked), last

    def _value(self, source: _Source) -> object:
        value = self._known[source.known_as]
        return [value] if source.is_in_a_list else value

    def _source_of(self, parameter: str, value: object) -> _Source | None:
        for name, known in self._known.items():
            if value in (known, [known]):
                return _Source(parameter, name, value != known)
        return None
