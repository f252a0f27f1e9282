"""Each host's liveness and tunnels, and the routers that it carries."""

from collections import Counter, defaultdict

import sqlalchemy as sa

from deuteron.core.json import Json
from deuteron.core.resources.context import Context
from deuteron.features.agents import monitors
from deuteron.features.agents import service as agents
from deuteron.features.ports.tables import Port
from deuteron.features.routers import placement
from deuteron.features.routers.drain import Drain
from deuteron.features.routers.tables import GatewayHost, Router, RouterChassis

_MOST_ROUTERS = 200
_MOST_TUNNELS = 20

_PORTS = sa.select(Port.host, sa.func.count()).where(Port.host != "").group_by(Port.host)
_LOAD = sa.select(RouterChassis.chassis, RouterChassis.position, sa.func.count()).group_by(
    RouterChassis.chassis, RouterChassis.position
)
_ROUTERS = (
    sa.select(RouterChassis.router_id)
    .join(GatewayHost.table, GatewayHost.chassis == RouterChassis.chassis)
    .where(GatewayHost.host == sa.bindparam("name"))
    .order_by(RouterChassis.position, RouterChassis.router_id)
    .limit(_MOST_ROUTERS + 1)
)


def listed(ctx: Context) -> Json:
    by_host: dict[str, list[Json]] = defaultdict(list)
    for agent in agents.by_id(ctx).values():
        by_host[agent["host"]].append(agent)
    ports, drained = dict(ctx.tx.all(_PORTS)), placement.drained_hosts(ctx.tx)
    gateways = {row.chassis: row.host for row in placement.hosts(ctx.tx) if row.is_gateway}
    load = Counter[tuple[str | None, bool]]()
    for chassis, position, count in ctx.tx.all(_LOAD):
        load[gateways.get(chassis), position == 0] += count
    hosts = [
        {
            "host": name,
            "alive": any(a["alive"] for a in by_host[name] if a["binary"] == "ovn-controller"),
            "agents": [
                {key: agent[key] for key in ("agent_type", "alive", "heartbeat_timestamp")}
                for agent in by_host[name]
            ],
            "ports": ports.get(name, 0),
            "is_gateway": name in drained or name in gateways.values(),
            "drained": name in drained,
            "primary": load[name, True],
            "standby": load[name, False],
            "down_tunnels": _down_tunnels(ctx, name),
        }
        for name in sorted({*by_host, *drained})
    ]
    return {"hosts": hosts}


def _down_tunnels(ctx: Context, name: str) -> list[Json] | None:
    """None: no agent reports them."""
    host = ctx.hosts.by_name.get(name)
    if host is None or not (ctx.is_alive(host) and monitors.runs_on(host, ctx.hosts)):
        return None
    return [
        {"host": other.name, "reason": reason}
        for chassis, reason in monitors.down_tunnels(host, ctx.hosts).items()
        if (other := ctx.hosts.by_chassis.get(chassis)) and ctx.is_alive(other)
    ][:_MOST_TUNNELS]


def routers_on(ctx: Context, host: str) -> Json:
    """Those for which it has the best rank come first."""
    ids = ctx.tx.values(_ROUTERS, name=host)
    routers = {router.id: router for router in ctx.tx.select(Router.id, ids[:_MOST_ROUTERS])}
    names = {row.chassis: row.host for row in placement.hosts(ctx.tx)}
    lists = ctx.tx.grouped(RouterChassis.router_id, routers)
    ports = ctx.tx.select(Port.id, filter(None, (r.gw_port_id for r in routers.values())))
    active = {port.router_id: port.up_on_host for port in ports}
    shown = [
        {
            "id": id_,
            "name": routers[id_].name,
            "project_id": routers[id_].project_id,
            "active_host": active.get(id_),
            "hosts": [
                {"host": names.get(row.chassis, row.chassis), "priority": row.priority}
                for row in sorted(lists[id_], key=lambda row: row.position)
            ],
        }
        for id_ in ids[:_MOST_ROUTERS]
    ]
    return {"routers": shown, "truncated": len(ids) > _MOST_ROUTERS}


def outcome(ctx: Context, drain: Drain) -> Json:
    rows = ctx.tx.select(Router.id, {*drain.stranded, *(move.router_id for move in drain.moves)})
    routers = {r.id: {"router_id": r.id, "name": r.name, "project_id": r.project_id} for r in rows}
    return {
        "moves": [routers[move.router_id] | move._asdict() for move in drain.moves],
        "stranded": [routers[id_] for id_ in drain.stranded],
    }
