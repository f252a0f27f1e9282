"""Selects resources and builds their replies, in a number of statements that rows do not raise."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import sqlalchemy as sa

from deuteron.resources.machinery.context import Context, Json
from deuteron.resources.machinery.declaration import Resource
from deuteron.store.transaction import Record, among

# None: all of them.
Fields = frozenset[str] | None


@dataclass(frozen=True)
class Query:
    filters: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    fields: Fields = None
    # Each field's name, and whether it ascends.
    order: Sequence[tuple[str, bool]] = ()
    limit: int | None = None
    marker: str | None = None
    backwards: bool = False


def show(ctx: Context, resource: Resource, id_: str, fields: Fields = None) -> Json:
    found = by_id(ctx, resource, [id_], fields)
    if id_ not in found:
        raise resource.kind.not_found(id_)
    return found[id_]


def by_id(
    ctx: Context, resource: Resource, ids: Iterable[str], fields: Fields = None
) -> dict[str, Json]:
    statement = _select_by_id(resource, fields, ctx.caller.is_admin)
    rows = ctx.tx.all_in(statement, ids, viewer=ctx.caller.project_id)
    return _build(ctx, resource, rows, fields)


def search(ctx: Context, resource: Resource, query: Query) -> dict[str, Json]:
    """The page's items by id, in order."""
    statement = _select(resource, query.fields, ctx.caller.is_admin)
    for name, values in query.filters.items():
        where = resource.fields[name].where or resource.sources[name].in_
        statement = statement.where(where(values))
    order = [
        (resource.sortable[name], ascends != query.backwards)
        for name, ascends in _total_order(query.order)
    ]
    if query.marker is not None:
        statement = statement.where(_after(ctx, resource, order, query.marker))
    statement = statement.order_by(*_order_by(order)).limit(query.limit)
    rows = ctx.tx.all(statement, viewer=ctx.caller.project_id)
    return _build(ctx, resource, rows[::-1] if query.backwards else rows, query.fields)


def _build(
    ctx: Context, resource: Resource, rows: Sequence[Record], fields: Fields
) -> dict[str, Json]:
    names = _selected(resource, fields)
    items = {row[-1]: dict(zip(names, row, strict=False)) for row in rows}
    fills = [f.fill for f in resource.declared if f.fill and (fields is None or f.name in fields)]
    for fill in dict.fromkeys(fills) if items else ():
        fill(ctx, items)
    if fields is None or not fills:
        return items
    # A shared fill may have added more than was asked for.
    return {id_: {k: v for k, v in item.items() if k in fields} for id_, item in items.items()}


@lru_cache(maxsize=512)
def _selected(resource: Resource, fields: Fields) -> list[str]:
    return [name for name in resource.sources if fields is None or name in fields]


@lru_cache(maxsize=512)
def _select(resource: Resource, fields: Fields, sees_all: bool) -> sa.Select[*tuple[Any, ...]]:
    """The fields' values, then the id."""
    table = resource.kind.table
    sources = [*(resource.sources[name] for name in _selected(resource, fields)), table.c.id]
    labelled = [source.label(f"c{position}") for position, source in enumerate(sources)]
    statement = sa.select(*labelled).select_from(table)
    return statement if sees_all else statement.where(resource.kind.visible)


@lru_cache(maxsize=512)
def _select_by_id(resource: Resource, fields: Fields, sees_all: bool) -> sa.Executable:
    return _select(resource, fields, sees_all).where(among(resource.kind.table.c.id))


def _total_order(order: Sequence[tuple[str, bool]]) -> Iterable[tuple[str, bool]]:
    """Each field once, and the id to break ties."""
    directions: dict[str, bool] = {}
    for name, ascends in (*order, ("id", True)):
        directions.setdefault(name, ascends)
    return directions.items()


_Order = Sequence[tuple[sa.ColumnElement[Any], bool]]


def _order_by(order: _Order) -> Iterable[sa.ColumnElement[Any]]:
    for source, ascends in order:
        # Databases disagree on where nulls go. Here they are the smallest.
        nulls = [source.is_not(None)] if getattr(source, "nullable", False) else []
        for term in (*nulls, source):
            yield term.asc() if ascends else term.desc()


def _after(ctx: Context, resource: Resource, order: _Order, marker: str) -> sa.ColumnElement[bool]:
    table = resource.kind.table
    at_marker = _select(resource, frozenset(), ctx.caller.is_admin).where(table.c.id == marker)
    row = ctx.tx.first(
        at_marker.add_columns(*(source.label(None) for source, _ in order)),
        viewer=ctx.caller.project_id,
    )
    if row is None:
        raise resource.kind.not_found(marker)
    later: sa.ColumnElement[bool] = sa.false()
    for (source, ascends), value in reversed(list(zip(order, row[1:], strict=True))):
        beyond: sa.ColumnElement[bool]
        if value is None:
            same, beyond = source.is_(None), source.is_not(None) if ascends else sa.false()
            later = beyond | (same & later)
        else:
            bound = sa.literal(value, source.type)
            beyond = source > bound if ascends else (source < bound) | source.is_(None)
            later = beyond | ((source == bound) & later)
    return later
