"""Each host has at most one SR-IOV agent, which is known from its reports."""

import time
from dataclasses import replace

import sqlalchemy as sa

from deuteron.core.json import Json
from deuteron.core.resources.context import Context
from deuteron.features.sriov.tables import NicAgent

AGENT_TYPE = "NIC Switch agent"

_ALL = sa.select(NicAgent.table).order_by(NicAgent.host)


def everyone(ctx: Context) -> list[NicAgent]:
    return ctx.tx.rows(NicAgent, _ALL) if ctx.settings.integrations.sriov_vnic_types else []


def on_host(ctx: Context, host: str) -> NicAgent | None:
    hosts = [host] if ctx.settings.integrations.sriov_vnic_types else []
    return next(iter(ctx.tx.select(NicAgent.host, hosts)), None)


def is_alive(ctx: Context, agent: NicAgent) -> bool:
    return bool(ctx.tx.now - agent.heard_at < ctx.settings.reconciling.agent_down_time)


def physnets(agent: NicAgent) -> frozenset[str]:
    return frozenset(agent.configurations.get("device_mappings", ()))


def physnets_of_host(ctx: Context, host: str) -> frozenset[str]:
    return physnets(agent) if (agent := on_host(ctx, host)) else frozenset()


def report(ctx: Context, host: str, configurations: Json, *, has_started: bool) -> str:
    """Returns what the agent was until now."""
    now = ctx.tx.now
    ctx.tx.lock_named(f"agent:{host}"[:255])
    known = on_host(ctx, host)
    agent = known or NicAgent(host=host, admin_state_up=True, created_at=now, started_at=now)
    started_at = now if has_started else agent.started_at
    heard = replace(agent, configurations=configurations, heard_at=now, started_at=started_at)
    if known is None:
        ctx.tx.insert(heard)
        return "new"
    ctx.tx.update(known, heard)
    return "alive" if is_alive(ctx, known) else "revived"


def edit(ctx: Context, agent_id: str, request: Json) -> None:
    for agent in ctx.tx.select(NicAgent.id, [agent_id]):
        ctx.tx.update(agent, agent.updated_from(request))


def shown(ctx: Context) -> list[Json]:
    return [_shown(ctx, agent) for agent in everyone(ctx)]


def _shown(ctx: Context, agent: NicAgent) -> Json:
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


def forget(ctx: Context, agent_id: str) -> None:
    """A living agent registers again."""
    ctx.tx.delete(NicAgent.id, [agent_id])
