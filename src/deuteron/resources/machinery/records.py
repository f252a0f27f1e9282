"""Every write to a resource's row goes through here.

That keeps its revision, its timestamps, its project's usage and its pending keys true.
"""

import time
import uuid
from collections.abc import Collection, Iterable, Mapping
from functools import cache
from typing import Any

import sqlalchemy as sa

from deuteron.model.keys import Key
from deuteron.resources.machinery import fanout, usage
from deuteron.resources.machinery.context import Context
from deuteron.resources.machinery.kind import Kind
from deuteron.store.statements import record_maker
from deuteron.store.transaction import Record, among, chunks


def new_id() -> str:
    return str(uuid.uuid4())


def find(ctx: Context, kind: Kind, ids: Iterable[str]) -> list[Record]:
    """Those of the records that exist and that the caller can see."""
    if ctx.caller.sees_all and kind.only is None:
        return ctx.tx.select(kind.table.c.id, ids)
    return ctx.tx.all_in(
        _select_visible(kind, ctx.caller.sees_all), ids, viewer=ctx.caller.project_id
    )


def get(ctx: Context, kind: Kind, id_: str) -> Record:
    if found := find(ctx, kind, [id_]):
        return found[0]
    raise kind.not_found(id_)


def lock(ctx: Context, kind: Kind, id_: str) -> Record:
    """Get the record, and keep other writers from it until the commit."""
    if "turn" not in kind.table.c:
        return get(ctx, kind, id_)
    lock_all(ctx, kind, [id_])
    return ctx.tx.recall(kind.table, (kind, id_, ctx.caller), lambda: get(ctx, kind, id_))


def lock_all(ctx: Context, kind: Kind, ids: Iterable[str]) -> None:
    """Those that exist, in one order for all writers. The locks hold from the next query on."""
    tx = ctx.tx
    for id_ in sorted(set(ids)):
        if (kind.table, id_) not in tx.locked:
            tx.run(_take_turns(kind), among=[id_])
            tx.note_locks(kind.table, [id_])


def lock_at_once(ctx: Context, kind: Kind, ids: Collection[str]) -> dict[str, Record]:
    """Those that exist. PostgreSQL may take them in any order, and the loser then starts again."""
    for part in chunks(sorted(ids)):
        ctx.tx.run(_take_turns(kind), among=part)
    found = {record.id: record for record in find(ctx, kind, ids)}
    ctx.tx.note_locks(kind.table, found)
    return found


def lock_parent(ctx: Context, kind: Kind, id_: str, parent: Kind) -> None:
    """Parents are locked before their children: the other order would deadlock."""
    children = find(ctx, kind, [id_])
    lock_all(ctx, parent, (getattr(child, f"{parent.name}_id") for child in children))


def add(ctx: Context, kind: Kind, values: Mapping[str, Any], *, free: bool = False) -> Record:
    """Store those of the values that are columns. A `free` record may exceed the quota."""
    now = _timestamp(ctx)
    new = {"id": new_id(), "description": "", "turn": 0, "created_at": now, "updated_at": now}
    row = _columns(kind, {**new, "revision_number": kind.first_revision, **values})
    if "project_id" in row:
        usage.take(ctx, kind.name, row["project_id"], enforce=not free)
    ctx.tx.insert(kind.table, row)
    ctx.tx.locked.add((kind.table, row["id"]))
    record = _as_record(kind, row)
    _mark(ctx, kind, [record], None)
    return record


def change(
    ctx: Context,
    kind: Kind,
    record: Record,
    values: Mapping[str, Any] | None = None,
    *,
    also: Collection[str] = (),
    revisions: int = 1,
) -> Record:
    """Update a locked record, if anything differs. `also` names what changed in other tables."""
    wanted = _columns(kind, values or {})
    differing = {name: value for name, value in wanted.items() if getattr(record, name) != value}
    if not differing and not also:
        return record
    stamp: dict[str, Any] = {}
    if "revision_number" in kind.table.c:
        stamp = {"revision_number": record.revision_number + revisions}
        stamp["updated_at"] = _timestamp(ctx)
    if differing or stamp:
        ctx.tx.update(kind.table, record.id, **differing, **stamp)
    changed = _as_record(kind, {**record._asdict(), **differing, **stamp})
    _mark(ctx, kind, [record, changed], {*differing, *also})
    return changed


def touch(ctx: Context, kind: Kind, record: Record, *changed: str) -> None:
    """Its NB rows follow something that clients cannot see, so its revision stays."""
    _mark(ctx, kind, [record], set(changed))


def remove(ctx: Context, kind: Kind, record: Record) -> None:
    _mark(ctx, kind, [record], None)
    if ctx.tx.count(_delete(kind), the_id=record.id) and "project_id" in kind.table.c:
        usage.give_back(ctx, kind.name, record.project_id)


def _mark(ctx: Context, kind: Kind, versions: list[Record], changed: set[str] | None) -> None:
    if kind.key_kind:
        ctx.tx.marked.add(Key(kind.key_kind, versions[0].id))
    fanout.mark_dependents(ctx.tx, kind.table, versions, changed)


def _columns(kind: Kind, values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: values[name] for name in _column_names(kind) if name in values}


def _as_record(kind: Kind, row: Mapping[str, Any]) -> Record:
    names = _column_names(kind)
    return record_maker(names)([row.get(name) for name in names])


def _timestamp(ctx: Context) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(ctx.tx.now))


@cache
def _column_names(kind: Kind) -> tuple[str, ...]:
    return (*kind.table.c.keys(),)


@cache
def _select_visible(kind: Kind, sees_all: bool) -> sa.Executable:
    id_ = kind.table.c.id
    return sa.select(kind.table).where(among(id_), *kind.conditions(sees_all)).order_by(id_)


@cache
def _take_turns(kind: Kind) -> sa.Update:
    table = kind.table
    return table.update().where(among(table.c.id)).values(turn=table.c.turn + 1)


@cache
def _delete(kind: Kind) -> sa.Delete:
    return kind.table.delete().where(kind.table.c.id == sa.bindparam("the_id"))
