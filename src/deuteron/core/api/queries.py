"""The query string: filters, fields, order and pages."""

from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import parse_qs, urlencode

from falcon.asgi import Request

from deuteron.core.config.api import Api
from deuteron.core.errors import bad_request, malformed
from deuteron.core.json import Json
from deuteron.core.resources.declaration import AnyResource
from deuteron.core.resources.reading import Fields, Query
from deuteron.core.resources.values import MAX_INTEGER

Params = Mapping[str, Sequence[str]]

_NOT_FILTERS = {"fields", "sort_key", "sort_dir", "limit", "marker", "page_reverse", "verbose"}


def parameters(req: Request) -> Params:
    params = parse_qs(req.query_string, keep_blank_values=True) if req.query_string else {}
    if any("\0" in value for values in params.values() for value in values):
        raise malformed("The query cannot hold a NUL character")
    return params


def fields(resource: AnyResource, params: Params) -> Fields:
    """Names that we lack are tolerated: clients ask for other extensions' fields."""
    names = [name for name in params.get("fields", ()) if name]
    return frozenset(resource.fields.keys() & names) if names else None


def query(resource: AnyResource, params: Params, api: Api) -> Query:
    limit = min(filter(None, (_limit(params), api.pagination_max_limit)), default=None)
    return Query(
        filters=_filters(resource, params, api.filter_validation),
        fields=fields(resource, params),
        order=_order(resource, params),
        limit=limit,
        marker=(params.get("marker", [""])[-1] or None) if limit else None,
        backwards=bool(limit) and params.get("page_reverse", [""])[-1].lower() == "true",
    )


def page_links(url: str, params: Params, asked: Query, ids: Sequence[str]) -> list[Json]:
    if asked.limit is None:
        return []
    kept = {name: params[name] for name in params if name not in ("marker", "page_reverse")}
    is_last = len(ids) < asked.limit
    links = {
        "next": None if is_last and not asked.backwards else {"marker": ids[-1:]},
        "previous": None
        if is_last and asked.backwards
        else {"marker": ids[:1], "page_reverse": ["True"]},
    }
    return [
        {"rel": rel, "href": f"{url}?{urlencode({**kept, **extra}, doseq=True)}"}
        for rel, extra in links.items()
        if extra
    ]


def _filters(resource: AnyResource, params: Params, is_strict: bool) -> dict[str, list[Any]]:
    names = [name for name in params if name in resource.filterable]
    invalid = [name for name in params if name not in _NOT_FILTERS and name not in names]
    if invalid and is_strict:
        raise malformed(f"{invalid} is invalid attribute for filtering")
    return {name: list(map(resource.fields[name].type.from_query, params[name])) for name in names}


def _order(resource: AnyResource, params: Params) -> list[tuple[str, bool]]:
    keys, directions = (list(filter(None, params.get(n, ()))) for n in ("sort_key", "sort_dir"))
    if len(keys) != len(directions):
        raise malformed("The number of sort_keys and sort_dirs must be same")
    if invalid := [key for key in keys if key not in resource.sortable]:
        raise malformed(f"{invalid} is invalid attribute for sort_keys")
    if invalid := [direction for direction in directions if direction not in ("asc", "desc")]:
        raise malformed(
            f"{invalid} is invalid value for sort_dirs, valid value is 'asc' and 'desc'"
        )
    return [(key, direction == "asc") for key, direction in zip(keys, directions, strict=True)]


def _limit(params: Params) -> int | None:
    text = params.get("limit", ["0"])[-1]
    if not (text.isascii() and text.isdecimal() and len(text) < 20):
        raise bad_request("limit", f"Limit must be an integer 0 or greater and not '{text}'")
    return min(int(text), MAX_INTEGER) or None
