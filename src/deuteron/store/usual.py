"""The statements that most tables need, each built once: that costs more than running it."""

from functools import cache
from typing import Any

import sqlalchemy as sa
from sqlalchemy.dialects import mysql, postgresql, sqlite

from deuteron.store import statements

Change = sa.Insert | sa.Update | sa.Delete


def among(column: sa.ColumnElement[Any], suffix: str = "") -> sa.ColumnElement[bool]:
    """Its list is the parameter `among`, with the suffix."""
    return column.in_(sa.bindparam(statements.LIST + suffix, expanding=True))


@cache
def rows_with(column: sa.Column[Any]) -> sa.Executable:
    return sa.select(column.table).where(among(column)).order_by(*column.table.primary_key)


@cache
def is_referred_to(table: sa.Table) -> bool:
    others = table.metadata.tables.values()
    return any(key.references(table) for other in others for key in other.foreign_keys)


@cache
def insert_into(table: sa.Table) -> Change:
    return table.insert().inline()


@cache
def update_by_id(table: sa.Table) -> Change:
    return table.update().where(table.c.id == sa.bindparam("the_id"))


@cache
def delete_with(column: sa.Column[Any]) -> Change:
    return sa.delete(column.table).where(among(column))


@cache
def add_to(counter: sa.Column[Any], given: frozenset[str], dialect: str) -> Change:
    """A given column that is null in the stored row also takes the new row's value."""
    table = counter.table

    def changes(new: Any) -> dict[str, Any]:
        # MySQL's new row has only the columns that the statement names.
        nullable = [c for c in table.c if c.nullable and c.name in given]
        filled = {c.name: sa.func.coalesce(c, new[c.name]) for c in nullable}
        return {counter.name: counter + new[counter.name], **filled}

    if dialect in ("mysql", "mariadb"):
        insert = mysql.insert(table)
        return insert.on_duplicate_key_update(changes(insert.inserted))
    upsert = postgresql.insert(table) if dialect == "postgresql" else sqlite.insert(table)
    return upsert.on_conflict_do_update(
        index_elements=list(table.primary_key), set_=changes(upsert.excluded)
    )
