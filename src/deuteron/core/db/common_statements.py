"""The statements that most tables need, each built once: that costs more than running it."""

from functools import cache
from importlib import import_module
from typing import Any

import sqlalchemy as sa

from deuteron.core.db import statements

Dml = sa.Insert | sa.Update | sa.Delete


def in_list(column: sa.ColumnElement[Any], suffix: str = "") -> sa.ColumnElement[bool]:
    """Its list is the parameter `in_list`, with the suffix."""
    return column.in_(sa.bindparam(statements.LIST + suffix, expanding=True))


@cache
def rows_with(column: sa.Column[Any]) -> sa.Select[*tuple[Any, ...]]:
    return all_rows(column.table).where(in_list(column))


@cache
def all_rows(table: sa.Table) -> sa.Select[*tuple[Any, ...]]:
    return sa.select(table).order_by(*table.primary_key)


@cache
def generated_column(table: sa.Table) -> str | None:
    return next((column.key for column in table.c if column.autoincrement is True), None)


@cache
def lock(table: sa.Table) -> Dml:
    return table.update().where(in_list(table.c.id)).values(lock_version=table.c.lock_version + 1)


@cache
def is_referred_to(table: sa.Table) -> bool:
    others = table.metadata.tables.values()
    return any(key.references(table) for other in others for key in other.foreign_keys)


@cache
def parents_of(table: sa.Table) -> frozenset[sa.Table]:
    return frozenset(key.column.table for key in table.foreign_keys)


@cache
def insert_into(table: sa.Table) -> Dml:
    return table.insert().inline()


@cache
def update_by_ids(table: sa.Table) -> Dml:
    return table.update().where(in_list(table.c.id))


@cache
def delete_with(column: sa.Column[Any]) -> Dml:
    return sa.delete(column.table).where(in_list(column))


@cache
def add_to(counter: sa.Column[Any], dialect: str) -> Dml:
    """A column that is null in the stored row also takes the new row's value."""
    table = counter.table

    def changes(new: Any) -> dict[str, Any]:
        filled = {c.key: sa.func.coalesce(c, new[c.key]) for c in table.c if c.nullable}
        return {counter.key: counter + new[counter.key], **filled}

    # Each dialect takes a while to import, and a server needs only one.
    is_mysql = dialect in ("mysql", "mariadb")
    insert = import_module(f"sqlalchemy.dialects.{'mysql' if is_mysql else dialect}").insert(table)
    upsert: Dml = (
        insert.on_duplicate_key_update(changes(insert.inserted))
        if is_mysql
        else insert.on_conflict_do_update(
            index_elements=[*table.primary_key], set_=changes(insert.excluded)
        )
    )
    return upsert
