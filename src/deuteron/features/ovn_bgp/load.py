"""Until the main router is stored, no key has rows and no trigger marks any."""

from collections.abc import Collection
from typing import Any

import sqlalchemy as sa

from deuteron.agent_protocol.ovn_bgp import MAIN
from deuteron.core.db.common_statements import in_list
from deuteron.core.db.transaction import Tx
from deuteron.core.reconcile.fanout import Reach, Trigger, ids_where
from deuteron.core.reconcile.projection import Projection
from deuteron.features.floating_ips.tables import FloatingIp
from deuteron.features.ids import NetworkId
from deuteron.features.networks.tables import Segment
from deuteron.features.ovn_bgp import ovn, topology
from deuteron.features.ovn_bgp.tables import (
    BGP_LINK_KEY,
    BGP_NETWORK_KEY,
    BGP_ROUTE_KEY,
    BGP_ROUTER_KEY,
    BgpLink,
    BgpRouter,
)
from deuteron.features.ovn_bgp.topology import IS_ACTIVE
from deuteron.features.ports.tables import FIXED_IP_LIST, Port
from deuteron.features.routers.tables import (
    CHASSIS_LIST,
    Router,
    RouterChassis,
    is_gateway,
    is_interface,
)
from deuteron.features.subnets.tables import Subnet

_IS_LEAKED = Subnet.leak_routes == sa.true()
_LEAKED_ON_NETWORKS = sa.select(Subnet.table).where(in_list(Subnet.network_id), _IS_LEAKED)
_LEAKED_WITH_CIDRS = sa.select(Subnet.table).where(in_list(Subnet.cidr), _IS_LEAKED)
_FLOATING_IPS = sa.select(FloatingIp.floating_ip_address).where(
    FloatingIp.floating_network_id == sa.bindparam("network"), FloatingIp.port_id.is_not(None)
)


def _load_routers(tx: Tx, ids: Collection[str]) -> dict[str, ovn.RouterState]:
    providers = [*topology.providers(tx)]
    subnets = tx.select(Subnet.network_id, providers)
    versions = frozenset(subnet.ip_version for subnet in subnets if subnet.gateway_ip)
    return {
        row.chassis: ovn.RouterState(row.chassis, providers, versions)
        for row in tx.select(BgpRouter.chassis, ids)
    }


def _load_links(tx: Tx, ids: Collection[str]) -> dict[str, BgpLink]:
    return {link.name: link for link in tx.select(BgpLink.name, ids)}


def _load_networks(tx: Tx, ids: Collection[NetworkId]) -> dict[str, ovn.NetworkState]:
    if not topology.is_active(tx):
        return {}
    routes = topology.routes(tx, tx.rows_in(Subnet, _LEAKED_ON_NETWORKS, ids))
    placed = tx.grouped(RouterChassis.router_id, {route.router_id for route in routes.values()})
    states = {
        route.network_id: ovn.NetworkState(
            route.network_id, None, {row.chassis: row.priority for row in placed[route.router_id]}
        )
        for _, route in sorted(routes.items())
    }
    for id_, physnet in topology.providers(tx).items():
        if id_ in ids:
            subnets = tx.select(Subnet.network_id, [id_])
            gateways = [each.with_prefix(each.gateway_ip) for each in subnets if each.gateway_ip]
            floating_ips = tx.values(_FLOATING_IPS, network=id_)
            states[id_] = ovn.NetworkState(id_, ovn.Provider(physnet, gateways, floating_ips), {})
    return states


def _load_routes(tx: Tx, cidrs: Collection[str]) -> dict[str, ovn.Route]:
    if not topology.is_active(tx):
        return {}
    return topology.routes(tx, tx.rows_in(Subnet, _LEAKED_WITH_CIDRS, cidrs))


PROJECTIONS = (
    Projection(BGP_ROUTER_KEY, _load_routers, ovn.router_rows),
    Projection(BGP_LINK_KEY, _load_links, ovn.link_rows),
    Projection(BGP_NETWORK_KEY, _load_networks, ovn.network_rows),
    Projection(BGP_ROUTE_KEY, _load_routes, ovn.route_rows),
)


def _is_flat(segment: Segment) -> bool:
    return segment.network_type == "flat"


def _all_routers(tx: Tx, _network_id: str) -> list[str]:
    # Otherwise a chassis that is being stored would not see this network, nor we that chassis.
    tx.lock_named(topology.LOCK)
    return [row.chassis for row in tx.rows(BgpRouter)]


def _while_active(tx: Tx, id_: str) -> list[str]:
    return [id_] if topology.is_active(tx) else []


_IF_PROVIDER = ids_where(
    Segment.network_id, Segment.network_id, Segment.network_type == "flat", IS_ACTIVE
)


def _after_gateway_change(tx: Tx, network_id: str) -> list[str]:
    if ids := [*_IF_PROVIDER(tx, network_id)]:
        tx.marked.add(BGP_ROUTER_KEY.key(MAIN))
    return ids


def _leaks(*conditions: Any) -> Reach:
    """The routes of these leaked subnets. One query also serves to mark their networks."""
    query = sa.select(Subnet.cidr, Subnet.network_id).where(_IS_LEAKED, IS_ACTIVE, *conditions)

    def reach(tx: Tx, source: str) -> list[str]:
        found = tx.all(query, **({"source": source} if conditions else {}))
        tx.marked.update(BGP_NETWORK_KEY.key(network_id) for _, network_id in found)
        return [cidr for cidr, _ in found]

    return reach


_source: sa.BindParameter[str] = sa.bindparam("source")
_ON_NETWORK = _leaks(Subnet.network_id == _source)
_BEHIND_ROUTER = _leaks(
    Subnet.network_id.in_(sa.select(Port.network_id).where(Port.router_id == _source))
)
_ATTACHMENT: list[Any] = [Port.router_id, FIXED_IP_LIST]

TRIGGERS = (
    Trigger(Segment.network_id, [Segment.claim], BGP_ROUTER_KEY, _all_routers, _is_flat),
    Trigger(Segment.network_id, [Segment.claim], BGP_NETWORK_KEY, _while_active, _is_flat),
    Trigger(Segment.network_id, [Segment.claim], BGP_ROUTE_KEY, _leaks(), _is_flat),
    Trigger(Subnet.network_id, [Subnet.gateway_ip], BGP_NETWORK_KEY, _after_gateway_change),
    Trigger(
        FloatingIp.floating_network_id,
        [FloatingIp.port_id],
        BGP_NETWORK_KEY,
        _IF_PROVIDER,
        lambda floating_ip: floating_ip.port_id,
    ),
    Trigger(Subnet.cidr, [Subnet.leak_routes], BGP_ROUTE_KEY, applies=lambda s: s.leak_routes),
    Trigger(
        Subnet.network_id, [Subnet.leak_routes], BGP_NETWORK_KEY, applies=lambda s: s.leak_routes
    ),
    Trigger(Port.network_id, _ATTACHMENT, BGP_ROUTE_KEY, _ON_NETWORK, is_interface),
    Trigger(Port.router_id, _ATTACHMENT, BGP_ROUTE_KEY, _BEHIND_ROUTER, is_gateway),
    Trigger(
        Router.id,
        [Router.gw_port_id, CHASSIS_LIST],
        BGP_ROUTE_KEY,
        _BEHIND_ROUTER,
        lambda r: r.gw_port_id,
    ),
)
