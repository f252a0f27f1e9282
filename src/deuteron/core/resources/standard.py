"""The fields that nearly every resource has."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from deuteron.core.db.rows import Tag
from deuteron.core.errors import invalid_input
from deuteron.core.json import Json
from deuteron.core.resources import values as v
from deuteron.core.resources.context import Context
from deuteron.core.resources.declaration import ALWAYS, ON_CREATE, Field, Write
from deuteron.core.resources.kind import Kind

MAX_TAGS = 50


def _tag(tag: str) -> str:
    if not tag:
        raise v.Invalid("A tag cannot be empty")
    return tag


TAG = v.refined(v.TEXT, _tag)
TAG_LIST = v.list_of(TAG, max_length=MAX_TAGS)


def owned(kind: Kind[Any, Any]) -> tuple[Field, ...]:
    return (
        Field("id", v.UUID),
        Field("project_id", v.TEXT, ON_CREATE),
        Field("tenant_id", v.TEXT, ON_CREATE, source=kind.table.c.project_id),
    )


def unowned() -> tuple[Field, ...]:
    """Clients name a project with every create, also of what has no owner."""
    return Field("id", v.UUID), *(
        Field(n, v.TEXT, ON_CREATE, is_shown=False) for n in ("project_id", "tenant_id")
    )


def standard(
    kind: Kind[Any, Any], description: Write = ALWAYS, *, shows_owner: bool = True
) -> tuple[Field, ...]:
    updated_at = kind.table.c.updated_at
    return (
        *(owned(kind) if shows_owner else unowned()),
        Field("description", v.TEXT, description, ""),
        Field("created_at", v.TEXT),
        Field("updated_at", v.TEXT),
        Field("changed_since", v.TEXT, where=lambda given: updated_at >= _time(given[0])),
        Field("revision_number", v.INTEGER),
        *(_tag_fields(kind.table, kind.tags) if kind.tags else ()),
    )


def _tag_fields(table: sa.Table, tags: type[Tag]) -> tuple[Field, ...]:
    own = tags.table.alias()
    is_tagged = sa.exists().where(own.c.resource_id == table.c.id)

    def fill_tags(ctx: Context, items: Mapping[Any, Json]) -> None:
        tagged = [id_ for id_, item in items.items() if item["tags"]]
        for item in items.values():
            item["tags"] = []
        for row in ctx.tx.select(tags.resource_id, tagged):
            items[row.resource_id]["tags"].append(row.tag)

    def has_any(given: Sequence[str]) -> sa.ColumnElement[bool]:
        return table.c.id.in_(sa.select(tags.resource_id).where(tags.tag.in_(_split(given))))

    def has_all(given: Sequence[str]) -> sa.ColumnElement[bool]:
        wanted = _split(given)
        tagged = sa.select(tags.resource_id).where(tags.tag.in_(wanted))
        return table.c.id.in_(
            tagged.group_by(tags.resource_id).having(sa.func.count() == len(wanted))
        )

    return (
        Field("tags", TAG_LIST, ON_CREATE, source=is_tagged, fill=fill_tags, where=has_all),
        Field("tags-any", v.TEXT, where=has_any),
        Field("not-tags", v.TEXT, where=lambda given: ~has_all(given)),
        Field("not-tags-any", v.TEXT, where=lambda given: ~has_any(given)),
    )


def _split(given: Sequence[str]) -> list[str]:
    return sorted({tag for text in given for tag in text.split(",")})


def _time(text: str) -> str:
    try:
        moment = datetime.fromisoformat(text)
        moment = moment.astimezone(UTC) if moment.tzinfo else moment
    except (ValueError, OverflowError):
        raise invalid_input(
            "The input changed_since must be in the following format: YYYY-MM-DDTHH:MM:SSZ"
        ) from None
    return moment.replace(tzinfo=None).isoformat(timespec="seconds") + "Z"
