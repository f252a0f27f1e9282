"""Turns SQLAlchemy's statements into what the driver itself runs, compiling each only once.

Through SQLAlchemy's own execution a create takes 16.3 ms instead of 13.2, both without the other
measures of `executor.py`. This uses its compiler's internals, so `pyproject.toml` caps its version.
A statement that is built for one call is compiled for that call: keep those of common requests.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any
from weakref import WeakKeyDictionary

import msgspec
import sqlalchemy as sa
from sqlalchemy.sql import visitors
from sqlalchemy.sql.compiler import SQLCompiler

Params = Mapping[str, Any]
_Convert = Callable[[Any], Any]

# A parameter whose name starts so takes a list.
LIST = "in_list"
# From this many columns on, a row travels from MySQL as one JSON array. See `_as_one_column`.
_WIDE = 5
# Of one statement. Callers choose the lengths of its lists.
_MOST_SHAPES = 64
_FIT_FOR_JSON = (sa.String, sa.Integer, sa.Float, sa.Boolean, sa.JSON)
# In a JSON array, MariaDB quotes the value of an EXISTS.
_BOOLEANS = {None: None, 0: False, 1: True, "0": False, "1": True}

_decode = msgspec.json.Decoder().decode


class Compiled:
    """It must not refer to its statement, or neither would ever be freed."""

    def __init__(self, dialect: sa.Dialect, statement: Any, params: Params) -> None:
        columns = [*statement.selected_columns] if statement.is_select else []
        self.tables = tables_of(statement)
        self._is_packed = dialect.name == "mysql" and _can_be_packed(statement)
        self._readers = [
            (at, reader)
            for at, column in enumerate(columns)
            if (reader := _reader(dialect, column.type))
        ]
        if self._is_packed:
            statement = _as_one_column(statement)
        compiler: SQLCompiler = statement.compile(dialect=dialect, column_keys=[*params])
        stand_ins = {
            name: [""] * _padded_length(value) if name.startswith(LIST) else None
            for name, value in params.items()
        }
        state = compiler.construct_expanded_state(stand_ins)
        self.sql, order = state.statement, state.positiontup or ()
        items = {item: name for name, each in state.parameter_expansion.items() for item in each}
        self._constants: list[Any] = []
        self._values: list[tuple[int, str, _Convert | None]] = []
        self._lists: list[tuple[int, str, int]] = []
        for at, slot in enumerate(order):
            name, constant = items.get(slot, slot), state.parameters[slot]
            write = compiler.binds[name].type.dialect_impl(dialect).bind_processor(dialect)
            self._constants.append(write(constant) if write and name not in params else constant)
            if name in params and slot not in items:
                self._values.append((at, name, write))
            elif name in params and slot == state.parameter_expansion[name][0]:
                self._lists.append((at, name, len(state.parameter_expansion[name])))

    def arguments(self, params: Params) -> list[Any]:
        arguments = self._constants.copy()
        for at, name, write in self._values:
            arguments[at] = write(params[name]) if write else params[name]
        for at, name, length in self._lists:
            given = params[name]
            arguments[at : at + length] = [*given, *[given[-1]] * (length - len(given))]
        return arguments

    def rows(self, rows: Sequence[Any]) -> list[Any]:
        if self._is_packed:
            rows = _decode(f"[{','.join([packed for (packed,) in rows])}]")
        elif self._readers:
            rows = [*map(list, rows)]
        for at, read in self._readers:
            for row in rows:
                row[at] = read(row[at])
        return [*map(tuple, rows)]


_known: WeakKeyDictionary[sa.Executable, dict[object, Compiled]] = WeakKeyDictionary()

_tables: WeakKeyDictionary[sa.Executable, frozenset[sa.Table]] = WeakKeyDictionary()


def tables_of(statement: Any) -> frozenset[sa.Table]:
    """All that it reads or writes, also in subqueries."""
    if statement not in _tables:
        sources = (getattr(part, "table", part) for part in visitors.iterate(statement))
        unaliased = (getattr(source, "element", source) for source in sources)
        _tables[statement] = frozenset(each for each in unaliased if isinstance(each, sa.Table))
    return _tables[statement]


def compiled(dialect: sa.Dialect, statement: sa.Executable, params: Params) -> Compiled:
    lengths = [_padded_length(params[name]) for name in params if name.startswith(LIST)]
    shape = (dialect.name, dialect.server_version_info, *params, *lengths)
    shapes = _known.get(statement) or _known.setdefault(statement, {})
    if (found := shapes.get(shape)) is None:
        if len(shapes) >= _MOST_SHAPES:
            shapes.clear()
        found = shapes[shape] = Compiled(dialect, statement, params)
    return found


def _padded_length(values: Sequence[Any]) -> int:
    """A list repeats its last value up to a power of two, so that few lengths need compiling."""
    return 1 << (len(values) - 1).bit_length() if values else 0


def _reader(dialect: sa.Dialect, type_: sa.types.TypeEngine[Any]) -> _Convert | None:
    if dialect.name == "postgresql":
        return None
    if isinstance(type_, sa.JSON):
        return lambda text: _decode(text) if isinstance(text, (str, bytes)) else text
    if isinstance(type_, sa.Boolean):
        return _BOOLEANS.__getitem__
    if isinstance(type_, sa.Float):
        return lambda number: None if number is None else float(number)
    return None


def _can_be_packed(statement: Any) -> bool:
    """A wide statement must not sort or group by a label of its own."""
    columns = statement.selected_columns if isinstance(statement, sa.Select) else ()
    return len(columns) >= _WIDE and all(isinstance(c.type, _FIT_FOR_JSON) for c in columns)


def _as_one_column(statement: sa.Select[Any]) -> sa.Select[Any]:
    """PyMySQL parses each column's description in Python. Without this a create takes 11.7 ms."""
    values = [
        # Whether a JSON column would be nested or quoted depends on the server's version.
        sa.cast(column, sa.String) if isinstance(column.type, sa.JSON) else column
        for column in statement.selected_columns
    ]
    # As text, because MySQL cannot sort rows with a JSON value that outgrows its sort buffer.
    return statement.with_only_columns(sa.cast(sa.func.json_array(*values), sa.String))
