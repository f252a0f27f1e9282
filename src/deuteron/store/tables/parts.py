"""What the tables are made of."""

from typing import Any

import sqlalchemy as sa
from sqlalchemy import BigInteger

from deuteron.store.columns import text

metadata = sa.MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "ix": "ix_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_name)s",
    }
)

ID = text(36)
NAME = text(255)
WORD = text(64)
MAC = text(17)
# An address or a prefix, in its shortest form.
ADDRESS = text(43)
# An address as 32 hex digits, which sort as the numbers do.
SORTABLE_ADDRESS = text(32)
# A time in the form that the API shows.
TIME = text(20)

TAGS: dict[sa.Table, sa.Table] = {}


def column(name: str, type_: Any, *, null: bool = False, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, type_, nullable=null, **options)


def reference(
    name: str, parent: sa.Table, *, cascade: bool = False, null: bool = False, **options: Any
) -> sa.Column[Any]:
    key = sa.ForeignKey(parent.c.id, ondelete="CASCADE" if cascade else None)
    return sa.Column(name, ID, key, nullable=null, **options)


def owned(name: str, *items: sa.schema.SchemaItem) -> sa.Table:
    return sa.Table(
        name,
        metadata,
        column("id", ID, primary_key=True),
        column("project_id", NAME, index=True),
        # Counts up whenever a transaction locks the row: Galera sees only real writes.
        column("turn", BigInteger),
        *items,
    )


def resource(name: str, *items: sa.schema.SchemaItem, tagged: bool = True) -> sa.Table:
    """A table with what nearly every resource has, and its table of tags."""
    table = owned(
        name,
        column("description", NAME, null=True),
        column("created_at", TIME),
        column("updated_at", TIME),
        column("revision_number", BigInteger),
        *items,
    )
    if tagged:
        TAGS[table] = sa.Table(
            f"{name}_tags",
            metadata,
            reference("resource_id", table, cascade=True, primary_key=True),
            column("tag", NAME, primary_key=True, index=True),
        )
    return table
