"""Reads the history. Every query goes by an index, so its cost does not grow with the table."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import sqlalchemy as sa

from deuteron.core.db.common_statements import in_list
from deuteron.core.db.rows import OwnedRow
from deuteron.core.errors import Conflict
from deuteron.core.history import recording
from deuteron.core.history.layout import layouts
from deuteron.core.history.tables import Action, Entry
from deuteron.core.json import Json
from deuteron.core.resources.context import Context
from deuteron.core.resources.kind import Kind
from deuteron.core.resources.reading import Select

# Of the living with one name, and of the deleted.
MOST_NAMESAKES = 50
_MOST_SEARCHED = 10_000

_OLDEST = sa.select(Entry.at).order_by(Entry.id).limit(1)
_CHANGES_OF = (
    sa.select(Entry.id, Entry.resource_id, Entry.action, Entry.project_id, Entry.old)
    .where(in_list(Entry.resource_id), Entry.at > sa.bindparam("after"))
    .where((Entry.action == Action.UPDATE.value) | (Entry.action == Action.DELETE.value))
)


@dataclass(frozen=True)
class Query:
    limit: int
    # None: of any project, of any kind, of any resource. With ids, the kind is not looked at.
    project_id: str | None = None
    kind: str | None = None
    ids: Collection[str] | None = None
    # Only entries that are older than this one.
    marker: int | None = None


class Page(NamedTuple):
    entries: list[Entry]
    # None: nothing follows.
    next_marker: int | None


def page(ctx: Context, query: Query) -> Page:
    """The newest first. The entries of a resource include those of its parts."""
    statement: Select = sa.select(Entry.table).order_by(Entry.id.desc())
    if query.marker is not None:
        statement = statement.where(Entry.id < query.marker)
    if query.ids is not None:
        statement = _of_project(statement, query.project_id).limit(query.limit + 1)
        found = {
            entry.id: entry
            for column in (Entry.resource_id, Entry.parent_id)
            for entry in ctx.tx.rows_in(Entry, statement.where(in_list(column)), query.ids)
        }
        return _cut([found[id_] for id_ in sorted(found, reverse=True)], query.limit, None)
    if query.project_id is not None:
        statement = statement.where(Entry.project_id == query.project_id)
    floor = None
    if query.kind:
        # No index leads to a kind, so a page for a rare one ends early.
        last = statement.with_only_columns(Entry.id).offset(_MOST_SEARCHED).limit(1)
        floor = next(iter(ctx.tx.values(last)), None)
        statement = statement.where(Entry.kind == query.kind, Entry.id >= (floor or 0))
    return _cut(ctx.tx.rows(Entry, statement.limit(query.limit + 1)), query.limit, floor)


def _cut(found: list[Entry], limit: int, next_marker: int | None) -> Page:
    return Page(found[:limit], found[limit - 1].id if len(found) > limit else next_marker)


def ids_named(ctx: Context, kind: Kind[Any, Any], name: str, project_id: str | None) -> set[str]:
    """The resources that have this id or name, or had it when they were deleted."""
    own = sa.select(Entry.resource_id).where(Entry.kind == kind.name).order_by(Entry.id.desc())
    own = _of_project(own, project_id)
    if ctx.tx.first(own.where(Entry.resource_id == name).limit(1)):
        return {name}
    deleted = ctx.tx.values(own.where(Entry.deleted_name == name).limit(MOST_NAMESAKES))
    living = _living(ctx, kind, kind.id, name, project_id)
    if not living and kind.named_by in kind.table.c:
        living = _living(ctx, kind, kind.table.c[kind.named_by], name, project_id)
    if len(living) > MOST_NAMESAKES:
        raise Conflict(
            "AmbiguousName",
            f"More than {MOST_NAMESAKES} have the name {name}; give an id, or a project.",
        )
    return {*living, *deleted}


def states_at(ctx: Context, kind: Kind[Any, Any], ids: Iterable[str], at: float) -> dict[str, Json]:
    """By id, the values of the row at that time: today's, with all later changes undone."""
    layout, wanted = layouts(ctx.settings.registry)[kind.name], set(ids)
    states = {
        row.id: {**recording.values_of(layout, row), "project_id": row.project_id}
        for row in ctx.tx.select(kind.id, wanted)
    }
    later = ctx.tx.all_in(_CHANGES_OF, wanted, after=at)
    for _, id_, action, project_id, old in sorted(later, key=lambda row: -row[0]):
        if action == Action.DELETE:
            states[id_] = {**old, "project_id": project_id}
        elif id_ in states:
            states[id_].update(old)
    return states


def starts_at(ctx: Context) -> float | None:
    """The time of the oldest entry."""
    return next(iter(ctx.tx.values(_OLDEST)), None)


def _of_project(statement: Select, project_id: str | None) -> Select:
    """As an expression, or a planner may walk the project's index through millions of entries."""
    if project_id is None:
        return statement
    return statement.where(sa.func.coalesce(Entry.project_id, "", type_=sa.String) == project_id)


def _living(
    ctx: Context, kind: Kind[Any, Any], column: sa.Column[Any], value: str, project_id: str | None
) -> list[str]:
    statement = sa.select(kind.id).where(column == value, *kind.conditions(sees_all=True))
    if project_id is not None:
        if not issubclass(kind.row_type, OwnedRow):
            return []
        statement = statement.where(kind.table.c.project_id == project_id)
    return ctx.tx.values(statement.limit(MOST_NAMESAKES + 1))
