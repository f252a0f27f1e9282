"""Every write to a resource's row goes through here.

That keeps its revision, its timestamps, its project's usage, its pending keys and its history true.
"""

import time
from collections.abc import Collection, Iterable, Mapping
from functools import cache
from typing import Any, TypeVar

import sqlalchemy as sa

from deuteron.core.db.common_statements import in_list
from deuteron.core.db.rows import IdentifiedRow, LockableRow, OwnedRow, StandardRow
from deuteron.core.history import recording
from deuteron.core.reconcile import fanout
from deuteron.core.reconcile.fanout import Aspect
from deuteron.core.resources import usage
from deuteron.core.resources.context import Context
from deuteron.core.resources.kind import Kind

R = TypeVar("R", bound=IdentifiedRow)
Id = TypeVar("Id", bound=str)


def find(ctx: Context, kind: Kind[R, Id], ids: Iterable[Id]) -> list[R]:
    """Those of the rows that exist and that the caller can see."""
    rows, caller = ctx.tx.select(kind.id, ids), ctx.caller

    def is_surely_seen(row: R) -> bool:
        is_callers = isinstance(row, OwnedRow) and row.project_id == caller.project_id
        return kind.only is None and (caller.sees_all or is_callers)

    if not (others := [row.id for row in rows if not is_surely_seen(row)]):
        return rows
    query = _select_visible(kind, caller.sees_all)
    seen = {id_ for (id_,) in ctx.tx.all_in(query, others, viewer=caller.project_id)}
    return [row for row in rows if row.id in seen or is_surely_seen(row)]


def get(ctx: Context, kind: Kind[R, Id], id_: Id) -> R:
    if found := find(ctx, kind, [id_]):
        return found[0]
    raise kind.not_found(id_)


def lock(ctx: Context, kind: Kind[R, Id], id_: Id) -> R:
    """Gets the row, and keeps other writers from it until the commit."""
    if issubclass(kind.row_type, LockableRow):
        ctx.tx.lock(kind.table, [id_])
    return get(ctx, kind, id_)


def lock_all(ctx: Context, kind: Kind[R, Id], ids: Iterable[Id]) -> None:
    """One by one, in the same order for all writers."""
    for id_ in sorted(set(ids)):
        ctx.tx.lock(kind.table, [id_])


def lock_at_once(ctx: Context, kind: Kind[R, Id], ids: Collection[Id]) -> dict[Id, R]:
    """Those that exist."""
    ctx.tx.lock(kind.table, ids)
    return {row.id: row for row in find(ctx, kind, ids)}


def lock_parent(ctx: Context, kind: Kind[R, Id], id_: Id, parent: Kind[Any, Any]) -> None:
    """Parents are locked before their children: the other order would deadlock."""
    children = find(ctx, kind, [id_])
    lock_all(ctx, parent, (getattr(child, f"{parent.name}_id") for child in children))


def add(ctx: Context, kind: Kind[R, Id], row: R, *, free: bool = False) -> R:
    """A `free` row may exceed the quota, and so may one that belongs to no project."""
    if isinstance(row, StandardRow):
        now, revision = _timestamp(ctx), row.revision_number or kind.first_revision
        row = row.updated_from({"created_at": now, "updated_at": now, "revision_number": revision})
    if isinstance(row, OwnedRow):
        usage.take(ctx, kind.name, row.project_id, enforce=bool(row.project_id) and not free)
    ctx.tx.insert(row)
    ctx.tx.note_locked(kind.table, [row.id], is_new=True)
    _mark(ctx, kind, [row], None)
    recording.added(ctx, kind, row)
    return row


def change(
    ctx: Context,
    kind: Kind[R, Id],
    before: R,
    after: R,
    *,
    also: Collection[Aspect] = (),
    revisions: int = 1,
) -> R:
    """Stores a change to a locked row. Returns `before` itself if there is none.

    `also` names what has changed about the resource in other tables.
    """
    differing = before.differences(after)
    if not differing and not also:
        return before
    if isinstance(before, StandardRow):
        revision = before.revision_number + revisions
        after = after.updated_from({"revision_number": revision, "updated_at": _timestamp(ctx)})
    ctx.tx.update(before, after)
    _mark(ctx, kind, [before, after], {*differing, *also})
    recording.changed(ctx, kind, before, after)
    return after


def update(ctx: Context, kind: Kind[R, Id], row: R, request: Mapping[str, object]) -> R:
    """For a request whose fields need nothing more than to be stored."""
    return change(ctx, kind, row, row.updated_from(request))


def revise(ctx: Context, kind: Kind[R, Id], row: R, *aspects: Aspect) -> R:
    """Something that clients see as a part of the resource has changed in another table."""
    return change(ctx, kind, row, row, also=aspects or [_OTHER])


def touch(ctx: Context, kind: Kind[R, Id], row: R, *aspects: Aspect) -> None:
    """Its NB rows follow something that clients cannot see, so its revision stays."""
    _mark(ctx, kind, [row], set(aspects))


def remove(ctx: Context, kind: Kind[R, Id], row: R) -> None:
    _mark(ctx, kind, [row], None)
    if ctx.tx.count(_delete(kind.table), the_id=row.id):
        recording.removed(ctx, kind, row)
        if isinstance(row, OwnedRow):
            usage.give_back(ctx, kind.name, row.project_id)


_OTHER = Aspect("something on which no other key depends")


def _mark(
    ctx: Context, kind: Kind[R, Id], versions: list[R], changed: set[str | Aspect] | None
) -> None:
    if kind.key_kind:
        ctx.tx.marked.add(kind.key_kind.key(versions[0].id))
    fanout.mark_dependents(ctx.tx, ctx.settings.registry, versions, changed)


def _timestamp(ctx: Context) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(ctx.tx.now))


@cache
def _select_visible(kind: Kind[Any, Any], sees_all: bool) -> sa.Select[Any]:
    return sa.select(kind.id).where(in_list(kind.id), *kind.conditions(sees_all))


@cache
def _delete(table: sa.Table) -> sa.Delete:
    return table.delete().where(table.c.id == sa.bindparam("the_id"))
