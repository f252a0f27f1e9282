"""What port binding needs to know about compute hosts, as plain values."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True)
class Host:
    chassis: str
    bridge: str
    datapath_type: str
    physnets: frozenset[str]
    last_ping_answered: int
    answered_at: float


@dataclass(frozen=True)
class HostView:
    by_name: Mapping[str, Host]
    last_ping_sent: int = 0
    # Whether OVN was asked for news just now. Only such a view may refuse a binding.
    confirmed: bool = False

    def is_alive(self, host: Host, now: float, down_time: int) -> bool:
        # One ping may be on its way.
        is_current = self.last_ping_sent - host.last_ping_answered <= 1
        return is_current or now - host.answered_at < down_time


class Hosts(Protocol):
    def view(self) -> HostView: ...

    async def confirmed_view(self) -> HostView: ...


class NeedsConfirmedHosts(Exception):
    """Asks for the transaction to be run again with a confirmed view."""
