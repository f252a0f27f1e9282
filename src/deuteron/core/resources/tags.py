"""A resource's tags."""

from collections.abc import Callable, Collection
from typing import Any

from deuteron.core.db.rows import IdentifiedRow
from deuteron.core.errors import invalid_input
from deuteron.core.history import recording
from deuteron.core.resources import records
from deuteron.core.resources.context import Context
from deuteron.core.resources.kind import Kind
from deuteron.core.resources.standard import MAX_TAGS


def read(ctx: Context, kind: Kind[Any, Any], id_: str) -> list[str]:
    assert kind.tags
    return [row.tag for row in ctx.tx.select(kind.tags.resource_id, [id_])]


def attach(ctx: Context, kind: Kind[Any, Any], id_: str, tags: Collection[str]) -> None:
    assert kind.tags
    if len(tags) > MAX_TAGS:
        raise invalid_input(f"The number of tags exceed the per-resource limit of {MAX_TAGS}")
    ctx.tx.insert(*(kind.tags(resource_id=id_, tag=tag) for tag in tags))


def edit(
    ctx: Context, kind: Kind[Any, Any], row: IdentifiedRow, change: Callable[[set[str]], set[str]]
) -> None:
    assert kind.tags
    old = set(read(ctx, kind, row.id))
    if (new := change(old)) != old:
        ctx.tx.delete(kind.tags.resource_id, [row.id])
        attach(ctx, kind, row.id, new)
        recording.note_items(ctx, kind, row, "tags", sorted(old), sorted(new))
        records.revise(ctx, kind, row)
