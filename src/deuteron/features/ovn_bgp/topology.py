"""Finds the provider networks and the leaked subnets' routes, and stores the chassis."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from deuteron.agent_protocol import ovn_bgp as named
from deuteron.agent_protocol.ovn_bgp import MAIN
from deuteron.core import names
from deuteron.core.db.common_statements import in_list
from deuteron.core.db.transaction import Tx
from deuteron.core.hosts import HostView
from deuteron.core.keys import Key
from deuteron.features.ids import NetworkId, RouterId, SubnetId
from deuteron.features.networks.tables import Segment
from deuteron.features.ovn_bgp.ovn import Route
from deuteron.features.ovn_bgp.tables import (
    BGP_LINK_KEY,
    BGP_NETWORK_KEY,
    BGP_ROUTE_KEY,
    BGP_ROUTER_KEY,
    BgpLink,
    BgpRouter,
)
from deuteron.features.ports.tables import Port
from deuteron.features.routers.tables import Router
from deuteron.features.subnets.tables import PortAddress, Subnet

# Held by whoever adds or removes a chassis, a flat segment or a leak.
LOCK = "ovn-bgp"

# By chassis, its bridges to BGP peers.
Bridges = Mapping[str, Sequence[str]]

IS_ACTIVE = sa.exists().where(BgpRouter.chassis == MAIN)
# A segment's type has no index, but its claim starts with it.
_FLAT = (
    sa.select(Segment.table)
    .where(Segment.claim >= "flat:", Segment.claim < "flat;")
    .order_by(Segment.claim)
)
_LEAKED = sa.select(Subnet.table).where(Subnet.leak_routes == sa.true())
_interface, _gateway = Port.table.alias("interface"), Port.table.alias("gateway")
_outer = PortAddress.table.alias("outer_address")
_NEXT_HOPS = (
    sa.select(PortAddress.subnet_id, _outer.c.ip_address, _gateway.c.network_id, Router.id)
    .join(_interface, _interface.c.id == PortAddress.port_id)
    .join(Router.table, Router.id == _interface.c.router_id)
    .join(_gateway, _gateway.c.router_id == Router.id)
    .outerjoin(_outer, _outer.c.port_id == _gateway.c.id)
    .where(
        in_list(PortAddress.subnet_id),
        _interface.c.device_owner != names.ROUTER_GATEWAY_OWNER,
        _gateway.c.device_owner == names.ROUTER_GATEWAY_OWNER,
    )
    .order_by(Router.created_at, Router.id, _gateway.c.id != Router.gw_port_id, _outer.c.ip_address)
)


class Gateway(NamedTuple):
    # Empty: it has none.
    address: str
    network_id: NetworkId
    router_id: RouterId

    def can_lead_to(self, subnet: Subnet) -> bool:
        return bool(self.address) and (":" in self.address) == (subnet.ip_version == 6)


def is_active(tx: Tx) -> bool:
    return tx.find(BgpRouter.chassis, MAIN) is not None


def flat_segments(tx: Tx) -> list[Segment]:
    return tx.rows(Segment, _FLAT)


def providers(tx: Tx) -> dict[NetworkId, str]:
    """The physical network of each."""
    return {each.network_id: each.physical_network or "" for each in flat_segments(tx)}


def leaked(tx: Tx) -> list[Subnet]:
    return tx.rows(Subnet, _LEAKED)


def gateways(tx: Tx, ids: Collection[SubnetId]) -> dict[SubnetId, list[Gateway]]:
    """By subnet, one for each address of its routers' gateways, best first."""
    found: dict[SubnetId, list[Gateway]] = {id_: [] for id_ in ids}
    for subnet_id, address, network_id, router_id in tx.all_in(_NEXT_HOPS, ids):
        found[subnet_id].append(Gateway(address or "", network_id, router_id))
    return found


def routes(tx: Tx, subnets: Sequence[Subnet]) -> dict[str, Route]:
    """By CIDR, for those that can be reached from a provider network."""
    if not subnets:
        return {}
    outside, ways = providers(tx), gateways(tx, [subnet.id for subnet in subnets])
    return {
        subnet.cidr: Route(subnet.cidr, subnet.network_id, *gateway)
        for subnet in subnets
        for gateway in reversed(ways[subnet.id])
        if gateway.network_id in outside and gateway.can_lead_to(subnet)
    }


def stored(tx: Tx) -> dict[str, list[str]]:
    """With the main router."""
    found: dict[str, list[str]] = {row.chassis: [] for row in tx.rows(BgpRouter)}
    for link in tx.rows(BgpLink):
        found.setdefault(link.chassis, []).append(link.bridge)
    return {chassis: sorted(bridges) for chassis, bridges in found.items()}


def is_usable(chassis: str) -> bool:
    return chassis != MAIN and bool(named.CHASSIS_NAME.fullmatch(chassis))


def shown(view: HostView, before: Bridges) -> dict[str, list[str]]:
    """A chassis that has just registered again has no note yet, and keeps its bridges."""
    found: dict[str, list[str]] = {MAIN: []}
    for host in (host for host in view.all() if is_usable(host.chassis)):
        note = host.notes.get(named.BRIDGES_KEY)
        bridges = before.get(host.chassis, ()) if note is None else named.listed(note)
        found[host.chassis] = [name for name in bridges if named.BRIDGE_NAME.fullmatch(name)]
    return found


def links(bridges: Bridges) -> dict[str, BgpLink]:
    """Of two whose names run together alike, the first chassis has it."""
    return {
        (name := named.link(chassis, bridge)): BgpLink(name=name, chassis=chassis, bridge=bridge)
        for chassis in sorted(bridges, reverse=True)
        for bridge in bridges[chassis]
    }


def store(tx: Tx, wanted: Bridges) -> None:
    tx.lock_named(LOCK)
    before = stored(tx)
    tx.delete(BgpRouter.chassis, before.keys() - wanted.keys())
    tx.insert(*(BgpRouter(chassis=chassis) for chassis in sorted(wanted.keys() - before.keys())))
    tx.marked.update(map(BGP_ROUTER_KEY.key, before.keys() ^ wanted.keys()))
    old, new = links(before), links(wanted)
    changed = sorted(name for name in old.keys() | new.keys() if old.get(name) != new.get(name))
    tx.delete(BgpLink.name, changed)
    tx.insert(*(new[name] for name in changed if name in new))
    tx.marked.update(map(BGP_LINK_KEY.key, changed))
    if (MAIN in before) != (MAIN in wanted):
        tx.marked.update(keys_of_networks(tx))


def keys_of_networks(tx: Tx) -> Iterator[Key]:
    yield from map(BGP_NETWORK_KEY.key, providers(tx))
    for subnet in leaked(tx):
        yield from (BGP_NETWORK_KEY.key(subnet.network_id), BGP_ROUTE_KEY.key(subnet.cidr))
