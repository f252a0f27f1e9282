"""Declares a table and the type of its rows in one class.

    class Trunk(StandardRow, table="trunks"):
        id: Column[TrunkId] = primary_id()
        name: Column[str] = column(NAME)

`Trunk.name` is the SQL column, and `trunk.name` is one row's value. A row is a frozen dataclass.
Make one with `Trunk(name="a")`, and a changed copy with `dataclasses.replace`.
A change to such a class needs a migration, and a test compares the two.
"""

import dataclasses
import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import (
    TYPE_CHECKING,
    Any,
    ClassVar,
    Generic,
    Self,
    TypeVar,
    cast,
    dataclass_transform,
    overload,
)

import sqlalchemy as sa

from deuteron.store.columns import text

T = TypeVar("T")
R = TypeVar("R", bound="TableRow")
R2 = TypeVar("R2", bound="TableRow")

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


class RowColumn(sa.Column[T], Generic[R, T]):
    """A column of the rows R, with values T."""

    inherit_cache = True


class Column(Generic[T]):
    """Only for annotations. It tells mypy what a class and an instance have under the same name."""

    if TYPE_CHECKING:

        @overload
        def __get__(self, row: None, owner: type[R]) -> RowColumn[R, T]: ...
        @overload
        def __get__(self, row: "TableRow", owner: Any) -> T: ...
        def __get__(self, row: Any, owner: Any) -> Any: ...
        def __set__(self, row: Any, value: T) -> None: ...


def column(
    type_: Any,
    *,
    null: bool = False,
    default: Callable[[], object] | None = None,
    stored_as: str | None = None,
    foreign_key: Callable[[], sa.ForeignKey] | None = None,
    **options: Any,
) -> Any:
    """Unless `default` makes another value, a new row has null, or else "", 0 or false."""

    def build(key: str) -> sa.Column[Any]:
        keys = [foreign_key()] if foreign_key else []
        return RowColumn(stored_as or key, type_, *keys, key=key, nullable=null, **options)

    blank = default or ((lambda: None) if null else sa.types.to_instance(type_).python_type)
    return dataclasses.field(default_factory=blank, metadata={"build": build})


def new_id() -> Any:
    return str(uuid.uuid4())


def primary_id() -> Any:
    return column(ID, primary_key=True, default=new_id)


def reference(table: str, *, cascade: bool = False, **options: Any) -> Any:
    """It names the other table, so that a base feature need not import those built on it."""
    key = partial(sa.ForeignKey, f"{table}.id", ondelete="CASCADE" if cascade else None)
    return column(ID, foreign_key=key, **options)


def json_list() -> Any:
    """JSON columns hold only values that nothing joins on."""
    return column(sa.JSON, default=list)


def json_object() -> Any:
    return column(sa.JSON, default=dict)


# Told that they are frozen, mypy would take a column of a base class for its value.
@dataclass_transform(kw_only_default=True)
class TableRow:
    table: ClassVar[sa.Table]
    column_names: ClassVar[tuple[str, ...]]
    _defaults: ClassVar[Mapping[str, Callable[[], object]]]

    def __init_subclass__(
        cls, table: str = "", constraints: Sequence[sa.schema.SchemaItem] = ()
    ) -> None:
        """Without a table, the class only lends its columns to its subclasses."""
        # All share the methods below. Generating each class its own adds 0.1 s to every start.
        cls.__doc__ = cls.__doc__ or cls.__name__
        declare = dataclass(init=False, repr=False, eq=False, kw_only=True)
        fields = dataclasses.fields(cast(Any, declare(cls)))
        cls._defaults = {field.name: cast(Any, field.default_factory) for field in fields}
        if table:
            columns = [field.metadata["build"](field.name) for field in fields]
            cls.table = sa.Table(table, metadata, *columns, *constraints, info={"row_type": cls})
            cls.column_names = tuple(field.name for field in fields)
            for each in columns:
                setattr(cls, each.key, each)

    def __init__(self, **values: Any) -> None:
        if unknown := values.keys() - self._defaults.keys():
            raise TypeError(f"{type(self).__name__} has no column {min(unknown)}")
        vars(self).update(
            {key: values[key] if key in values else new() for key, new in self._defaults.items()}
        )

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(tuple(vars(self).values()))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({vars(self)})"

    if not TYPE_CHECKING:
        # mypy would take it to allow any attribute.
        def __setattr__(self, name, _value):
            raise dataclasses.FrozenInstanceError(f"cannot assign to {name}")

    @classmethod
    def from_values(cls, values: Iterable[Any]) -> Self:
        """From a result that starts with the table's columns."""
        row = object.__new__(cls)
        vars(row).update(zip(cls.column_names, values, strict=False))
        return row

    def updated_from(self, request: Mapping[str, object]) -> Self:
        """With those of a request's fields that are columns. The service reads the others."""
        row = object.__new__(type(self))
        values = vars(row)
        values.update(vars(self))
        values.update((name, request[name]) for name in values.keys() & request.keys())
        return row

    def differences(self, other: Self) -> dict[str, Any]:
        """The other row's values, where they are not ours."""
        ours = vars(self)
        return {name: value for name, value in vars(other).items() if ours[name] != value}


def row_type_of(column_: RowColumn[R, Any]) -> type[R]:
    return cast(type[R], column_.table.info["row_type"])


def split(values: Sequence[Any], first: type[R], second: type[R2]) -> tuple[R, R2, Sequence[Any]]:
    """A result of `select(first.table, second.table, ...)`, as two rows and the other values."""
    middle = len(first.column_names)
    end = middle + len(second.column_names)
    return first.from_values(values), second.from_values(values[middle:end]), values[end:]


class IdentifiedRow(TableRow):
    id: Column[Any] = primary_id()


class LockableRow(IdentifiedRow):
    # Counts up whenever a transaction locks the row: Galera sees only real writes.
    lock_version: Column[int] = column(sa.BigInteger, stored_as="turn")


class OwnedRow(LockableRow):
    project_id: Column[str] = column(NAME, index=True)


class StandardRow(OwnedRow):
    """What nearly every resource has. `records` keeps the times and the revision."""

    description: Column[str | None] = column(NAME, null=True, default=str)
    created_at: Column[str] = column(TIME)
    updated_at: Column[str] = column(TIME)
    revision_number: Column[int] = column(sa.BigInteger)


class Tag(TableRow):
    resource_id: Column[str] = column(ID)
    tag: Column[str] = column(NAME, primary_key=True, index=True)


def tag_table(of: type[StandardRow]) -> type[Tag]:
    class Tags(Tag, table=f"{of.table.name}_tags"):
        resource_id: Column[str] = reference(of.table.name, cascade=True, primary_key=True)

    return Tags
