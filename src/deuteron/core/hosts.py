"""What rules need to know about the hosts that run OVN, as plain values."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol


@dataclass(frozen=True)
class Host:
    name: str
    chassis: str
    bridge: str
    datapath_type: str
    has_vhost_user: bool
    # As in Open vSwitch: `physnet:bridge,...`.
    bridge_mappings: str
    # The words of `ovn-cms-options`, each with what follows its `=`.
    options: Mapping[str, str]
    # What agents, and the API, have noted about it.
    notes: Mapping[str, str]
    last_ping_answered: int
    answered_at: float
    # Differs each time that its ovn-controller registers anew.
    registration: str

    @cached_property
    def physnets(self) -> frozenset[str]:
        mappings = self.bridge_mappings.split(",")
        return frozenset(filter(None, (mapping.partition(":")[0].strip() for mapping in mappings)))

    @property
    def is_gateway(self) -> bool:
        return "enable-chassis-as-gw" in self.options

    @property
    def is_for_external_ports(self) -> bool:
        return "enable-chassis-as-extport-host" in self.options

    @cached_property
    def zones(self) -> frozenset[str]:
        named = self.options.get("availability-zones", "").split(":")
        return frozenset(filter(None, map(str.strip, named)))


@dataclass(frozen=True)
class HostView:
    """The maps are live, and change on another thread: iterate only over `all`."""

    by_name: Mapping[str, Host] = field(default_factory=dict)
    by_chassis: Mapping[str, Host] = field(default_factory=dict)
    last_ping_sent: int = 0
    # Whether OVN was asked for news just now. Only such a view may refuse anything.
    confirmed: bool = False
    # Migrations ping too, in bursts. Even a slow agent has had time to answer this one.
    overdue_ping: int = 0

    def all(self) -> list[Host]:
        return sorted(list(self.by_chassis.values()), key=lambda host: host.chassis)  # noqa: C414

    def is_alive(self, host: Host, now: float, down_time: int) -> bool:
        # One ping may be on its way.
        is_current = self.last_ping_sent - host.last_ping_answered <= 1
        # After a clock has stepped back, a dead host's last answer lies in the future.
        return is_current or abs(now - host.answered_at) < down_time

    def require_confirmed(self) -> None:
        if not self.confirmed:
            raise NeedsConfirmedHosts


class Hosts(Protocol):
    def view(self) -> HostView: ...

    async def confirmed_view(self) -> HostView: ...

    async def note(self, chassis: str, key: str, value: str) -> None: ...

    async def exchange(
        self, chassis: str, request: tuple[str, str], reply_key: str, timeout: float
    ) -> str | None:
        """Leaves a note for a host's agent, waits for its note, and removes both."""

    async def forget(self, chassis: str) -> None:
        """A living chassis registers again."""


class NeedsConfirmedHosts(Exception):
    """Asks for the transaction to be run again with a confirmed view."""
