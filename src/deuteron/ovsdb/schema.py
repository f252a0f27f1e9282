"""Converts column values between OVSDB's notation and Python's.

A UUID is a string, an optional value may be None, a set is a frozenset and a map is a dict.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache
from typing import Any

_ZEROES = {"string": "", "integer": 0, "real": 0.0, "boolean": False, "uuid": None}
_EMPTY: frozenset[Any] = frozenset()


class Shape(Enum):
    SCALAR = auto()
    OPTIONAL = auto()
    SET = auto()
    MAP = auto()


@dataclass(frozen=True, slots=True)
class Column:
    shape: Shape
    atom: str

    @property
    def default(self) -> Any:
        """What the server means when it leaves the column out."""
        if self.shape is Shape.SCALAR:
            return _ZEROES[self.atom]
        return {Shape.OPTIONAL: None, Shape.SET: _EMPTY, Shape.MAP: {}}[self.shape]

    def decode(self, datum: Any) -> Any:
        if self.shape is Shape.MAP:
            return {_shared(key): _shared(_atom(value)) for key, value in datum[1]}
        atoms = datum[1] if type(datum) is list and datum[0] == "set" else (datum,)
        if self.shape is Shape.SET:
            return frozenset(map(_atom, atoms)) or _EMPTY
        return _shared(_atom(atoms[0])) if atoms else None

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
    atom = spec["key"] if isinstance(spec["key"], str) else spec["key"]["type"]
    if "value" in spec:
        return Column(Shape.MAP, atom)
    if spec.get("max", 1) != 1:
        return Column(Shape.SET, atom)
    return Column(Shape.SCALAR if spec.get("min", 1) else Shape.OPTIONAL, atom)


@lru_cache(maxsize=2**14, typed=True)
def _shared(atom: Any) -> Any:
    """The same keys, projects and networks stand in row after row."""
    return atom


def _atom(atom: Any) -> Any:
    return atom[1] if type(atom) is list else atom
