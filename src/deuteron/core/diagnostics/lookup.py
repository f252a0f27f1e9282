"""Finds resources by the names that operators have given them."""

from typing import Any, Protocol, TypeVar, cast

from deuteron.core.db.rows import IdentifiedRow, RowColumn
from deuteron.core.errors import Conflict, NotFound
from deuteron.core.resources.context import Context
from deuteron.core.resources.kind import Kind
from deuteron.core.text import listed

R = TypeVar("R", bound=IdentifiedRow)


class Named(Protocol):
    @property
    def id(self) -> str: ...
    @property
    def name(self) -> str: ...


def named(ctx: Context, kind: Kind[R, Any], name: str) -> R:
    """By its id, or else by a name that only it has."""
    by_name = cast(RowColumn[R, str], kind.table.c[kind.named_by])
    found = [row for row in ctx.tx.select(kind.id, [name]) if is_callers(ctx, row)] or [
        row for row in ctx.tx.select(by_name, [name] if name else []) if is_callers(ctx, row)
    ]
    if not found:
        raise NotFound("HTTPNotFound", f"No {kind.name} has the id or name {name}.")
    if len(found) > 1:
        ids = listed(row.id for row in found)
        raise Conflict("AmbiguousName", f"{name} names several; give one of the ids {ids}.")
    return found[0]


def is_callers(ctx: Context, row: IdentifiedRow) -> bool:
    return ctx.caller.sees_all or getattr(row, "project_id", None) == ctx.caller.project_id


def label(row: Named) -> str:
    return f"{row.name} ({row.id})" if row.name else row.id
