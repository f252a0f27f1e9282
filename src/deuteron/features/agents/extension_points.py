from collections.abc import Callable, Iterable
from dataclasses import dataclass

from deuteron.core.json import Json
from deuteron.core.resources.context import Context


@dataclass(frozen=True)
class AgentSource:
    """Agents of a type that SB does not know, which are listed beside OVN's."""

    agent_type: str
    shown: Callable[[Context], Iterable[Json]]
    # Both get the agent's id.
    edit: Callable[[Context, str, Json], None]
    forget: Callable[[Context, str], None]
