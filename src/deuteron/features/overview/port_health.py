"""How a port is doing, as far as SQL and the hosts' liveness show. `explain` has the details."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from deuteron.core.findings import State
from deuteron.core.json import Json
from deuteron.core.resources.context import Context
from deuteron.features.agents.tables import OvnAgent
from deuteron.features.load_balancers.rows import is_vip
from deuteron.features.ports.status import ACTIVE
from deuteron.features.ports.tables import FAILED, UNBOUND, Port

Conditions = Sequence[sa.ColumnElement[bool]]

# Seconds since the binding. Nova may fetch an image before it plugs the port.
SLOW_AFTER, STUCK_AFTER = 10, 120

_MOST_LISTED = 50
_MOST_DEAD_HOSTS = 500

# It has not been up since it was bound. Of a server that is shut off, Nova has heard that it was.
IS_WAITING = sa.and_(
    Port.status == "DOWN",
    Port.bound_at.is_not(None),
    Port.admin_state_up,
    Port.router_id.is_(None),
    Port.vif_type.not_in([UNBOUND, FAILED]),
    sa.func.coalesce(Port.up_at, Port.nova_asked_at, 0) < Port.bound_at,
)


class Health(NamedTuple):
    state: State
    text: str


def of_the_caller(ctx: Context) -> Conditions:
    return [] if ctx.caller.sees_all else [Port.project_id == ctx.caller.project_id]


def dead_hosts(ctx: Context) -> set[str]:
    """Those that have stopped cleanly too. Before SB has loaded, none counts as dead."""
    if not (hosts := ctx.hosts.all()):
        return set()
    known = {row.last_shown["host"] for row in ctx.tx.rows(OvnAgent) if not row.is_deleted}
    return {*known, *(h.name for h in hosts)} - {h.name for h in hosts if ctx.is_alive(h)}


def is_waiting(port: Port) -> bool:
    """The same as `IS_WAITING`."""
    is_due = port.status == "DOWN" and port.admin_state_up and port.is_bound and not port.router_id
    return is_due and (port.up_at or port.nova_asked_at or 0) < (port.bound_at or 0)


def of(port: Port, dead: Collection[str], now: float) -> Health:
    if not port.admin_state_up:
        return Health(State.SKIPPED, "disabled")
    if port.vif_type == FAILED:
        return Health(State.BROKEN, "its binding failed")
    if port.host in dead and port.has_own_binding:
        return Health(State.BROKEN, "its host is dead")
    if port.status == ACTIVE:
        return Health(State.OK, "active")
    if is_waiting(port):
        waited = now - (port.bound_at or now)
        if waited < SLOW_AFTER:
            return Health(State.SKIPPED, "booting")
        return Health(State.WARNING if waited < STUCK_AFTER else State.BROKEN, "has not come up")
    if is_vip(port):
        return Health(State.SKIPPED, "load balancer")
    return Health(State.SKIPPED, "down" if port.host else "not bound")


def latest_bound(ctx: Context, conditions: Conditions, most: int) -> list[Port]:
    query = sa.select(Port.table).where(*conditions).order_by(Port.bound_at.desc()).limit(most)
    return ctx.tx.rows(Port, query)


def faults(ctx: Context, dead: Collection[str]) -> list[sa.ColumnElement[bool]]:
    """Each has an index. An OR of them would scan the table."""
    found = [Port.vif_type == FAILED, IS_WAITING & (Port.bound_at <= ctx.tx.now - SLOW_AFTER)]
    if dead:
        is_on_one = Port.host.in_(sorted(dead)[:_MOST_DEAD_HOSTS])
        found.append(is_on_one & Port.router_id.is_(None) & Port.trunk_tag.is_(None))
    return [fault & Port.admin_state_up for fault in found]


def faulty(ctx: Context, conditions: Conditions, dead: Collection[str], most: int) -> list[Port]:
    """The broken ones come first."""
    queries = (sa.select(Port.table).where(each, *conditions) for each in faults(ctx, dead))
    ports = {p.id: p for query in queries for p in ctx.tx.rows(Port, query.limit(most))}
    return sorted(
        ports.values(), key=lambda p: (of(p, dead, ctx.tx.now).state != State.BROKEN, p.name, p.id)
    )[:most]


def summary(ctx: Context, port: Port, health: Health) -> Json:
    return {
        "id": port.id,
        "name": port.name,
        "project_id": port.project_id,
        "host": port.host or None if ctx.caller.sees_all else None,
        **health._asdict(),
    }


def listed(ctx: Context) -> Json:
    dead = dead_hosts(ctx)
    ports = faulty(ctx, of_the_caller(ctx), dead, _MOST_LISTED + 1)
    return {
        "faulty_ports": [summary(ctx, p, of(p, dead, ctx.tx.now)) for p in ports[:_MOST_LISTED]],
        "truncated": len(ports) > _MOST_LISTED,
    }
