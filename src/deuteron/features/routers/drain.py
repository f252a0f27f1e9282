"""What an operator does to gateway hosts: look, drain and rebalance."""

from collections import Counter
from typing import NamedTuple

from deuteron.core.errors import NotFound
from deuteron.core.json import Json
from deuteron.core.resources.context import Context
from deuteron.features.ids import RouterId
from deuteron.features.ports.tables import Port
from deuteron.features.routers import placement, scheduling
from deuteron.features.routers.placement import Placements
from deuteron.features.routers.tables import DrainedHost, Router


class Move(NamedTuple):
    router_id: RouterId
    # Host names. None: nowhere.
    source: str | None
    target: str | None


def overview(ctx: Context) -> Json:
    placements = Placements(ctx)
    ports = ctx.tx.select(
        Port.id, filter(None, (r.gw_port_id for r in placements.routers.values()))
    )
    active = {port.router_id: port.up_on_host for port in ports}
    primaries = Counter(map(placements.primary, placements.routers))
    listed = Counter(chassis for each in placements.priorities.values() for chassis in each)
    hosts = [
        {
            **{name: getattr(host, name) for name in ("chassis", "host", "physnets", "zones")},
            "drained": host.host in placements.drained,
            "primary": primaries[host.chassis],
            "standby": listed[host.chassis] - primaries[host.chassis],
        }
        for host in sorted(placements.hosts.values(), key=lambda host: host.host)
    ]
    routers = [
        {
            "id": router.id,
            "name": router.name,
            "hosts": [
                placements.host_name(chassis) for chassis in placements.priorities[router.id]
            ],
            "active_host": active.get(router.id),
        }
        for router in placements.routers.values()
    ]
    return {"hosts": hosts, "routers": routers}


def set_drained(ctx: Context, host: str, is_drained: bool) -> tuple[list[Move], list[RouterId]]:
    """The moves, and the routers that no other host can carry."""
    before = placement.to_change(ctx)
    known = {each.host for each in before.hosts.values()} | before.drained
    if host not in known:
        others = ", ".join(sorted(known)) or "none"
        raise NotFound("HostNotFound", f"{host} is no gateway host; there are: {others}")
    ctx.tx.delete(DrainedHost.host, [host])
    if is_drained:
        ctx.tx.insert(DrainedHost(host=host))
    after = placement.after_hosts_change(ctx)
    hosts = (
        (id_, before.host_name(before.primary(id_)), after.host_name(after.primary(id_)))
        for id_ in after.routers
    )
    moves = [Move(*each) for each in hosts]
    stranded = [move.router_id for move in moves if is_drained and move.target == host]
    return [move for move in moves if move.source != move.target], stranded


def plan_rebalance(ctx: Context) -> list[tuple[Move, str]]:
    """Each move, and the chassis that it goes to."""
    placements = Placements(ctx)
    primaries = {id_: chassis for id_ in placements.routers if (chassis := placements.primary(id_))}
    targets = scheduling.rebalance(
        primaries, {id_: placements.candidates(id_) for id_ in primaries}
    )
    return [
        (Move(id_, placements.host_name(primaries[id_]), placements.host_name(chassis)), chassis)
        for id_, chassis in targets.items()
    ]


def promote(ctx: Context, router_id: RouterId, chassis: str) -> bool:
    """False if the router or the chassis has changed too much since the plan."""
    placement.lock(ctx)
    placements = Placements(ctx, ctx.tx.select(Router.id, [router_id]))
    if not placements.routers or chassis not in placements.candidates(router_id):
        return False
    placements.refill(router_id, first=chassis)
    return True
