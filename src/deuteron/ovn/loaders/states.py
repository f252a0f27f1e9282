from collections.abc import Callable, Collection, Iterable
from typing import Any, TypeVar

import sqlalchemy as sa

from deuteron.store.transaction import Record, Tx

T = TypeVar("T")


def columns_for(state_type: Any, table: sa.Table) -> list[sa.Column[Any]]:
    return [column for column in table.c if column.name in state_type.__dataclass_fields__]


def state(state_type: type[T], record: Record, **extra: Any) -> T:
    """The state's fields are the record's columns of the same names, and `extra`."""
    fields = state_type.__dataclass_fields__  # type: ignore[attr-defined]
    own = {name: getattr(record, name) for name in fields if name not in extra}
    return state_type(**own, **extra)


def states(state_type: type[T], records: Iterable[Record]) -> dict[str, T]:
    return {record.id: state(state_type, record) for record in records}


def plain(state_type: type[T], table: sa.Table) -> Callable[[Tx, Collection[str]], dict[str, T]]:
    return lambda tx, ids: states(state_type, tx.select(table.c.id, ids))
