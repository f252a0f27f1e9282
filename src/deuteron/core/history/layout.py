"""Which values of a resource the history keeps, and under which names.

It keeps the fields of the API. A column that is no field is kept only if a feature names it, so
that a new column cannot bring a secret in.
"""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cache
from typing import Any, Generic, NamedTuple, TypeVar

import sqlalchemy as sa

from deuteron.core.db.rows import IdentifiedRow, RowColumn
from deuteron.core.registry import Registry
from deuteron.core.resources import catalog
from deuteron.core.resources.declaration import AnyResource
from deuteron.core.resources.kind import Kind

R = TypeVar("R", bound=IdentifiedRow)

# An entry says these in its own columns, or they change with every write.
_IMPLIED = {"id", "project_id", "tenant_id", "created_at", "updated_at", "revision_number"}


@dataclass(frozen=True)
class HistoryOf(Generic[R]):
    """What the history of a kind needs beyond its declaration."""

    kind: Kind[R, Any]
    _: KW_ONLY
    # Columns that are no fields. Only those who may read every project's history see them.
    internal: Sequence[RowColumn[R, Any]] = ()
    # Its entries also appear in the history of the resource that this names.
    parent: RowColumn[R, Any] | None = None


class Layout(NamedTuple):
    resource: AnyResource
    # The name in an entry of each column that is kept.
    columns: Mapping[str, str]
    internal: frozenset[str]
    secrets: frozenset[str]
    # Fields that are stored in other tables, or computed, and those of them that requests can set.
    elsewhere: frozenset[str]
    writable_elsewhere: frozenset[str]
    parent_column: str | None


@cache
def layouts(registry: Registry) -> Mapping[str, Layout]:
    """By the name of the kind."""
    extras = {each.kind.name: each for each in registry.all(HistoryOf)}
    return {
        resource.kind.name: _layout(registry, resource, extras.get(resource.kind.name))
        for resource in catalog.resources(registry).values()
        if (resource.create or resource.delete) and not resource.is_alias
    }


def _layout(registry: Registry, resource: AnyResource, extra: HistoryOf[Any] | None) -> Layout:
    table, columns, elsewhere = resource.kind.table, dict[str, str](), set[str]()
    for name, field in resource.fields.items():
        source = table.c.get(name) if field.source is None else field.source
        if name in _IMPLIED:
            continue
        if isinstance(source, sa.Column) and source.table is table:
            columns.setdefault(source.key, name)
        elif name in resource.sources or name in resource.fills:
            elsewhere.add(name)
    internal = {each.key: each.key for each in extra.internal} if extra else {}
    hidden = {name for name, field in resource.fields.items() if not field.is_shown}
    parent_column = f"{resource.parent.kind.name}_id" if resource.parent else None
    return Layout(
        resource,
        columns | internal,
        frozenset(internal),
        (catalog.secret_names(registry) | hidden) & {*columns.values(), *elsewhere},
        frozenset(elsewhere),
        frozenset(name for name in elsewhere if resource.fields[name].write),
        extra.parent.key if extra and extra.parent is not None else parent_column,
    )
