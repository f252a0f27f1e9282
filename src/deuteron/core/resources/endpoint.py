"""A route that is no plain create, read, update or delete of a stored resource."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple, Protocol

from deuteron.core.config.plugins import Plugin
from deuteron.core.hosts import Hosts
from deuteron.core.resources.context import Context
from deuteron.core.resources.declaration import Resource
from deuteron.core.resources.reading import Visibility
from deuteron.core.resources.values import Type


class Rights(Protocol):
    """What policy lets the caller do."""

    def allows(self, rule: str, target: Mapping[str, Any]) -> bool: ...

    def require(self, rule: str, target: Mapping[str, Any]) -> None: ...

    def visibility(self, resource: Resource[Any, Any]) -> Visibility: ...


class Call(NamedTuple):
    # The path's variables.
    args: Mapping[str, Any]
    body: Any
    query: Mapping[str, Sequence[str]]
    rights: Rights


class DryRun(Exception):
    """Undoes an endpoint's transaction, and gives the reply all the same."""

    def __init__(self, reply: object) -> None:
        self.reply = reply


@dataclass(frozen=True)
class Endpoint:
    method: str
    # Under /v2.0.
    path: str
    rule: str
    run: Callable[[Context, Call], Any]
    _: KW_ONLY
    status: int = 200
    body: Type | None = None
    # What `{id}` names, and so what the rule is about. Otherwise the rule is about the project.
    about: Resource[Any, Any] | None = None
    # `run` returns items, which go under this name and can be filtered. Whoever fails the rule
    # gets none, as with any list.
    lists: str = ""
    # Though it is a GET.
    writes: bool = False
    # Turns what `run` returned into the reply, where that needs the hosts. It may also return a
    # function that makes the reply from a new `Context`.
    then: Callable[[Hosts, Any], Awaitable[object]] | None = None
    plugin: Plugin | None = None
