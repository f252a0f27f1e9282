"""Marks the keys whose NB rows follow a change to another resource.

Whatever a feature's loader reads from another resource needs a `Trigger` beside it. The property
test of API histories fails when the two drift apart.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Generic, TypeVar

import sqlalchemy as sa

from deuteron.core.db.rows import RowColumn, TableRow
from deuteron.core.db.transaction import Tx
from deuteron.core.keys import KeyKind
from deuteron.core.reconcile import deferred_marks
from deuteron.core.registry import Registry

R = TypeVar("R", bound=TableRow)

# Turns an id into the ids of keys.
Reach = Callable[[Tx, Any], Iterable[str]]


@dataclass(frozen=True, eq=False)
class Aspect:
    """Something about a resource that is stored outside its row, such as a port's addresses."""

    name: str


def itself(_tx: Tx, id_: str) -> list[str]:
    return [id_]


def ids_where(
    column: sa.ColumnElement[Any], equals: sa.ColumnElement[Any], *conditions: Any
) -> Reach:
    query = sa.select(column).where(equals == sa.bindparam("source"), *conditions)
    return lambda tx, source: tx.values(query, source=source)


def through(first: Reach, then: Reach) -> Reach:
    return lambda tx, source: (id_ for each in first(tx, source) for id_ in then(tx, each))


@dataclass(frozen=True, eq=False)
class Trigger(Generic[R]):
    """When a row comes, goes, or changes in `on`, marks the keys that `ids` finds from `source`."""

    source: RowColumn[R, Any]
    # Empty: any change.
    on: Sequence[RowColumn[R, Any] | Aspect]
    marks: KeyKind
    ids: Reach = itself
    applies: Callable[[R], object] = lambda _row: True

    @cached_property
    def watched(self) -> frozenset[str | Aspect]:
        return frozenset(each if isinstance(each, Aspect) else each.key for each in self.on)


def mark_dependents(
    tx: Tx, registry: Registry, versions: Sequence[R], changed: Collection[str | Aspect] | None
) -> None:
    """`versions`: the row before and after. `changed` is None when it comes or goes."""
    for trigger in _triggers(registry, versions[0].table):
        is_affected = changed is None or not trigger.on or not trigger.watched.isdisjoint(changed)
        if is_affected and any(map(trigger.applies, versions)):
            for source in {getattr(row, trigger.source.key) for row in versions} - {None}:
                deferred_marks.mark(tx, trigger.marks, [*trigger.ids(tx, source)])


@cache
def _triggers(registry: Registry, table: sa.Table) -> list[Trigger[Any]]:
    return [trigger for trigger in registry.all(Trigger) if trigger.source.table is table]
