"""A resource's tags."""

from collections.abc import Callable, Collection

from deuteron.model.errors import invalid_input
from deuteron.resources.machinery import records
from deuteron.resources.machinery.context import Context
from deuteron.resources.machinery.kind import Kind
from deuteron.resources.machinery.standard import MAX_TAGS
from deuteron.store.tables import TAGS
from deuteron.store.transaction import Record


def read(ctx: Context, kind: Kind, id_: str) -> list[str]:
    return [row.tag for row in ctx.tx.select(TAGS[kind.table].c.resource_id, [id_])]


def attach(ctx: Context, kind: Kind, id_: str, tags: Collection[str]) -> None:
    if len(tags) > MAX_TAGS:
        raise invalid_input(f"The number of tags exceed the per-resource limit of {MAX_TAGS}")
    ctx.tx.insert(TAGS[kind.table], *({"resource_id": id_, "tag": tag} for tag in tags))


def edit(ctx: Context, kind: Kind, record: Record, change: Callable[[set[str]], set[str]]) -> None:
    old = set(read(ctx, kind, record.id))
    if (new := change(old)) != old:
        ctx.tx.delete(TAGS[kind.table].c.resource_id, [record.id])
        attach(ctx, kind, record.id, new)
        records.change(ctx, kind, record, also=["tags"])
