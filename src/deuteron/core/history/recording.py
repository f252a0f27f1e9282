"""Collects a transaction's changes, and stores one entry for each resource just before the commit.

`records` reports what happens to a row. Fields that live in other tables are reported by whoever
knows their values, or are read before and after by `watch`. A create reads nothing for its entry.
"""

import operator
import time
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import takewhile
from typing import Any, cast

from deuteron.core.db.rows import IdentifiedRow, OwnedRow, RowColumn
from deuteron.core.history.layout import Layout, layouts
from deuteron.core.history.tables import Action, Entry
from deuteron.core.json import Json
from deuteron.core.request_id import REQUEST_ID
from deuteron.core.resources import reading
from deuteron.core.resources.context import SYSTEM, Context
from deuteron.core.resources.kind import Kind

MASK = "***"

# In `Tx.notes`.
_CHANGES = "history"
_BLANK = Entry()
_NOTHING: tuple[object, ...] = (None, "", [], {})
_LONGEST_LIST = 100


@dataclass(slots=True)
class Change:
    """All that a transaction has done to one resource so far."""

    layout: Layout
    actor: Json
    # None: it is new.
    before: IdentifiedRow | None
    after: IdentifiedRow
    project_id: str
    is_deleted: bool = False
    # Of fields that are stored elsewhere.
    old: Json = field(default_factory=dict)
    new: Json = field(default_factory=dict)
    watched: frozenset[str] = frozenset()

    def differences(self) -> tuple[Json, Json]:
        """The old and the new values. A create or a deletion leaves the empty ones out."""
        if self.before is None:
            return {}, _filled(values_of(self.layout, self.after) | self.new)
        old = values_of(self.layout, self.before) | self.old
        if self.is_deleted:
            return _filled(old), {}
        new = values_of(self.layout, self.after) | self.new
        names = [name for name in new if new[name] != old.get(name)]
        return {name: old.get(name) for name in names}, {name: new[name] for name in names}


def is_on(ctx: Context) -> bool:
    return ctx.settings.retention.history_days > 0


def changes(ctx: Context) -> Iterable[Change]:
    """Those of this transaction. They are collected even while the history is off."""
    found: dict[object, Change] = ctx.tx.notes.get(_CHANGES, {})
    return found.values()


def added(ctx: Context, kind: Kind[Any, Any], row: IdentifiedRow) -> None:
    if change := _change_of(ctx, kind, row):
        change.before = None


def changed(
    ctx: Context, kind: Kind[Any, Any], before: IdentifiedRow, after: IdentifiedRow
) -> None:
    if change := _change_of(ctx, kind, before):
        change.after = after


def removed(ctx: Context, kind: Kind[Any, Any], row: IdentifiedRow) -> None:
    if change := _change_of(ctx, kind, row):
        change.is_deleted = True


def note_items(
    ctx: Context,
    kind: Kind[Any, Any],
    row: IdentifiedRow,
    name: str,
    old: Iterable[object] = (),
    new: Iterable[object] = (),
) -> None:
    """Adds to the old and the new value of a list that is stored elsewhere."""
    if change := _change_of(ctx, kind, row):
        if name in change.watched:
            change.watched -= {name}
            change.old.pop(name, None)
        change.old.setdefault(name, []).extend(old)
        change.new.setdefault(name, []).extend(new)


def note_created(ctx: Context, kind: Kind[Any, Any], items: Mapping[str, Json]) -> None:
    """Takes the fields that are stored elsewhere from the replies to a create, by id."""
    for id_, item in items.items():
        if change := ctx.tx.notes.get(_CHANGES, {}).get((kind.name, id_)):
            names = change.layout.writable_elsewhere
            change.new.update((name, item[name]) for name in item if name in names)


def watch(
    ctx: Context, kind: Kind[Any, Any], row: IdentifiedRow, names: Collection[str] | None = None
) -> None:
    """Before a change to those of these fields that are stored elsewhere. None: to any of them."""
    layout = layouts(ctx.settings.registry).get(kind.name)
    if not (layout and is_on(ctx)):
        return
    wanted = layout.elsewhere if names is None else layout.elsewhere.intersection(names)
    change = _change_of(ctx, kind, row) if wanted else None
    if change and (unread := wanted.difference(change.old)):
        change.watched |= unread
        change.old.update(_read(ctx, change, unread))


def values_of(layout: Layout, row: IdentifiedRow) -> Json:
    stored = vars(row)
    return {name: stored[column] for column, name in layout.columns.items()}


def name_of(layout: Layout, row: IdentifiedRow) -> str:
    return getattr(row, layout.resource.kind.named_by, None) or ""


def owner_of(ctx: Context, layout: Layout, row: IdentifiedRow) -> str:
    """A row without a project has that of its parent."""
    if not isinstance(row, OwnedRow) and (column := layout.parent_column):
        for key in row.table.c[column].foreign_keys:
            parent_id = cast(RowColumn[IdentifiedRow, str], key.column)
            row = ctx.tx.find(parent_id, getattr(row, column)) or row
    return (row.project_id or "") if isinstance(row, OwnedRow) else ""


def entry_for(layout: Layout, row: IdentifiedRow, project_id: str, **values: Any) -> Entry:
    parent_id = getattr(row, layout.parent_column) if layout.parent_column else None
    own = {
        "id": 0,
        # Not the start of the transaction, which may have waited for an earlier change.
        "at": time.time(),
        "kind": layout.resource.kind.name,
        "resource_id": row.id,
        "parent_id": parent_id,
        "project_id": project_id,
        "name": name_of(layout, row),
    }
    return _BLANK.updated_from(own | values)


def _change_of(ctx: Context, kind: Kind[Any, Any], row: IdentifiedRow) -> Change | None:
    if (layout := layouts(ctx.settings.registry).get(kind.name)) is None:
        return None
    if (known := ctx.tx.notes.get(_CHANGES)) is None:
        known = ctx.tx.notes[_CHANGES] = {}
        if is_on(ctx):
            ctx.tx.before_commit.append(partial(_store, ctx))
    change: Change | None = known.get((kind.name, row.id))
    if change is None:
        change = Change(layout, _actor(ctx), row, row, owner_of(ctx, layout, row))
        known[kind.name, row.id] = change
    return change


def _actor(ctx: Context) -> Json:
    caller = ctx.caller
    if caller == SYSTEM:
        return {}
    callers_id, _, request_id = REQUEST_ID.get().rpartition(" ")
    actor = {
        "request_id": request_id,
        "global_request_id": callers_id,
        "user_id": caller.user_id,
        "user_name": caller.user_name,
        "project_id": caller.project_id,
        "project_name": caller.project_name,
    }
    return {name: value for name, value in actor.items() if value}


def _read(ctx: Context, change: Change, names: frozenset[str]) -> Json:
    id_ = change.after.id
    return reading.by_id(ctx.elevated(), change.layout.resource, [id_], names).get(id_, {})


def _store(ctx: Context) -> None:
    entries = []
    for change in changes(ctx):
        layout, row = change.layout, change.after
        if change.watched and not change.is_deleted:
            change.new.update(_read(ctx, change, change.watched))
        old, new = change.differences()
        if action := _action(change, new):
            _shorten_long_lists(old, new)
            for values in (old, new):
                values.update((name, MASK) for name in layout.secrets if values.get(name))
            name = name_of(layout, row) if change.is_deleted else ""
            more = {"action": action.value, "actor": change.actor, "deleted_name": name or None}
            entries.append(entry_for(layout, row, change.project_id, old=old, new=new, **more))
    ctx.tx.insert(*entries)


def _shorten_long_lists(old: Json, new: Json) -> None:
    """Otherwise each small change to a large address group would store all of it twice."""
    for name in {*old, *new}:
        sides = old.get(name), new.get(name)
        if any(isinstance(side, list) and len(side) > _LONGEST_LIST for side in sides):
            before, after = ({repr(item): item for item in side} for side in _middles(*sides))
            for values, own, other in (old, before, after), (new, after, before):
                if name in values:
                    values[name] = [own[key] for key in own if key not in other][:_LONGEST_LIST]


def _middles(old: list[Any] | None, new: list[Any] | None) -> tuple[list[Any], list[Any]]:
    """Without the items that both start or end with."""
    old, new = old or [], new or []
    for _end in range(2):
        shared = sum(takewhile(bool, map(operator.eq, old, new)))
        old, new = old[shared:][::-1], new[shared:][::-1]
    return old, new


def _action(change: Change, new: Json) -> Action | None:
    if change.before is None:
        return None if change.is_deleted else Action.CREATE
    if change.is_deleted:
        return Action.DELETE
    if "status" in new and new.keys() <= {"status", *change.layout.internal}:
        return Action.STATUS
    return Action.UPDATE if new else None


def _filled(values: Json) -> Json:
    return {name: value for name, value in values.items() if value or value not in _NOTHING}
