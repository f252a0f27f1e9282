"""Joins the provider network to each chassis' BGP peers.

    provider network ═ interconnect switch ─ main router ─ chassis router ─ link switch ═ peer

`═` is a bridge with the agent's flows. The main router also has a port without addresses on each
network that is advertised. No packet crosses it: it lets northd see that network's addresses.
"""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from deuteron.agent_protocol import ovn_bgp as named
from deuteron.agent_protocol.ovn_bgp import MAIN
from deuteron.core import names
from deuteron.core.config.feature_options import RowSettings
from deuteron.core.keys import Key, RowId
from deuteron.core.ovn import tables as nb_tables
from deuteron.core.ovn.capabilities import Capability
from deuteron.core.ovn.rows import DesiredRow, flag
from deuteron.features.ids import RouterId
from deuteron.features.networks.tables import NETWORK_KEY
from deuteron.features.ovn_bgp.options import OvnBgpOptions
from deuteron.features.ovn_bgp.tables import (
    BGP_LINK_KEY,
    BGP_NETWORK_KEY,
    BGP_ROUTE_KEY,
    BGP_ROUTER_KEY,
    BgpLink,
)
from deuteron.features.routers import chassis_groups
from deuteron.features.routers.ovn import ROUTER_PORT, STATIC_ROUTE

POLICY = "Logical_Router_Policy"
# The newest of what these rows use. It came with OVN 26.03.
DYNAMIC_ROUTING = Capability("the service plug-in ovn-bgp", POLICY, "output_port")

MAIN_ROUTER = named.router(MAIN)
DEAD_END = f"{MAIN_ROUTER}-dead-lrp"
GROUP_PREFIX = "bgp-hcg-"
LEAK_GROUP_PREFIX = "bgp-leak-hcg-"
BRIDGE_LABEL = "neutron-bgp-network-name"
CHASSIS_LABEL = "neutron-bgp-lrp-to-chassis-router"
_PRIORITY = 10
_MAIN = BGP_ROUTER_KEY.anchor(MAIN)


class RouterState(NamedTuple):
    chassis: str
    provider_ids: Sequence[str]
    # Those in which a provider network has a gateway.
    ip_versions: frozenset[int]


class Provider(NamedTuple):
    physical_network: str
    # With their prefix lengths.
    gateways: Sequence[str]
    floating_ips: Sequence[str]


class NetworkState(NamedTuple):
    network_id: str
    # None: it has a leaked subnet.
    provider: Provider | None
    # Of the chassis that carry the gateway which leads to that subnet.
    priorities: Mapping[str, int]


class Route(NamedTuple):
    """To a leaked subnet, through its router's gateway on a provider network."""

    cidr: str
    network_id: str
    nexthop: str
    provider_id: str
    router_id: RouterId


def router_rows(state: RouterState, settings: RowSettings) -> list[DesiredRow]:
    if not (config := settings.of(OvnBgpOptions)).has_ovn_bgp:
        return []
    return _main_rows(state, config) if state.chassis == MAIN else _chassis_rows(state, config)


def link_rows(link: BgpLink, settings: RowSettings) -> list[DesiredRow]:
    if not settings.of(OvnBgpOptions).has_ovn_bgp:
        return []
    switch, router = BGP_LINK_KEY.anchor(link.name), BGP_ROUTER_KEY.anchor(link.chassis)
    key, name, router_name = switch.owner, named.link_switch(link.name), named.router(link.chassis)
    port = named.router_port(router_name, name)
    return [
        *_wired_switch(switch, name, link.bridge),
        _switch_port(key, "to router", switch, name, router_name),
        _router_port(
            RowId(ROUTER_PORT, key, "to switch"),
            router,
            port,
            options={"dynamic-routing-port-name": link.bridge},
            external_ids={BRIDGE_LABEL: link.bridge},
        ),
        _reroute(
            RowId(POLICY, key, "inwards"),
            router,
            f'inport=="{port}"',
            RowId(ROUTER_PORT, router.owner, "to main"),
            named.router_port(MAIN_ROUTER, router_name),
        ),
    ]


def network_rows(state: NetworkState, settings: RowSettings) -> list[DesiredRow]:
    if not settings.of(OvnBgpOptions).has_ovn_bgp:
        return []
    anchor, name = BGP_NETWORK_KEY.anchor(state.network_id), names.switch_name(state.network_id)
    key, port = anchor.owner, named.router_port(MAIN_ROUTER, name)
    rows = [
        _switch_port(key, "on network", NETWORK_KEY.anchor(state.network_id), name, MAIN_ROUTER)
    ]
    if not (provider := state.provider):
        # Only the gateway's host lets packets into a project's router. So this port lives there,
        # and that host advertises all of the network's addresses.
        options = {
            "dynamic-routing-redistribute-local-only": "false",
            # But not its router's floating IPs, which their own hosts answer for.
            "dynamic-routing-redistribute": "connected-as-host",
        }
        group = chassis_groups.group_of(key)
        return [
            *rows,
            *chassis_groups.group_rows(key, state.priorities, {}, LEAK_GROUP_PREFIX),
            _router_port(anchor, _MAIN, port, options=options, ha_chassis_group=group),
        ]
    switch, name = RowId(nb_tables.SWITCH, key, "interconnect"), named.interconnect(name)
    # A floating IP on another host hears no ARP request, since hosts share no link.
    proxied = {"arp_proxy": " ".join(sorted(provider.floating_ips))}
    return [
        *rows,
        _router_port(anchor, _MAIN, port),
        *_wired_switch(switch, name, provider.physical_network),
        _switch_port(
            key, "to router", switch, name, MAIN_ROUTER, proxied if provider.floating_ips else {}
        ),
        _router_port(
            RowId(ROUTER_PORT, key, "to switch"),
            _MAIN,
            _interconnect_port(state.network_id),
            networks=set(provider.gateways),
        ),
    ]


def route_rows(route: Route, settings: RowSettings) -> list[DesiredRow]:
    if not settings.of(OvnBgpOptions).has_ovn_bgp:
        return []
    port = _interconnect_port(route.provider_id)
    return [_route(BGP_ROUTE_KEY.anchor(route.cidr), route.cidr, route.nexthop, port)]


def _main_rows(state: RouterState, config: OvnBgpOptions) -> list[DesiredRow]:
    options = {
        "dynamic-routing": "true",
        "dynamic-routing-redistribute": "connected-as-host,nat",
        "dynamic-routing-redistribute-local-only": "true",
        "dynamic-routing-vrf-id": str(config.main_router_vrf_id),
    }
    # Policies choose the way out, but OVN applies them only to packets that have some route.
    defaults = ["0.0.0.0/0", *(["::/0"] if 6 in state.ip_versions else [])]
    return [
        DesiredRow(_MAIN, {"name": MAIN_ROUTER, "options": options}),
        _router_port(RowId(ROUTER_PORT, _MAIN.owner, "dead end"), _MAIN, DEAD_END),
        *(
            _route(RowId(STATIC_ROUTE, _MAIN.owner, to), to, named.link_local(DEAD_END), DEAD_END)
            for to in defaults
        ),
    ]


def _chassis_rows(state: RouterState, config: OvnBgpOptions) -> list[DesiredRow]:
    router, name = BGP_ROUTER_KEY.anchor(state.chassis), named.router(state.chassis)
    key = router.owner
    options = {
        "chassis": state.chassis,
        "dynamic-routing": "true",
        "dynamic-routing-vrf-id": str(config.chassis_router_vrf_id),
    }
    to_main, from_main = named.router_port(name, MAIN_ROUTER), named.router_port(MAIN_ROUTER, name)
    from_main_id = RowId(ROUTER_PORT, key, "from main")
    vrf = {"dynamic-routing-maintain-vrf": flag(config.bgp_maintain_vrf)}
    return [
        DesiredRow(router, {"name": name, "options": options}),
        *chassis_groups.group_rows(key, {state.chassis: _PRIORITY}, {}, GROUP_PREFIX),
        _router_port(
            RowId(ROUTER_PORT, key, "to main"),
            router,
            to_main,
            peer=from_main,
            options={**vrf, "dynamic-routing-no-learning": "true"},
        ),
        _router_port(
            from_main_id,
            _MAIN,
            from_main,
            peer=to_main,
            options=vrf,
            ha_chassis_group=chassis_groups.group_of(key),
            external_ids={CHASSIS_LABEL: name},
        ),
        # Traffic leaves through the chassis on which it arose.
        *(
            _reroute(
                RowId(POLICY, key, f"outwards {id_}"),
                _MAIN,
                f'inport=="{_interconnect_port(id_)}" && is_chassis_resident("cr-{from_main}")',
                from_main_id,
                to_main,
            )
            for id_ in state.provider_ids
        ),
    ]


def _interconnect_port(network_id: str) -> str:
    return named.router_port(MAIN_ROUTER, named.interconnect(names.switch_name(network_id)))


def _router_port(id_: RowId, router: RowId, name: str, **more: Any) -> DesiredRow:
    return DesiredRow(id_, {"name": name, "mac": named.mac(name), **more}, ((router, "ports"),))


def _switch_port(
    key: Key,
    part: str,
    switch: RowId,
    switch_name: str,
    router_name: str,
    options: Mapping[str, str] | None = None,
) -> DesiredRow:
    columns = {
        "name": named.switch_port(switch_name, router_name),
        "type": "router",
        "addresses": {"router"},
        "options": {"router-port": named.router_port(router_name, switch_name), **(options or {})},
    }
    return DesiredRow(RowId(nb_tables.SWITCH_PORT, key, part), columns, ((switch, "ports"),))


def _wired_switch(switch: RowId, name: str, physical_network: str) -> list[DesiredRow]:
    columns = {
        "name": named.localnet_port(name),
        "type": "localnet",
        "addresses": {"unknown"},
        "options": {"network_name": physical_network},
    }
    port = RowId(nb_tables.SWITCH_PORT, switch.owner, "localnet")
    return [DesiredRow(switch, {"name": name}), DesiredRow(port, columns, ((switch, "ports"),))]


def _route(id_: RowId, prefix: str, nexthop: str, port: str) -> DesiredRow:
    columns = {"ip_prefix": prefix, "nexthop": nexthop, "output_port": port, "policy": "dst-ip"}
    return DesiredRow(id_, columns, ((_MAIN, "static_routes"),))


def _reroute(id_: RowId, router: RowId, match: str, port: RowId, its_peer: str) -> DesiredRow:
    columns = {
        "priority": _PRIORITY,
        "match": match,
        "action": "reroute",
        "nexthops": {named.link_local(its_peer)},
        "output_port": port,
    }
    return DesiredRow(id_, columns, ((router, "policies"),))
