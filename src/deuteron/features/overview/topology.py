"""Chooses what to draw. A scope that is too large is grouped, and its faults are kept in sight."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from deuteron.core import names
from deuteron.core.findings import State
from deuteron.core.json import Json
from deuteron.core.resources import records
from deuteron.core.resources.context import Context
from deuteron.features.ids import NetworkId, PortId, RouterId
from deuteron.features.networks.tables import NETWORK, Network
from deuteron.features.overview import port_health
from deuteron.features.overview.graph import Graph
from deuteron.features.overview.port_health import Conditions
from deuteron.features.ports.tables import Port
from deuteron.features.routers.tables import Router

_MOST_GROUPS = 120
_MOST_FAULTS = 2000
_MOST_NETWORKS = _MOST_ROUTERS = 30
_MOST_PORTS = 60
_MOST_PORTS_BESIDE_A_PATH = 12

# The others appear as a router's lines, or as a port's floating address.
_IS_DRAWN = Port.router_id.is_(None) & Port.device_owner.not_in(
    [names.METADATA_OWNER, names.FLOATING_IP_OWNER, names.HEALTH_MONITOR_OWNER]
)


class Scope(NamedTuple):
    project_id: str | None
    host: str | None
    network_id: str | None
    # Ports and routers, which are shown with their networks.
    around: Sequence[str]
    group_by: str | None


def of(ctx: Context, scope: Scope) -> Json:
    if not ctx.caller.sees_all:
        scope = scope._replace(project_id=ctx.caller.project_id)
    dead = port_health.dead_hosts(ctx)
    if scope.group_by or (not any(scope) and _is_large(ctx)):
        return _groups(ctx, scope.group_by or "project", dead)
    return _graph(ctx, scope, dead)


def _is_large(ctx: Context) -> bool:
    limits = (Network.id, _MOST_NETWORKS), (Port.id, 3 * _MOST_PORTS)
    return any(ctx.tx.first(sa.select(id_).offset(most).limit(1)) for id_, most in limits)


def _groups(ctx: Context, kind: str, dead: Collection[str]) -> Json:
    column = Port.table.c["host" if kind == "host" else "project_id"]
    counts = sa.select(column, sa.func.count()).where(column != "").group_by(column)
    sizes = dict(ctx.tx.all(counts))
    faulty = {
        id_: name
        for fault in port_health.faults(ctx, dead)
        for id_, name in ctx.tx.all(sa.select(Port.id, column).where(fault).limit(_MOST_FAULTS))
    }
    faults = Counter(faulty.values())
    # Once the counting has stopped, a group without a fault is not known to be well.
    without_fault = State.OK if len(faulty) < _MOST_FAULTS else State.NOT_REACHED
    worst = sorted(sizes, key=lambda name: (-faults[name], -sizes[name], name))
    groups = [
        {
            "id": name,
            "kind": kind,
            "state": State.BROKEN if faults[name] else without_fault,
            "ports": sizes[name],
            "faulty_ports": faults[name],
        }
        for name in worst[:_MOST_GROUPS]
    ]
    return {"groups": groups, "nodes": [], "edges": [], "truncated": len(worst) > _MOST_GROUPS}


def _graph(ctx: Context, scope: Scope, dead: Collection[str]) -> Json:
    tx, graph = ctx.tx, Graph(ctx, dead)
    given = {"project_id": scope.project_id, "host": scope.host, "network_id": scope.network_id}
    where = [_IS_DRAWN, *(Port.table.c[name] == value for name, value in given.items() if value)]
    ports, routers, network_ids = _named(ctx, scope)
    if scope.around:
        where.append(Port.network_id.in_(network_ids or [""]))
    ports += port_health.faulty(ctx, where, dead, _MOST_PORTS // 2)
    counts = sa.select(Port.network_id, sa.func.count()).where(*where).group_by(Port.network_id)
    sizes = dict(tx.all(counts))
    network_ids += (port.network_id for port in ports)
    network_ids += sorted(sizes, key=lambda id_: (-sizes[id_], id_))
    if not (scope.host or scope.network_id or scope.around):
        owned = [Network.project_id == scope.project_id] if scope.project_id else []
        network_ids += tx.values(sa.select(Network.id).where(*owned).limit(_MOST_NETWORKS + 1))
    network_ids = [*dict.fromkeys(network_ids)]
    networks = records.find(ctx, NETWORK, network_ids[:_MOST_NETWORKS])

    shown_ids = [network.id for network in networks]
    if scope.network_id or sum(sizes.values()) <= _MOST_PORTS:
        most = _MOST_PORTS_BESIDE_A_PATH if scope.around else _MOST_PORTS
        query = sa.select(Port.table).where(*where, Port.network_id.in_(shown_ids or [""]))
        ports += tx.rows(Port, query.limit(most))
    if not scope.around:
        routers = _routers(ctx, scope, shown_ids)
    graph.add_networks(networks)
    graph.add_routers(routers[:_MOST_ROUTERS])
    graph.add_ports([*{port.id: port for port in ports}.values()], sizes)
    is_cut = len(network_ids) > _MOST_NETWORKS or len(routers) > _MOST_ROUTERS
    return {"groups": [], **graph.shown(), "truncated": is_cut}


def _named(ctx: Context, scope: Scope) -> tuple[list[Port], list[Router], list[NetworkId]]:
    """What the scope names, and so must be drawn."""
    if scope.network_id:
        return [], [], [records.get(ctx, NETWORK, NetworkId(scope.network_id)).id]
    ports = ctx.tx.select(Port.id, map(PortId, scope.around))
    ports = [p for p in ports if scope.project_id in (None, p.project_id) and not p.router_id]
    routers = ctx.tx.select(Router.id, map(RouterId, scope.around))
    routers = [router for router in routers if scope.project_id in (None, router.project_id)]
    links = ctx.tx.select(Port.router_id, (router.id for router in routers))
    return ports, routers, [port.network_id for port in (*ports, *links)]


def _routers(ctx: Context, scope: Scope, network_ids: Sequence[str]) -> list[Router]:
    where: Conditions = [Router.project_id == scope.project_id] if scope.project_id else []
    if scope.host or scope.network_id:
        linked = sa.select(Port.router_id).where(
            Port.network_id.in_(network_ids or [""]), Port.router_id.is_not(None)
        )
        where = [*where, Router.id.in_(linked)]
    query = sa.select(Router.table).where(*where).order_by(Router.id).limit(_MOST_ROUTERS + 1)
    return ctx.tx.rows(Router, query)
