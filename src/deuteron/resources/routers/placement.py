"""Stores which chassis carry each router. One named lock covers all of it.

The candidates come from SQL too, so every worker and command decides alike, with or without OVN.
"""

import logging
import random
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence

import sqlalchemy as sa

from deuteron.model import names
from deuteron.model.hosts import HIGHEST_PRIORITY, MOST_CHASSIS, GatewayHost
from deuteron.resources import zones
from deuteron.resources.kinds import ROUTER
from deuteron.resources.machinery import fanout, records
from deuteron.resources.machinery.context import Context
from deuteron.resources.routers import scheduling
from deuteron.store import port_segment
from deuteron.store import tables as t
from deuteron.store.transaction import Record, Tx, among

log = logging.getLogger(__name__)

_placed = t.router_chassis.c
_LOAD = sa.select(_placed.chassis, _placed.position, sa.func.count()).group_by(
    _placed.chassis, _placed.position
)
_HOSTS = sa.select(t.gateway_hosts).order_by(t.gateway_hosts.c.chassis)
_DRAINED = sa.select(t.drained_hosts.c.host)
_WITH_GATEWAYS = (
    sa.select(t.routers).where(t.routers.c.gw_port_id.is_not(None)).order_by(t.routers.c.id)
)
_WIRES = sa.select(t.ports.c.router_id, t.ports.c.id, port_segment.physical_network(t.ports)).where(
    among(t.ports.c.router_id), t.ports.c.device_owner == names.ROUTER_GATEWAY_OWNER
)


class Placements:
    """Some routers' lists of chassis, and what is needed to change them."""

    def __init__(self, ctx: Context, routers: Sequence[Record] | None = None) -> None:
        self._ctx = ctx
        self.routers = {
            r.id: r for r in (ctx.tx.all(_WITH_GATEWAYS) if routers is None else routers)
        }
        self.hosts = {host.chassis: host for host in hosts(ctx.tx) if host.is_gateway}
        self.drained = set(ctx.tx.values(_DRAINED))
        self.priorities = {
            router_id: {
                row.chassis: row.priority for row in sorted(rows, key=lambda r: -r.priority)
            }
            for router_id, rows in ctx.tx.grouped(_placed.router_id, self.routers).items()
        }
        self._wires: dict[str, dict[str, str]] = {router_id: {} for router_id in self.routers}
        for router_id, port_id, physnet in ctx.tx.all_in(_WIRES, self.routers):
            if physnet:
                self._wires[router_id][port_id] = physnet
        self._default_zones = zones.published_default(ctx)
        self._load = Counter({(chassis, rank): n for chassis, rank, n in ctx.tx.all(_LOAD)})

    def host_name(self, chassis: str | None) -> str | None:
        return self.hosts[chassis].host if chassis in self.hosts else chassis

    def primary(self, router_id: str) -> str | None:
        return next(iter(self.priorities[router_id]), None)

    def candidates(self, router_id: str) -> dict[str, list[str]]:
        router, wires = self.routers[router_id], self._wires[router_id]
        wanted = set(router.availability_zone_hints or self._default_zones)
        able = [host for host in self.hosts.values() if not wanted or wanted & set(host.zones)]
        # All of a router's gateways share its list. If no chassis has all wires, the first decides.
        for needed in set(wires.values()), {wires.get(router.gw_port_id)} - {None}:
            if wired := [host for host in able if needed <= set(host.physnets)]:
                break
        # A drain never cuts a router off.
        in_service = [host for host in wired if host.host not in self.drained] or wired
        return {host.chassis: host.zones for host in in_service} if router.gw_port_id else {}

    def refill(self, router_id: str, first: str | None = None) -> None:
        current, candidates = [*self.priorities[router_id]], self.candidates(router_id)
        kept = [*dict.fromkeys(filter(None, (first, *current)))]
        load: scheduling.Load = self._load
        if self._ctx.settings.routing.ovn_l3_scheduler == "chance":
            ranks = range(MOST_CHASSIS)
            load = {
                (chassis, rank): random.randrange(1000) for chassis in candidates for rank in ranks
            }
        chosen = scheduling.choose(router_id, kept, candidates, load)
        if chosen != current:
            self.store(router_id, {c: HIGHEST_PRIORITY - rank for rank, c in enumerate(chosen)})

    def store(self, router_id: str, priorities: Mapping[str, int]) -> None:
        ranked = sorted(priorities, key=lambda chassis: -priorities[chassis])
        self._load.subtract(
            (chassis, rank) for rank, chassis in enumerate(self.priorities[router_id])
        )
        self._load.update((chassis, rank) for rank, chassis in enumerate(ranked))
        self.priorities[router_id] = {chassis: priorities[chassis] for chassis in ranked}
        rows = (
            {
                "router_id": router_id,
                "chassis": chassis,
                "priority": priorities[chassis],
                "position": rank,
            }
            for rank, chassis in enumerate(ranked)
        )
        self._ctx.tx.delete(_placed.router_id, [router_id])
        self._ctx.tx.insert(t.router_chassis, *rows)
        records.touch(self._ctx, ROUTER, self.routers[router_id], "chassis")


def to_change(ctx: Context, routers: Sequence[Record] | None = None) -> Placements:
    lock(ctx)
    return Placements(ctx, routers)


def lock(ctx: Context) -> None:
    ctx.tx.take_turn("gateway placement")


def hosts(tx: Tx) -> list[GatewayHost]:
    return [GatewayHost(*row) for row in tx.all(_HOSTS)]


def place(ctx: Context, router: Record) -> None:
    placements = to_change(ctx, [router])
    placements.refill(router.id)
    if router.gw_port_id and not placements.priorities[router.id]:
        _say_unplaced([router])


def follow_gateway(ctx: Context, port: Record) -> None:
    """On a routed network, a gateway's new addresses may be on another segment."""
    is_gateway = port.router_id and port.device_owner == names.ROUTER_GATEWAY_OWNER
    if is_gateway and len(ctx.tx.select(t.segments.c.network_id, [port.network_id])) > 1:
        router = records.lock(ctx.elevated(), ROUTER, port.router_id)
        place(ctx, router)
        records.touch(ctx, ROUTER, router, "gateways")


def follow_hosts(ctx: Context, present: Iterable[GatewayHost], gone: Collection[str]) -> None:
    lock(ctx)
    present = list(present)
    ctx.tx.delete(t.gateway_hosts.c.chassis, [*gone, *(host.chassis for host in present)])
    ctx.tx.insert(t.gateway_hosts, *(host._asdict() for host in present))
    fanout.mark_external_ports(ctx.tx)
    refill_all(ctx)


def refill_all(ctx: Context) -> Placements:
    placements = to_change(ctx)
    for router_id in placements.routers:
        placements.refill(router_id)
    if unplaced := [id_ for id_, chassis in placements.priorities.items() if not chassis]:
        _say_unplaced([placements.routers[id_] for id_ in unplaced])
    return placements


def _say_unplaced(routers: Sequence[Record]) -> None:
    log.warning(
        # Operators search for Neutron's wording.
        "Gateway %s was not scheduled on any chassis, no candidates are available. "
        "No gateway chassis has the physical network and zone of %d router(s), such as %s; "
        "they are scheduled when one appears",
        names.ROUTER_PORT_PREFIX + routers[0].gw_port_id,
        len(routers),
        routers[0].id,
    )
