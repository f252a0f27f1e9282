"""Stores which chassis carry each router. One named lock covers all of it.

The candidates come from SQL too, so every worker and command decides alike, with or without OVN.
"""

import logging
import random
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

import sqlalchemy as sa

from deuteron.core import names
from deuteron.core.db.common_statements import in_list
from deuteron.core.db.transaction import Tx
from deuteron.core.hosts import HostView
from deuteron.core.resources import records
from deuteron.core.resources.context import Context
from deuteron.features.ids import PortId, RouterId
from deuteron.features.networks import segments, zones
from deuteron.features.ports import physnet
from deuteron.features.ports.tables import Port
from deuteron.features.routers import scheduling
from deuteron.features.routers.extension_points import RouterHooks
from deuteron.features.routers.options import RouterOptions
from deuteron.features.routers.tables import (
    CHASSIS_LIST,
    GATEWAYS,
    HIGHEST_PRIORITY,
    MOST_CHASSIS,
    ROUTER,
    DrainedHost,
    GatewayHost,
    Router,
    RouterChassis,
    is_gateway,
)

log = logging.getLogger(__name__)

_LOCK = "gateway placement"
_LOAD = sa.select(RouterChassis.chassis, RouterChassis.position, sa.func.count()).group_by(
    RouterChassis.chassis, RouterChassis.position
)
_DRAINED = sa.select(DrainedHost.host)
_WITH_GATEWAYS = sa.select(Router.table).where(Router.gw_port_id.is_not(None)).order_by(Router.id)
_PHYSNETS = sa.select(Port.router_id, Port.id, physnet.physical_network(Port.table)).where(
    in_list(Port.router_id), Port.device_owner == names.ROUTER_GATEWAY_OWNER
)


class Placements:
    """Some routers' lists of chassis, and what is needed to change them."""

    def __init__(self, ctx: Context, routers: Sequence[Router] | None = None) -> None:
        self._ctx = ctx
        self.routers = {
            r.id: r for r in (ctx.tx.rows(Router, _WITH_GATEWAYS) if routers is None else routers)
        }
        self.hosts = {host.chassis: host for host in hosts(ctx.tx) if host.is_gateway}
        self.drained = drained_hosts(ctx.tx)
        self.priorities = {
            router_id: {
                row.chassis: row.priority for row in sorted(rows, key=lambda r: -r.priority)
            }
            for router_id, rows in ctx.tx.grouped(RouterChassis.router_id, self.routers).items()
        }
        self._physnets: dict[RouterId | None, dict[PortId | None, str]] = {
            router_id: {} for router_id in self.routers
        }
        for router_id, port_id, name in ctx.tx.all_in(_PHYSNETS, self.routers):
            if name:
                self._physnets[router_id][port_id] = name
        self._default_zones = zones.published_default(ctx)
        self._load = Counter({(chassis, rank): n for chassis, rank, n in ctx.tx.all(_LOAD)})

    def host_name(self, chassis: str | None) -> str | None:
        return self.hosts[chassis].host if chassis in self.hosts else chassis

    def primary(self, router_id: RouterId) -> str | None:
        return next(iter(self.priorities[router_id]), None)

    def candidates(
        self, router_id: RouterId, even_if_drained: str | None = None
    ) -> dict[str, list[str]]:
        router, physnets = self.routers[router_id], self._physnets[router_id]
        wanted = set(router.availability_zone_hints or self._default_zones)
        able = [host for host in self.hosts.values() if not wanted or wanted & set(host.zones)]
        # A router's gateways share its list. If no chassis reaches them all, the first decides.
        for needed in set(physnets.values()), {physnets.get(router.gw_port_id)} - {None}:
            if connected := [host for host in able if needed <= set(host.physnets)]:
                break
        # A drain never cuts a router off.
        in_service = [host for host in connected if host.host not in self.drained] or connected
        in_service += (
            host for host in connected if host.chassis == even_if_drained and host not in in_service
        )
        return {host.chassis: host.zones for host in in_service} if router.gw_port_id else {}

    def refill(self, router_id: RouterId, first: str | None = None, leaving: str = "") -> None:
        """A primary on a drained host moves only when that host is `leaving`."""
        current, primary = [*self.priorities[router_id]], self.primary(router_id)
        may_stay = not first and self.host_name(primary) != leaving
        candidates = self.candidates(router_id, primary if may_stay else None)
        kept = [*dict.fromkeys(filter(None, (first, *current)))]
        load: scheduling.Load = self._load
        if self._ctx.options(RouterOptions).ovn_l3_scheduler == "chance":
            ranks = range(MOST_CHASSIS)
            load = {
                (chassis, rank): random.randrange(1000) for chassis in candidates for rank in ranks
            }
        chosen = scheduling.choose(router_id, kept, candidates, load)
        if chosen != current:
            self.store(router_id, {c: HIGHEST_PRIORITY - rank for rank, c in enumerate(chosen)})

    def store(self, router_id: RouterId, priorities: Mapping[str, int]) -> None:
        ranked = sorted(priorities, key=lambda chassis: -priorities[chassis])
        self._load.subtract(
            (chassis, rank) for rank, chassis in enumerate(self.priorities[router_id])
        )
        self._load.update((chassis, rank) for rank, chassis in enumerate(ranked))
        self.priorities[router_id] = {chassis: priorities[chassis] for chassis in ranked}
        rows = (
            RouterChassis(
                router_id=router_id, chassis=chassis, priority=priorities[chassis], position=rank
            )
            for rank, chassis in enumerate(ranked)
        )
        self._ctx.tx.delete(RouterChassis.router_id, [router_id])
        self._ctx.tx.insert(*rows)
        records.touch(self._ctx, ROUTER, self.routers[router_id], CHASSIS_LIST)


def to_change(ctx: Context, routers: Sequence[Router] | None = None) -> Placements:
    lock(ctx)
    return Placements(ctx, routers)


def lock(ctx: Context) -> None:
    ctx.tx.lock_exclusive(_LOCK)


def keep_unchanged(ctx: Context, project_id: str) -> None:
    """For those who only read the hosts, and the routers' chassis."""
    ctx.tx.lock_shared(_LOCK, project_id)


def hosts(tx: Tx) -> list[GatewayHost]:
    return tx.rows(GatewayHost)


def drained_hosts(tx: Tx) -> set[str]:
    return set(tx.values(_DRAINED))


def hosts_in(view: HostView) -> list[GatewayHost]:
    return [
        GatewayHost(
            chassis=host.chassis,
            host=host.name,
            physnets=sorted(host.physnets),
            zones=sorted(host.zones),
            is_gateway=host.is_gateway,
            is_for_external_ports=host.is_for_external_ports,
        )
        for host in view.all()
        if host.is_gateway or host.is_for_external_ports
    ]


def place(ctx: Context, router: Router) -> None:
    placements = to_change(ctx, [router])
    placements.refill(router.id)
    if router.gw_port_id and not placements.priorities[router.id]:
        _say_unplaced([router])


def follow_gateway(ctx: Context, port: Port) -> None:
    """On a routed network, a gateway's new addresses may be on another segment."""
    if port.router_id and is_gateway(port) and segments.of_network(ctx, port.network_id)[1:]:
        router = records.lock(ctx.elevated(), ROUTER, port.router_id)
        place(ctx, router)
        records.touch(ctx, ROUTER, router, GATEWAYS)


def follow_hosts(ctx: Context, present: Sequence[GatewayHost], gone: Collection[str]) -> None:
    lock(ctx)
    ctx.tx.delete(GatewayHost.chassis, [*gone, *(host.chassis for host in present)])
    ctx.tx.insert(*present)
    after_hosts_change(ctx)


def after_hosts_change(ctx: Context, leaving: str = "") -> Placements:
    for hooks in ctx.registered(RouterHooks):
        if hooks.after_hosts_change:
            hooks.after_hosts_change(ctx)
    return refill_all(ctx, leaving)


def refill_all(ctx: Context, leaving: str = "") -> Placements:
    placements = to_change(ctx)
    for router_id in placements.routers:
        placements.refill(router_id, leaving=leaving)
    if unplaced := [id_ for id_, chassis in placements.priorities.items() if not chassis]:
        _say_unplaced([placements.routers[id_] for id_ in unplaced])
    return placements


def _say_unplaced(routers: Sequence[Router]) -> None:
    log.warning(
        # Operators search for Neutron's wording.
        "Gateway %s was not scheduled on any chassis, no candidates are available. "
        "No gateway chassis has the physical network and zone of %d router(s), such as %s; "
        "they are scheduled when one appears",
        f"{names.ROUTER_PORT_PREFIX}{routers[0].gw_port_id}",
        len(routers),
        routers[0].id,
    )
