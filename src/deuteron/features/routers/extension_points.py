from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import NamedTuple

from deuteron.core.config.plugins import Plugin
from deuteron.core.resources.context import Context
from deuteron.features.ids import NetworkId, RouterId
from deuteron.features.ports.tables import Port
from deuteron.features.routers.requests import InterfaceRequest
from deuteron.features.routers.tables import Router
from deuteron.features.subnets.tables import Subnet


@dataclass(frozen=True, kw_only=True)
class RouterHooks:
    # May refuse that the router loses its interface in this subnet.
    check_subnet_removal: Callable[[Context, Router, Subnet], None] | None = None
    # May refuse that it loses a gateway. It gets the networks of those that stay.
    check_gateway_removal: Callable[[Context, Router, Collection[NetworkId]], None] | None = None
    # It has gained or lost an interface in these subnets.
    after_interface_change: Callable[[Context, Sequence[Subnet]], None] | None = None
    # Gets the request's body too. It may still refuse.
    after_interface_added: Callable[[Context, Router, Port, InterfaceRequest], None] | None = None
    # The hosts that can carry gateways have changed.
    after_hosts_change: Callable[[Context], None] | None = None


class ServiceProvider(NamedTuple):
    """A line of `GET /service-providers`."""

    service_type: str
    name: str
    plugin: Plugin | None = None


@dataclass(frozen=True)
class HostedService:
    """Something of a router's that runs on one host, and that a drain moves too."""

    name: str
    _: KW_ONLY
    hosts: Callable[[Context], Iterable[str]]
    # Each router's present host.
    placed: Callable[[Context], Mapping[RouterId, str | None]]
    # Moves whatever it can off a host that has just been drained.
    evacuate: Callable[[Context, str], None]
