"""Selects resources and builds their replies, in a number of statements that rows do not raise."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import sqlalchemy as sa

from deuteron.core.db.common_statements import in_list
from deuteron.core.db.statements import LIST
from deuteron.core.json import Json
from deuteron.core.resources.context import Context
from deuteron.core.resources.declaration import AnyResource, Fill

# None: all of them.
Fields = frozenset[str] | None
Select = sa.Select[*tuple[Any, ...]]
_Order = tuple[tuple[sa.ColumnElement[Any], bool], ...]


@dataclass(frozen=True, eq=False)
class Visibility:
    """What policy lets a caller see, of what the caller's project can see."""

    rows: sa.ColumnElement[bool] | None = None
    hidden: frozenset[str] = frozenset()
    # Fields that only some rows show.
    guarded: Mapping[str, sa.ColumnElement[bool]] = field(default_factory=dict)

    @cached_property
    def on_any_row(self) -> "Visibility":
        return replace(self, rows=None)


EVERYTHING = Visibility()


@dataclass(frozen=True)
class Query:
    filters: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    fields: Fields = None
    # Each field's name, and whether it ascends.
    order: Sequence[tuple[str, bool]] = ()
    limit: int | None = None
    marker: str | None = None
    backwards: bool = False
    visibility: Visibility = EVERYTHING
    parent_id: str | None = None


def show(
    ctx: Context,
    resource: AnyResource,
    id_: str,
    fields: Fields = None,
    visibility: Visibility = EVERYTHING,
) -> Json:
    found = by_id(ctx, resource, [id_], fields, visibility)
    if id_ not in found:
        raise resource.kind.not_found(id_)
    return found[id_]


def by_id(
    ctx: Context,
    resource: AnyResource,
    ids: Iterable[str],
    fields: Fields = None,
    visibility: Visibility = EVERYTHING,
) -> dict[str, Json]:
    statement = _select_by_id(resource, fields, visibility, ctx.caller.sees_all)
    rows = ctx.tx.all_in(statement, ids, viewer=ctx.caller.project_id)
    return _build(ctx, resource, rows, Query(fields=fields, visibility=visibility))


def search(ctx: Context, resource: AnyResource, query: Query) -> dict[str, Json]:
    """The page's items by id, in order."""
    return _build(ctx, resource, _page(ctx, resource, query), query)


def search_first(
    ctx: Context, resource: AnyResource, query: Query, most: int
) -> tuple[dict[str, Json], bool]:
    """One end of the page, and whether the page may have more."""
    limit = min(query.limit or most, most)
    items = search(ctx, resource, replace(query, limit=limit))
    return items, len(items) == limit != query.limit


def search_ids(ctx: Context, resource: AnyResource, query: Query) -> list[str]:
    return [row[-1] for row in _page(ctx, resource, replace(query, fields=frozenset()))]


def search_among(
    ctx: Context, resource: AnyResource, query: Query, ids: Sequence[str]
) -> dict[str, Json]:
    """Those of the resources that still match, in any order."""
    statement, params = _filtered(ctx, resource, query, _select_by_id)
    return _build(ctx, resource, ctx.tx.all_in(statement, ids, **params), query)


def _filtered(
    ctx: Context, resource: AnyResource, query: Query, start: Callable[..., Select]
) -> tuple[Select, Json]:
    """With its parameters. Plain filters are among those, so that their statement is kept."""
    statement = start(resource, query.fields, query.visibility, ctx.caller.sees_all)
    params: Json = {"viewer": ctx.caller.project_id}
    lists = [(resource.sources[n], vs) for n, vs in query.filters.items() if _is_plain(resource, n)]
    if resource.parent and query.parent_id is not None:
        lists.append((resource.kind.table.c[f"{resource.parent.kind.name}_id"], [query.parent_id]))
    for number, (source, values) in enumerate(lists):
        statement = _narrowed(statement, source, f"{number}x")
        params[f"{LIST}{number}x"] = values
    for name, values in query.filters.items():
        if where := resource.fields[name].where:
            statement = statement.where(where(values))
    return statement, params


def _is_plain(resource: AnyResource, filter_name: str) -> bool:
    return resource.fields[filter_name].where is None


def _page(ctx: Context, resource: AnyResource, query: Query) -> Sequence[tuple[Any, ...]]:
    statement, params = _filtered(ctx, resource, query, _select)
    order = tuple(
        (resource.sortable.get(name, resource.kind.table.c.id), ascends != query.backwards)
        for name, ascends in _total_order(query.order)
    )
    if query.marker is not None:
        statement = statement.where(_after(ctx, resource, order, query.visibility, query.marker))
    is_kept = query.marker is None and all(_is_plain(resource, name) for name in query.filters)
    sort = _sorted if is_kept else _sorted.__wrapped__
    rows = ctx.tx.all(sort(statement, order, query.limit), **params)
    return rows[::-1] if query.backwards else rows


def _build(
    ctx: Context, resource: AnyResource, rows: Sequence[tuple[Any, ...]], query: Query
) -> dict[str, Json]:
    names, fills, surplus, guarded = _layout(resource, query.fields, query.visibility)
    items = {row[-1]: dict(zip(names, row, strict=False)) for row in rows}
    for fill in fills if items else ():
        fill(ctx, items)
    for row in rows if surplus or guarded else ():
        verdicts = zip(guarded, row[len(names) : -1], strict=True)
        for name in (*surplus, *(name for name, is_shown in verdicts if not is_shown)):
            items[row[-1]].pop(name, None)
    if resource.narrow:
        for item in items.values():
            resource.narrow(item, query.filters)
    return items


class _Layout(NamedTuple):
    columns: Sequence[str]
    fills: Sequence[Fill]
    # A fill that serves several fields may add more than was asked for.
    surplus: Sequence[str]
    guarded: Sequence[str]


@lru_cache(maxsize=2048)
def _layout(resource: AnyResource, fields: Fields, visibility: Visibility) -> _Layout:
    shown = _shown(resource, fields, visibility)
    fills = [*dict.fromkeys(fill for name, fill in resource.fills.items() if name in shown)]
    return _Layout(
        [name for name in resource.sources if name in shown],
        fills,
        [name for name, fill in resource.fills.items() if fill in fills and name not in shown],
        [name for name in visibility.guarded if name in shown],
    )


def _shown(resource: AnyResource, fields: Fields, visibility: Visibility) -> frozenset[str]:
    return frozenset(resource.fields if fields is None else fields) - visibility.hidden


@lru_cache(maxsize=2048)
def _select(
    resource: AnyResource, fields: Fields, visibility: Visibility, sees_all: bool
) -> Select:
    """The fields' values, then whether each guarded one is shown, then the id."""
    table, shown = resource.kind.table, _shown(resource, fields, visibility)
    sources = [source for name, source in resource.sources.items() if name in shown]
    sources += [guard for name, guard in visibility.guarded.items() if name in shown]
    labelled = [source.label(f"c{n}") for n, source in enumerate([*sources, table.c.id])]
    conditions = [*resource.kind.conditions(sees_all), visibility.rows]
    return sa.select(*labelled).select_from(table).where(*(c for c in conditions if c is not None))


@lru_cache(maxsize=2048)
def _select_by_id(
    resource: AnyResource, fields: Fields, visibility: Visibility, sees_all: bool
) -> Select:
    return _select(resource, fields, visibility, sees_all).where(in_list(resource.kind.table.c.id))


@lru_cache(maxsize=1024)
def _narrowed(statement: Select, source: sa.ColumnElement[Any], suffix: str) -> Select:
    return statement.where(in_list(source, suffix))


@lru_cache(maxsize=1024)
def _sorted(statement: Select, order: _Order, limit: int | None) -> Select:
    return statement.order_by(*_order_by(order)).limit(limit)


def _total_order(order: Sequence[tuple[str, bool]]) -> Iterable[tuple[str, bool]]:
    """Each field once, and the id to break ties."""
    directions: dict[str, bool] = {}
    for name, ascends in (*order, ("id", True)):
        directions.setdefault(name, ascends)
    return directions.items()


def _order_by(order: _Order) -> Iterable[sa.ColumnElement[Any]]:
    for source, ascends in order:
        # Databases disagree on where nulls go. Here they are the smallest.
        nulls = [source.is_not(None)] if getattr(source, "nullable", True) else []
        for term in (*nulls, source) if not isinstance(source, sa.BindParameter) else ():
            yield term.asc() if ascends else term.desc()


def _after(
    ctx: Context, resource: AnyResource, order: _Order, visibility: Visibility, marker: str
) -> sa.ColumnElement[bool]:
    visible = _select(resource, frozenset(), visibility, ctx.caller.sees_all)
    row = ctx.tx.first(
        visible.add_columns(*(source.label(None) for source, _ in order)).where(
            resource.kind.table.c.id == marker
        ),
        viewer=ctx.caller.project_id,
    )
    if row is None and resource.forgives_markers:
        return sa.true()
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
