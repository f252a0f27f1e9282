"""Each host has at most one SR-IOV agent, which is known from its reports."""

import time

import sqlalchemy as sa

from deuteron.resources.machinery import records
from deuteron.resources.machinery.context import Context, Json
from deuteron.store.tables import nic_agents
from deuteron.store.transaction import Record

AGENT_TYPE = "NIC Switch agent"

_ALL = sa.select(nic_agents).order_by(nic_agents.c.host)


def everyone(ctx: Context) -> list[Record]:
    return list(ctx.tx.all(_ALL)) if ctx.settings.peers.sriov_vnic_types else []


def on_host(ctx: Context, host: str) -> Record | None:
    hosts = [host] if ctx.settings.peers.sriov_vnic_types else []
    return next(iter(ctx.tx.select(nic_agents.c.host, hosts)), None)


def is_alive(ctx: Context, agent: Record) -> bool:
    return bool(ctx.tx.now - agent.heard_at < ctx.settings.networking.agent_down_time)


def physnets(agent: Record | None) -> frozenset[str]:
    return frozenset(agent.configurations.get("device_mappings", ()) if agent else ())


def report(ctx: Context, host: str, configurations: Json, *, has_started: bool) -> str:
    """Returns what the agent was until now."""
    now = ctx.tx.now
    ctx.tx.take_turn(f"agent:{host}"[:255])
    news = {"configurations": configurations, "heard_at": now}
    if (agent := on_host(ctx, host)) is None:
        first = {"host": host, "admin_state_up": True, "created_at": now, "started_at": now}
        ctx.tx.insert(nic_agents, {"id": records.new_id(), **first, **news})
        return "new"
    ctx.tx.update(nic_agents, agent.id, **news, started_at=now if has_started else agent.started_at)
    return "alive" if is_alive(ctx, agent) else "revived"


def edit(ctx: Context, agent_id: str, values: Json) -> None:
    if values:
        ctx.tx.update(nic_agents, agent_id, **values)


def forget(ctx: Context, agent_id: str) -> None:
    """A living agent registers again."""
    ctx.tx.delete(nic_agents.c.id, [agent_id])


def shown(ctx: Context, agent: Record) -> Json:
    times = {
        "created_at": agent.created_at,
        "started_at": agent.started_at,
        "heartbeat_timestamp": agent.heard_at,
    }
    return {
        "id": agent.id,
        "agent_type": AGENT_TYPE,
        "binary": "neutron-sriov-nic-agent",
        "topic": "N/A",
        "host": agent.host,
        "alive": is_alive(ctx, agent),
        "admin_state_up": agent.admin_state_up,
        "availability_zone": None,
        "description": agent.description,
        "configurations": agent.configurations,
        **{name: time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(at)) for name, at in times.items()},
    }
