"""Converts column values between OVSDB's notation and Python's.

A UUID is a string, an optional value may be None, a set is a frozenset and a map is a dict.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property, lru_cache
from typing import Any

_ZEROES = {"string": "", "integer": 0, "real": 0.0, "boolean": False, "uuid": None}
_EMPTY: frozenset[Any] = frozenset()


class Shape(Enum):
    SCALAR = auto()
    OPTIONAL = auto()
    SET = auto()
    MAP = auto()


@dataclass(frozen=True)
class Column:
    shape: Shape
    atom: str
    # Empty: any value of its type.
    choices: frozenset[Any] = _EMPTY

    @cached_property
    def default(self) -> Any:
        """What the server means when it leaves the column out."""
        if self.shape is Shape.SCALAR:
            return _ZEROES[self.atom]
        return {Shape.OPTIONAL: None, Shape.SET: _EMPTY, Shape.MAP: {}}[self.shape]

    @cached_property
    def decode(self) -> Callable[[Any], Any]:
        return {Shape.MAP: _decode_map, Shape.SET: _decode_set}.get(self.shape, _decode_one)

    def encode(self, value: Any) -> Any:
        if self.shape is Shape.MAP:
            return ["map", list(value.items())]
        if self.shape is Shape.SET:
            return ["set", [self._encode_atom(atom) for atom in sorted(value)]]
        return ["set", []] if value is None else self._encode_atom(value)

    def _encode_atom(self, atom: Any) -> Any:
        return ["uuid", atom] if self.atom == "uuid" else atom


Schema = Mapping[str, Mapping[str, Column]]


def parse_schema(schema: Mapping[str, Any]) -> Schema:
    return {
        table: {name: _column(column["type"]) for name, column in spec["columns"].items()}
        for table, spec in schema["tables"].items()
    }


def _column(spec: Any) -> Column:
    if isinstance(spec, str):
        return Column(Shape.SCALAR, spec)
    key = {"type": spec["key"]} if isinstance(spec["key"], str) else spec["key"]
    atom, choices = key["type"], _decode_set(key["enum"]) if "enum" in key else _EMPTY
    if "value" in spec:
        return Column(Shape.MAP, atom)
    if spec.get("max", 1) != 1:
        return Column(Shape.SET, atom, choices)
    return Column(Shape.SCALAR if spec.get("min", 1) else Shape.OPTIONAL, atom, choices)


def _decode_one(datum: Any) -> Any:
    if type(datum) is list:
        if datum[0] == "set":
            return _decode_one(datum[1][0]) if datum[1] else None
        datum = datum[1]
    return _shared(datum) if type(datum) is str else datum


def _decode_set(datum: Any) -> frozenset[Any]:
    atoms = datum[1] if type(datum) is list and datum[0] == "set" else (datum,)
    return frozenset([atom[1] if type(atom) is list else atom for atom in atoms]) or _EMPTY


def _decode_map(datum: Any) -> dict[Any, Any]:
    return {
        _shared(key): _shared(value) if type(value) is str else _decode_one(value)
        for key, value in datum[1]
    }


@lru_cache(maxsize=2**14)
def _shared(text: str) -> str:
    """The same keys, projects and networks stand in row after row."""
    return text
