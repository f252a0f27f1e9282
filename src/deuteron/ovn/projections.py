"""For each kind of key: how its state is read, and how that becomes rows."""

from collections.abc import Callable, Collection, Container, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from deuteron.config.settings import RowSettings
from deuteron.model.keys import KeyKind
from deuteron.ovn.loaders import policies, routing, switching
from deuteron.ovn.loaders.states import plain
from deuteron.ovn.rows import (
    cloud,
    dns,
    floating,
    networks,
    ports,
    routers,
    security_groups,
    subnets,
)
from deuteron.ovn.rows.row import DesiredRow
from deuteron.store import tables as t
from deuteron.store.transaction import Tx


class Foreign(NamedTuple):
    """The facts in other programs' NB rows that shape ours."""

    # The subnet and address of each member of Octavia's load balancers.
    balancer_members: Container[tuple[str, str]]


class Projection(NamedTuple):
    # A resource that is gone is left out.
    load: Callable[[Tx, Collection[str]], Mapping[str, Any]]
    project: Callable[[Any, RowSettings], list[DesiredRow]]
    inform: Callable[[Any, Foreign], Any] = lambda state, _foreign: state


def _as_member(state: floating.FloatingIp, foreign: Foreign) -> floating.FloatingIp:
    is_member = (state.subnet_id, state.fixed_ip_address) in foreign.balancer_members
    return replace(state, is_balancer_member=is_member)


PROJECTIONS = {
    KeyKind.GLOBAL: Projection(policies.load_cloud, cloud.global_rows),
    KeyKind.NETWORK: Projection(switching.load_networks, networks.network_rows),
    KeyKind.SEGMENT: Projection(switching.load_segments, networks.segment_rows),
    KeyKind.SUBNET: Projection(switching.load_subnets, subnets.subnet_rows),
    KeyKind.PORT: Projection(switching.load_ports, ports.port_rows),
    KeyKind.ADDRESS_GROUP: Projection(
        plain(security_groups.AddressGroup, t.address_groups), security_groups.address_group_rows
    ),
    KeyKind.SECURITY_GROUP: Projection(switching.load_groups, security_groups.group_rows),
    KeyKind.SECURITY_GROUP_RULE: Projection(switching.load_rules, security_groups.rule_rows),
    KeyKind.DNS: Projection(switching.load_names, dns.dns_rows),
    KeyKind.ROUTER: Projection(routing.load_routers, routers.router_rows),
    KeyKind.FLOATING_IP: Projection(
        routing.load_floating_ips, floating.floating_ip_rows, _as_member
    ),
    KeyKind.FORWARDING: Projection(routing.load_forwardings, floating.forwarding_rows),
}
