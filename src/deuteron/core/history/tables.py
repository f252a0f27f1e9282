from enum import StrEnum, auto

import sqlalchemy as sa

from deuteron.core.db.rows import ID, NAME, WORD, Column, TableRow, column, json_object
from deuteron.core.json import Json
from deuteron.store.columns import SERIAL


class Action(StrEnum):
    CREATE = auto()
    UPDATE = auto()
    # An update of nothing but the status, and of columns that are no fields.
    STATUS = auto()
    DELETE = auto()
    # Its NB rows had been changed by someone else, and were written again.
    REPAIR = auto()


def _where_set(name: str, *more: str) -> sa.Index:
    """Most entries have no value here, so most inserts need not touch the index."""
    is_set = sa.text(f"{name} IS NOT NULL")
    return sa.Index(
        f"ix_history_{name}", name, "id", *more, sqlite_where=is_set, postgresql_where=is_set
    )


class Entry(
    TableRow,
    table="history",
    constraints=[
        sa.Index("ix_history_resource_id", "resource_id", "id"),
        sa.Index("ix_history_project_id", "project_id", "id"),
        _where_set("parent_id"),
        # With all that a search reads: thousands of ports may have had one name.
        _where_set("deleted_name", "project_id", "kind", "resource_id"),
    ],
):
    """What one transaction did to one resource. The ids give the order; clocks may differ."""

    id: Column[int] = column(SERIAL, primary_key=True, autoincrement=True)
    at: Column[float] = column(sa.Double)
    action: Column[str] = column(WORD)
    kind: Column[str] = column(WORD)
    resource_id: Column[str] = column(ID)
    # The resource in whose history it appears as well.
    parent_id: Column[str | None] = column(ID, null=True)
    # The owner of the resource.
    project_id: Column[str] = column(NAME)
    name: Column[str] = column(NAME)
    # Only in a deletion. The names of the living are found in their own tables.
    deleted_name: Column[str | None] = column(NAME, null=True)
    # The request and its caller. Empty for Deuteron's own changes.
    actor: Column[Json] = json_object()
    old: Column[Json] = column(sa.JSON, default=dict, stored_as="old_values")
    new: Column[Json] = column(sa.JSON, default=dict, stored_as="new_values")
