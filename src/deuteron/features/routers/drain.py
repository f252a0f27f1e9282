"""What an operator does to gateway hosts: look, drain and rebalance."""

from collections import Counter
from typing import NamedTuple

from deuteron.core.errors import Conflict, NotFound
from deuteron.core.json import Json
from deuteron.core.resources.context import Context
from deuteron.core.text import listed
from deuteron.features.ids import RouterId
from deuteron.features.ports.tables import Port
from deuteron.features.routers import placement, scheduling
from deuteron.features.routers.extension_points import HostedService
from deuteron.features.routers.placement import Placements
from deuteron.features.routers.tables import DrainedHost, Router

GATEWAY = "gateway"


class Move(NamedTuple):
    router_id: RouterId
    # Host names. None: nowhere.
    source: str | None
    target: str | None
    # `GATEWAY`, or the name of a `HostedService`.
    what: str = GATEWAY


class Drain(NamedTuple):
    moves: list[Move]
    # The routers of which something stays, because no other host can take it.
    stranded: list[RouterId]


class Stranded(Conflict):
    """The drain is undone."""

    def __init__(self, host: str, router_ids: list[RouterId]) -> None:
        super().__init__(
            "HostCannotBeDrained",
            f"No other host can carry router {listed(router_ids)}, so {host} is not drained.",
        )
        self.router_ids = router_ids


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


def set_drained(ctx: Context, host: str, is_drained: bool, *, is_partial: bool = False) -> Drain:
    """Unless it may be partial, a drain moves everything or nothing. An undrain moves nothing."""
    placements, services = placement.to_change(ctx), ctx.registered(HostedService)
    known = {each.host for each in placements.hosts.values()} | placements.drained
    known.update(name for service in services for name in service.hosts(ctx))
    if host not in known:
        others = ", ".join(sorted(known)) or "none"
        raise NotFound("HostNotFound", f"{host} is no gateway host; there are: {others}")
    before = _where_all_runs(ctx, placements)
    ctx.tx.delete(DrainedHost.host, [host])
    if is_drained:
        ctx.tx.insert(DrainedHost(host=host))
        for service in services:
            service.evacuate(ctx, host)
    after = _where_all_runs(
        ctx, placement.after_hosts_change(ctx, leaving=host if is_drained else "")
    )
    moves = [
        Move(id_, before.get((id_, what)), target, what) for (id_, what), target in after.items()
    ]
    stranded = sorted({move.router_id for move in moves if is_drained and move.target == host})
    if stranded and not is_partial:
        raise Stranded(host, stranded)
    return Drain([move for move in moves if move.source != move.target], stranded)


def _where_all_runs(ctx: Context, placements: Placements) -> dict[tuple[RouterId, str], str | None]:
    found = {
        (id_, GATEWAY): placements.host_name(placements.primary(id_)) for id_ in placements.routers
    }
    for service in ctx.registered(HostedService):
        found |= {(id_, service.name): host for id_, host in service.placed(ctx).items()}
    return found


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
