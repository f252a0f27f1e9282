"""What the features contribute, found by its type.

This is how `core`, or a base feature, reaches the features above it without importing them: it
defines a type, they put instances into their `Feature`, and it asks for all of them.
"""

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

T = TypeVar("T")


class Registry:
    def __init__(self, parts: Iterable[object]) -> None:
        self._by_type: dict[type, list[Any]] = {}
        for part in parts:
            self._by_type.setdefault(type(part), []).append(part)

    def all(self, type_: type[T]) -> Sequence[T]:
        """In the order of the features, base features first."""
        return self._by_type.get(type_, ())
