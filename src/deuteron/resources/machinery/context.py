from dataclasses import dataclass, field, replace
from typing import Any

from deuteron.config.features import Feature
from deuteron.config.settings import ServerSettings
from deuteron.model.hosts import Host, HostView
from deuteron.model.placement import Shift
from deuteron.store.transaction import Tx

Json = dict[str, Any]


@dataclass(frozen=True)
class Caller:
    project_id: str
    is_admin: bool
    # Other projects' resources too. Policy may still hide them.
    sees_all: bool
    user_id: str | None = None
    user_name: str | None = None
    project_name: str | None = None


# Deuteron itself, when it acts on what it observes.
SYSTEM = Caller("", is_admin=True, sees_all=True)


@dataclass(frozen=True)
class Context:
    """All that a rule may look at."""

    tx: Tx
    settings: ServerSettings
    hosts: HostView
    caller: Caller = SYSTEM
    # What Placement must grant before the commit. See `allocating.py`.
    shifts: list[Shift] = field(default_factory=list)

    def has(self, feature: Feature) -> bool:
        return feature in self.settings.features

    def is_alive(self, host: Host) -> bool:
        return self.hosts.is_alive(host, self.tx.now, self.settings.networking.agent_down_time)

    def elevated(self) -> "Context":
        return replace(self, caller=replace(self.caller, is_admin=True, sees_all=True))
