"""The extension point through which a feature takes part in writes to a base feature's resource.

A base feature's service calls these three functions. It does not know who has registered.
"""

from collections.abc import Callable, Collection
from dataclasses import KW_ONLY, dataclass, replace
from functools import cache
from typing import Any, Generic, TypeVar

from deuteron.core.db.rows import IdentifiedRow, RowColumn
from deuteron.core.reconcile.fanout import Aspect
from deuteron.core.registry import Registry
from deuteron.core.resources.context import Context
from deuteron.core.resources.kind import Kind

R = TypeVar("R", bound=IdentifiedRow)


@dataclass(frozen=True)
class RowChange(Generic[R]):
    # None: the row is new.
    before: R | None
    after: R
    # The request's fields, by the names under which they are stored. Empty for our own changes.
    requested: Collection[str] = ()
    also: Collection[Aspect] = ()

    def alters(self, *columns: RowColumn[R, Any]) -> bool:
        """Whether any of them has another value than before. A new row alters all."""
        return self.before is None or any(
            getattr(self.before, each.key) != getattr(self.after, each.key) for each in columns
        )

    def asks_for(self, *columns: RowColumn[R, Any]) -> bool:
        return any(each.key in self.requested for each in columns)


@dataclass(frozen=True)
class Lifecycle(Generic[R]):
    kind: Kind[R, Any]
    _: KW_ONLY
    # Before a create or an update is stored. It may refuse, and returns the row to store.
    prepare: Callable[[Context, RowChange[R]], R] | None = None
    # Afterwards, in the same transaction. It may still refuse.
    after_write: Callable[[Context, RowChange[R]], None] | None = None
    # It refuses, or removes what depends on the row.
    before_delete: Callable[[Context, R], None] | None = None


def prepare(ctx: Context, kind: Kind[R, Any], change: RowChange[R]) -> R:
    for hooks in _hooks(ctx.settings.registry, kind):
        if hooks.prepare and (row := hooks.prepare(ctx, change)) is not change.after:
            change = replace(change, after=row)
    return change.after


def after_write(ctx: Context, kind: Kind[R, Any], change: RowChange[R]) -> None:
    for hooks in _hooks(ctx.settings.registry, kind):
        if hooks.after_write:
            hooks.after_write(ctx, change)


def before_delete(ctx: Context, kind: Kind[R, Any], row: R) -> None:
    """In reverse order, so that what is built on top goes first."""
    for hooks in reversed(_hooks(ctx.settings.registry, kind)):
        if hooks.before_delete:
            hooks.before_delete(ctx, row)


@cache
def _hooks(registry: Registry, kind: Kind[Any, Any]) -> list[Lifecycle[Any]]:
    return [hooks for hooks in registry.all(Lifecycle) if hooks.kind is kind]
