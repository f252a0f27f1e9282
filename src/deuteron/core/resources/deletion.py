"""Deletes a resource as a request does, and lets features delete more than one."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from deuteron.core.db.rows import IdentifiedRow
from deuteron.core.history import recording
from deuteron.core.history.layout import layouts
from deuteron.core.resources import notifications, reading, records
from deuteron.core.resources.context import Context
from deuteron.core.resources.declaration import AnyResource
from deuteron.core.resources.kind import Kind

R = TypeVar("R", bound=IdentifiedRow)

# Refuses unless the caller may do so to the resource: its kind, its id and the policy rule.
Authorize = Callable[[Kind[Any, Any], str, str], None]


@dataclass(frozen=True)
class Cascade(Generic[R]):
    """What `DELETE ...?cascade=true` does first, in the same transaction. The row is locked."""

    kind: Kind[R, Any]
    run: Callable[[Context, R, Authorize], None]


def resource_of(ctx: Context, kind: Kind[Any, Any]) -> AnyResource:
    """With the fields of all features."""
    return layouts(ctx.settings.registry)[kind.name].resource


def lock(ctx: Context, kind: Kind[R, Any], id_: str) -> R | None:
    """In the order of a request. None if it is gone."""
    if lock_first := resource_of(ctx, kind).lock_first:
        if not records.find(ctx, kind, [id_]):
            return None
        lock_first(ctx, id_, None)
    if "lock_version" in kind.table.c:
        ctx.tx.lock(kind.table, [id_])
    return next(iter(records.find(ctx, kind, [id_])), None)


def delete(ctx: Context, resource: AnyResource, row: IdentifiedRow) -> None:
    """The row is locked, and policy has been asked."""
    assert resource.delete
    if notifications.are_wanted(ctx):
        asked = {f"{resource.name}_id": row.id}
        done = {**asked, resource.name: reading.show(ctx.elevated(), resource, row.id)}
        notifications.post_pair(ctx, row.id, f"{resource.name}.delete", asked, done)
    recording.watch(ctx, resource.kind, row, resource.creatable)
    resource.delete(ctx, row)
