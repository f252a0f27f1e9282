"""Gives a condition the values that it asks for: from a request and its records, or as SQL."""

from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

import sqlalchemy as sa

from deuteron.core.errors import ApiError
from deuteron.core.policy.conditions import Condition, Not, Remote, Test
from deuteron.core.registry import Registry
from deuteron.core.resources import catalog, reading, records
from deuteron.core.resources.context import Context
from deuteron.core.resources.declaration import AnyResource, Field
from deuteron.core.resources.kind import VIEWER


@lru_cache(maxsize=4096)
def _parent(
    registry: Registry, resource: AnyResource, test: Test
) -> tuple[AnyResource, str] | None:
    """The parent, and its field, where the test is not about the resource itself."""
    if test.field in resource.sources or test.field in resource.fills:
        return None
    name, _, field = test.field.partition(":")
    if resource.parent and name in ("ext_parent", resource.parent.name):
        return resource.parent, field
    for parent in catalog.resources(registry).values():
        if f"{parent.kind.name}_id" in resource.sources:
            if parent.collection == test.collection:
                return parent, test.field
            if parent.name == name and field:
                return parent, field
    return None


def is_answerable(registry: Registry, test: Test) -> bool:
    """Whether SQL can tell, for the field of a `field:` check, what Python would."""
    for resource in catalog.resources(registry).values():
        is_meant = test.collection in (resource.name, resource.collection)
        if is_meant and test.field in resource.fields and test.field not in resource.sortable:
            return _filter_for(test, resource) is not None
    return True


def _filter_for(test: Test, resource: AnyResource) -> Field | None:
    """The field, if it shows a single value that its filter compares."""
    field = resource.fields.get(test.field)
    if field is None or test.is_pattern or not (field.where and field.fill):
        return None
    return None if "items" in field.type.schema.get("anyOf", [field.type.schema])[0] else field


class Target:
    """A resource as it would be after a request. `id_` is None before it exists."""

    def __init__(
        self, ctx: Context, resource: AnyResource, id_: str | None, values: Mapping[str, Any]
    ) -> None:
        self._ctx = ctx
        self._resource = resource
        self._id = id_
        self._values = values
        self._fetched: dict[tuple[str, str], Any] = {}

    def look_up(self, test: Test) -> Any:
        if (found := _parent(self._ctx.settings.registry, self._resource, test)) is None:
            return self._own(test.field)
        parent, field = found
        if (parent_id := self._own(f"{parent.kind.name}_id")) is None:
            return None
        # A parent that the caller names must be one that the caller can see.
        ctx = self._ctx.elevated() if self._id else self._ctx
        kind = parent.kind
        is_column = field in parent.sortable and parent.sortable[field] is kind.table.c.get(field)
        if is_column and field not in parent.fills:
            return getattr(records.get(ctx, kind, parent_id), field)
        return self._fetch(ctx, parent, parent_id, field)

    def document(self) -> Mapping[str, Any]:
        """All of it, as Neutron gives it to a remote check."""
        given = {name: self._values[name] for name in self._values if name in self._resource.fields}
        if self._id is None:
            return {"tenant_id": self._values.get("project_id"), **given}
        stored = reading.show(self._ctx.elevated(), self._resource, self._id)
        return {**stored, **given, "attributes_to_update": [*given]}

    def _own(self, field: str) -> Any:
        if field in self._values or self._id is None:
            return self._values.get(field)
        kind = self._resource.kind
        if field not in self._resource.fields and field in kind.table.c:
            return getattr(records.get(self._ctx.elevated(), kind, self._id), field)
        return self._fetch(self._ctx.elevated(), self._resource, self._id, field)

    def _fetch(self, ctx: Context, resource: AnyResource, id_: str, field: str) -> Any:
        if (id_, field) not in self._fetched:
            item = reading.show(ctx, resource, id_, frozenset({field}))
            self._fetched[id_, field] = item.get(field)
        return self._fetched[id_, field]


def as_sql(
    registry: Registry, condition: Condition, resource: AnyResource
) -> sa.ColumnElement[bool]:
    if isinstance(condition, bool):
        return sa.true() if condition else sa.false()
    if isinstance(condition, Test):
        return _test_as_sql(registry, condition, resource)
    if isinstance(condition, Remote):
        raise TypeError("SQL cannot make a remote check")
    if isinstance(condition, Not):
        return ~as_sql(registry, condition.inner, resource)
    parts = [as_sql(registry, part, resource) for part in condition.parts]
    return sa.and_(*parts) if condition.needs_all else sa.or_(*parts)


def _test_as_sql(registry: Registry, test: Test, resource: AnyResource) -> sa.ColumnElement[bool]:
    if found := _parent(registry, resource, test):
        parent, field = found
        matching = _test_as_sql(registry, replace(test, field=field, collection=""), parent)
        ids = sa.select(parent.kind.table.c.id).where(matching)
        reference = f"{parent.kind.name}_id"
        return resource.sources.get(reference, resource.kind.table.c.get(reference, sa.null())).in_(
            ids
        )
    if (source := resource.sortable.get(test.field)) is None:
        declared = _filter_for(test, resource)
        try:
            if declared and declared.where:
                return declared.where([declared.type.from_query(test.value)])
        except ApiError:
            pass
        return sa.false()
    if isinstance(source.type, sa.Boolean):
        return source.in_([value for value in (True, False) if test.passes(value)])
    text = source if isinstance(source.type, sa.String) else sa.cast(source, sa.String(255))
    wanted = VIEWER if test.is_viewers else test.value
    matches = text.regexp_match(f"^({test.value})") if test.is_pattern else text == wanted
    # NULL would stay NULL under a NOT.
    return matches if getattr(source, "nullable", True) is False else source.is_not(None) & matches
