"""Declares a dataclass field as an option of the config files."""

import copy
from collections.abc import Callable
from dataclasses import field
from typing import NamedTuple, TypeVar

T = TypeVar("T")


class Option(NamedTuple):
    section: str
    # The current name first, then older ones. Empty: the field's own name.
    names: tuple[str, ...]
    parse: Callable[[str], object]


def option(section: str, parse: Callable[[str], T], default: T, *names: str) -> T:
    metadata = {"option": Option(section, names, parse)}
    return field(default_factory=lambda: copy.copy(default), metadata=metadata)
