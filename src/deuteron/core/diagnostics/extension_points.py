"""How a feature takes part in `explain` and `doctor`."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Generic, Literal, NamedTuple, TypeVar

from deuteron.core.config.plugins import Plugin
from deuteron.core.db.rows import IdentifiedRow, RowColumn
from deuteron.core.diagnostics.chain import Link
from deuteron.core.diagnostics.context import DiagnosticContext
from deuteron.core.findings import Finding
from deuteron.core.resources.context import Context
from deuteron.core.resources.kind import Kind

T = TypeVar("T")

R = TypeVar("R", bound=IdentifiedRow)


class Subject(NamedTuple):
    kind: Kind[Any, Any]
    row: IdentifiedRow


@dataclass(frozen=True)
class Explainer(Generic[R]):
    """The checks that show whether a resource works, by name and in order."""

    kind: Kind[R, Any]
    links: Callable[[DiagnosticContext, R], Awaitable[Mapping[str, Link]]]
    # Of those that apply to a row, the last in the registry is used.
    applies: Callable[[R], bool] = lambda _row: True


@dataclass(frozen=True)
class Dependency(Generic[R]):
    """Other resources that are explained with this one: before it, after it, or in its place."""

    kind: Kind[R, Any]
    place: Literal["before", "after", "instead"]
    find: Callable[[Context, R], Iterable[Subject]]


@dataclass(frozen=True)
class Check:
    """One line of `doctor`."""

    name: str
    run: Callable[[Context], Finding]
    needs_southbound: bool = False
    plugin: Plugin | None = None


@dataclass(frozen=True)
class NorthboundCheck:
    """A line of `doctor` that asks NB."""

    name: str
    run: Callable[[DiagnosticContext], Awaitable[Finding]]


def subjects(
    ctx: Context, kind: Kind[R, Any], column_: RowColumn[R, T], *values: T | None
) -> list[Subject]:
    """The rows that have one of these values in the column."""
    return [Subject(kind, row) for row in ctx.tx.select(column_, filter(None, values))]
