"""How a feature declares its options and its quotas."""

import json
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar, cast

import msgspec

from deuteron.core.config import parsers
from deuteron.core.config.files import ConfigFiles
from deuteron.core.config.options import Option
from deuteron.core.config.plugins import Plugin
from deuteron.core.json import Json
from deuteron.core.registry import Registry

T = TypeVar("T")


@dataclass(frozen=True)
class Options(Generic[T]):
    # A dataclass whose fields are made by `options.option`.
    group: type[T]
    # Checks what spans several options, and may return other values.
    check: Callable[[ConfigFiles, T], T] = lambda _files, values: values


class RowOptions:
    """The base of a group whose options shape NB rows. No two such options may share a name."""


Group = TypeVar("Group", bound=RowOptions)


class RowSettings:
    """The values of all `RowOptions`. Projections get the copy that all workers share in SQL."""

    def __init__(self, values: Json) -> None:
        self.values = values
        self._groups: dict[type, Any] = {}

    def of(self, group: type[Group]) -> Group:
        if group not in self._groups:
            self._groups[group] = msgspec.convert(self.values, group)
        return cast(Group, self._groups[group])


class Quota(NamedTuple):
    # A kind's name makes each of its rows count.
    name: str
    # A negative limit is none.
    default: int
    # In [quotas]. The first that is set counts. Empty: `quota_` and the name.
    options: tuple[str, ...] = ()
    plugin: Plugin | None = None
    # For a limit that Neutron lacks: counts a project's use. It runs only where a limit is set, and
    # only there do clients see the quota.
    count_use: Callable[[Any, str], int] | None = None


def read_options(files: ConfigFiles, registry: Registry) -> dict[type, Any]:
    return {each.group: each.check(files, files.read(each.group)) for each in registry.all(Options)}


def row_settings(groups: Iterable[object]) -> RowSettings:
    encoded = (msgspec.json.encode(group) for group in groups if isinstance(group, RowOptions))
    return RowSettings(dict(item for text in encoded for item in json.loads(text).items()))


def read_quotas(files: ConfigFiles, registry: Registry) -> dict[str, int]:
    limits = {}
    for quota in registry.all(Quota):
        names_ = quota.options or (f"quota_{quota.name}",)
        limit = files.value(Option("quotas", names_, parsers.quota))
        limits[quota.name] = max(quota.default if limit is None else limit, -1)
    return limits
