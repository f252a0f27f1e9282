"""A router is a logical router with its ports, routes, SNAT and gateway chassis."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from deuteron.core import names
from deuteron.core.config.feature_options import RowSettings
from deuteron.core.keys import RowId
from deuteron.core.ovn import tables as nb_tables
from deuteron.core.ovn.rows import GLOBAL_ROW, REVISION, DesiredRow, flag
from deuteron.features.ids import NetworkId, PortId, QosPolicyId, RouterId
from deuteron.features.networks.ovn import ZONES, NetworkState, zone_hints
from deuteron.features.networks.tables import NETWORK_KEY
from deuteron.features.ports.options import SwitchPortOptions
from deuteron.features.ports.ovn import HeldAddress, PortState
from deuteron.features.ports.tables import PORT_KEY
from deuteron.features.routers.chassis_groups import group_of, group_rows
from deuteron.features.routers.options import LogicalRouterOptions
from deuteron.features.routers.tables import ROUTER_KEY, Router, is_gateway

ROUTER_PORT = "Logical_Router_Port"
STATIC_ROUTE = "Logical_Router_Static_Route"
BFD = "BFD"
IS_GATEWAY = "neutron:is_ext_gw"
IS_STATIC_ROUTE = "neutron:is_static_route"
ROUTER_NAME = "neutron:router_name"
_ANYWHERE = {4: "0.0.0.0/0", 6: "::/0"}

# Milliseconds between the BFD packets that are expected and sent, and how many may be missed.
_FAILOVER = {"normal": (1000, 100, 3), "aggressive": (500, 100, 3), "conservative": (1000, 100, 6)}


class RouterPort(NamedTuple):
    """The little of a port and its network that a router's rows need. It may have hundreds."""

    id: PortId
    network_id: NetworkId
    mac_address: str
    revision_number: int
    is_gateway: bool
    mtu: int
    networks_qos_policy_id: QosPolicyId | None
    # None: the network is tunnelled.
    physical_network: str | None
    addresses: Sequence[HeldAddress]


@dataclass(frozen=True)
class RouterState:
    router: Router
    ports: list[RouterPort]
    priorities: dict[str, int]

    @cached_property
    def gateways(self) -> list[RouterPort]:
        return [each for each in self.ports if each.is_gateway]

    @cached_property
    def interfaces(self) -> list[RouterPort]:
        return [each for each in self.ports if not each.is_gateway]

    @cached_property
    def is_pinned(self) -> bool:
        """Without a physical network to the outside, all of the router runs on one chassis."""
        return bool(self.gateways) and not any(each.physical_network for each in self.gateways)

    @cached_property
    def has_tunnelled_interface(self) -> bool:
        return not all(each.physical_network for each in self.interfaces)


class Followed(NamedTuple):
    """The router whose chassis a network has too."""

    router_id: RouterId
    priorities: dict[str, int]


def router_port(router_id: str, port_id: str) -> RowId:
    return RowId(ROUTER_PORT, ROUTER_KEY.key(router_id), f"port {port_id}")


def route_part(columns: Mapping[str, Any]) -> str:
    kind = "default" if IS_GATEWAY in columns["external_ids"] else "route"
    return f"{kind} {columns['ip_prefix']} {columns['nexthop']} {columns.get('output_port')}"


def snat_part(columns: Mapping[str, Any]) -> str:
    return f"snat {columns['external_ip']} {columns['logical_ip']}"


def bfd_part(columns: Mapping[str, Any]) -> str:
    return f"bfd {columns['logical_port']} {columns['dst_ip']}"


def router_rows(state: RouterState, settings: RowSettings) -> list[DesiredRow]:
    router, config = state.router, settings.of(LogicalRouterOptions)
    hints = {ZONES: zone_hints(router.availability_zone_hints, settings)}
    options = {
        "always_learn_from_arp_request": "false",
        "dynamic_neigh_routers": "true",
        "mac_binding_age_threshold": str(config.mac_binding_age_threshold),
    }
    if state.is_pinned and state.priorities:
        options["chassis"] = max(state.priorities, key=state.priorities.__getitem__)
    columns = {
        "name": names.switch_name(router.id),
        "enabled": router.admin_state_up,
        "options": options,
        "external_ids": {ROUTER_NAME: router.name, REVISION: str(router.revision_number), **hints},
    }
    rows = [DesiredRow(anchor := ROUTER_KEY.anchor(router.id), columns)]
    if state.priorities or state.is_pinned:
        rows += group_rows(
            anchor.owner, state.priorities, {"neutron:router_id": router.id, **hints}
        )
    # OVN has no router port without an address.
    rows += (_port_row(state, each, settings) for each in state.ports if each.addresses)
    rows += [_route_row(router.id, each["destination"], each["nexthop"]) for each in router.routes]
    return [*rows, *_default_route_rows(state), *_snat_rows(state, config)]


def switch_port_rows(state: PortState, _extra: None, _settings: RowSettings) -> list[DesiredRow]:
    """The switch's end of one of a router's ports."""
    options = {"router-port": names.ROUTER_PORT_PREFIX + state.port.id}
    if is_gateway(state.port):
        options |= {"nat-addresses": "router", "exclude-lb-vips-from-garp": "true"}
    columns = {"type": "router", "addresses": {"router"}, "options": options}
    return [DesiredRow(PORT_KEY.anchor(state.port.id), columns)]


def network_rows(
    state: NetworkState, followed: Followed, settings: RowSettings
) -> list[DesiredRow]:
    ids = {
        "neutron:network_id": state.network.id,
        "neutron:router_id": followed.router_id,
        ZONES: zone_hints(state.network.availability_zone_hints, settings),
    }
    return group_rows(NETWORK_KEY.key(state.network.id), followed.priorities, ids)


def global_rows(_state: None, _extra: None, settings: RowSettings) -> list[DesiredRow]:
    config = settings.of(LogicalRouterOptions)
    manual = config.bfd_min_rx, config.bfd_min_tx, config.bfd_mult
    timers = map(str, _FAILOVER.get(config.ha_failover_strategy, manual))
    options = {
        **dict(zip(("bfd-min-rx", "bfd-min-tx", "bfd-mult"), timers, strict=True)),
        "mac_binding_removal_limit": str(config.mac_binding_removal_limit),
    }
    ids = {"neutron:fip-distributed": str(config.enable_distributed_floating_ip)}
    return [DesiredRow(GLOBAL_ROW, {"options": options, "external_ids": ids})]


def _held(router_id: str, table: str, part: str, columns: Mapping[str, Any], by: str) -> DesiredRow:
    anchor = ROUTER_KEY.anchor(router_id)
    return DesiredRow(RowId(table, anchor.owner, part), columns, ((anchor, by),))


def _port_row(state: RouterState, port: RouterPort, settings: RowSettings) -> DesiredRow:
    router = state.router
    columns: dict[str, Any] = {
        "name": names.ROUTER_PORT_PREFIX + port.id,
        "mac": port.mac_address,
        "networks": {held.with_prefix for held in port.addresses},
        "ipv6_ra_configs": _advertisements(port, settings),
        "options": _port_options(state, port, settings.of(LogicalRouterOptions)),
        "external_ids": {
            "neutron:subnet_ids": " ".join(held.subnet_id for held in port.addresses),
            "neutron:network_name": names.switch_name(port.network_id),
            ROUTER_NAME: names.switch_name(router.id),
            IS_GATEWAY: str(port.is_gateway),
            REVISION: str(port.revision_number),
        },
    }
    if port.is_gateway and state.priorities and not state.is_pinned:
        columns["ha_chassis_group"] = group_of(ROUTER_KEY.key(router.id))
    return _held(router.id, ROUTER_PORT, router_port(router.id, port.id).part, columns, "ports")


def _port_options(
    state: RouterState, each: RouterPort, config: LogicalRouterOptions
) -> dict[str, str]:
    options = {}
    is_distributed = config.enable_distributed_floating_ip and not state.has_tunnelled_interface
    if each.physical_network:
        options["reside-on-redirect-chassis"] = flag(not is_distributed)
    if each.is_gateway:
        options["gateway_mtu"] = str(min(other.mtu for other in (each, *state.interfaces)))
        if is_distributed and state.interfaces:
            options["redirect-type"] = "bridged"
    return options


def _advertisements(each: RouterPort, settings: RowSettings) -> dict[str, str]:
    for held in each.addresses:
        if mode := held.ipv6_address_mode:
            route = {"route_info": f"MEDIUM-{names.METADATA_IPV6}/128"}
            return {
                "address_mode": mode.replace("-", "_"),
                "send_periodic": flag(not each.is_gateway),
                "mtu": str(each.mtu),
                **(route if settings.of(SwitchPortOptions).ovn_metadata_enabled else {}),
            }
    return {}


# Each new route has all its router's computed again.
@lru_cache(maxsize=4096)
def _route_row(router_id: RouterId, destination: str, nexthop: str) -> DesiredRow:
    ids = {IS_STATIC_ROUTE: "true"}
    columns = {"ip_prefix": destination, "nexthop": nexthop, "external_ids": ids}
    return _held(router_id, STATIC_ROUTE, route_part(columns), columns, "static_routes")


def _default_route_rows(state: RouterState) -> Iterator[DesiredRow]:
    router = state.router
    columns: dict[str, Any]
    for port in state.gateways:
        is_used = port.id == router.gw_port_id or router.enable_default_route_ecmp
        for held in (held for held in port.addresses if is_used and held.gateway_ip):
            ids = {IS_STATIC_ROUTE: "true", IS_GATEWAY: "true", "neutron:subnet_id": held.subnet_id}
            columns = {"ip_prefix": _ANYWHERE[held.ip_version], "nexthop": held.gateway_ip}
            columns["external_ids"] = ids
            if router.enable_default_route_bfd:
                name = names.ROUTER_PORT_PREFIX + port.id
                session = {"logical_port": name, "dst_ip": held.gateway_ip}
                row_id = RowId(BFD, ROUTER_KEY.key(router.id), bfd_part(session))
                columns |= {"output_port": name, "bfd": row_id}
                yield DesiredRow(row_id, session)
            yield _held(router.id, STATIC_ROUTE, route_part(columns), columns, "static_routes")


def _snat_rows(state: RouterState, config: LogicalRouterOptions) -> Iterator[DesiredRow]:
    def ipv4(ports: Sequence[RouterPort]) -> list[HeldAddress]:
        return [held for each in ports for held in each.addresses if held.ip_version == 4]

    sources = [_ANYWHERE[4]]
    if not config.ovn_router_indirect_snat:
        sources = [held.cidr for held in ipv4(state.interfaces)]
    for held in ipv4(state.gateways) if state.router.enable_snat else ():
        for source in sources:
            columns = {"type": "snat", "external_ip": held.address, "logical_ip": source}
            yield _held(state.router.id, nb_tables.NAT, snat_part(columns), columns, "nat")
