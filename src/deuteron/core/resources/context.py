"""What a service function gets: the transaction, the settings and the caller."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from deuteron.core.config.plugins import Plugin
from deuteron.core.config.settings import ServerSettings
from deuteron.core.db.transaction import Tx
from deuteron.core.hosts import Host, HostView
from deuteron.core.ovsdb.schema import Schema
from deuteron.core.placement import AllocationChange

T = TypeVar("T")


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
    """All that a service may look at."""

    tx: Tx
    settings: ServerSettings
    hosts: HostView
    caller: Caller = SYSTEM
    # For a `Capability`. Empty until NB has been reached.
    nb_schema: Schema = field(default_factory=dict)
    # What Placement must grant before the commit. See `placement_consent.py`.
    allocation_changes: list[AllocationChange] = field(default_factory=list)

    def has(self, plugin: Plugin) -> bool:
        return plugin in self.settings.plugins

    def options(self, group: type[T]) -> T:
        return self.settings.options(group)

    def registered(self, extension_point: type[T]) -> Sequence[T]:
        return self.settings.registry.all(extension_point)

    def is_alive(self, host: Host) -> bool:
        return self.hosts.is_alive(host, self.tx.now, self.settings.reconciling.agent_down_time)

    def elevated(self) -> "Context":
        """The same caller, with an admin's view of all projects."""
        return replace(self, caller=replace(self.caller, is_admin=True, sees_all=True))
