"""Chooses the agent for each router's VPN gateway, and binds the gateway's ports on its host."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import sqlalchemy as sa

from deuteron.core import names
from deuteron.core.resources import records
from deuteron.core.resources.context import Context
from deuteron.features.ids import RouterId
from deuteron.features.ports import physnet
from deuteron.features.ports import service as port_service
from deuteron.features.ports.tables import PORT, PORT_KEY, Port
from deuteron.features.routers import placement
from deuteron.features.vpn import status
from deuteron.features.vpn.options import VpnOptions
from deuteron.features.vpn.tables import VpnAgent, VpnGateway

log = logging.getLogger(__name__)

_LOCK = "vpn placement"
_LOAD = sa.select(VpnGateway.agent_id, sa.func.count()).group_by(VpnGateway.agent_id)
_SET_AGENT = VpnGateway.table.update().where(VpnGateway.router_id == sa.bindparam("router"))
_PHYSNET = sa.select(physnet.physical_network(Port.table)).where(Port.id == sa.bindparam("port"))


def lock(ctx: Context) -> None:
    ctx.tx.lock_exclusive(_LOCK)


def keep_agents_unchanged(ctx: Context, project_id: str) -> None:
    ctx.tx.lock_shared(_LOCK, project_id)


def follow_agents(ctx: Context, shown: Sequence[VpnAgent]) -> None:
    lock(ctx)
    for agent in shown:
        if (stored := ctx.tx.find(VpnAgent.id, agent.id)) is None:
            ctx.tx.insert(agent)
            continue
        ctx.tx.update(stored, replace(agent, description=stored.description))
        if (stored.public_key, stored.host) != (agent.public_key, agent.host):
            for gateway in ctx.tx.select(VpnGateway.agent_id, [agent.id]):
                _bind(ctx, gateway, agent.host)
    gateways = ctx.tx.rows(VpnGateway)
    running = {agent.id for agent in ctx.tx.rows(VpnAgent) if not agent.is_lost}
    stranded = [gateway for gateway in gateways if gateway.agent_id not in running]
    status.forget(ctx, [gateway.router_id for gateway in stranded])
    fails_over = ctx.options(VpnOptions).allow_automatic_vpnagent_failover
    schedule(ctx, [gateway for gateway in stranded if fails_over or not gateway.agent_id])


def schedule(ctx: Context, gateways: Iterable[VpnGateway]) -> None:
    """Onto the least loaded agents. A gateway that no agent can take stays where it is."""
    drained, load = placement.drained_hosts(ctx.tx), Counter(dict(ctx.tx.all(_LOAD)))
    agents = [agent for agent in ctx.tx.rows(VpnAgent) if agent.host not in drained]
    for gateway in gateways:
        if able := [agent for agent in agents if can_run(ctx, agent, gateway)]:
            chosen = min(able, key=lambda agent: (load[agent.id], agent.id))
            load[chosen.id] += 1
            assign(ctx, gateway, chosen)


def can_run(ctx: Context, agent: VpnAgent, gateway: VpnGateway) -> bool:
    (needed,) = ctx.tx.values(_PHYSNET, port=gateway.gateway_port_id)
    return bool(agent.is_alive and agent.public_key) and needed in (None, *agent.physnets)


def assign(ctx: Context, gateway: VpnGateway, agent: VpnAgent | None) -> None:
    ctx.tx.run(_SET_AGENT, router=gateway.router_id, agent_id=agent and agent.id)
    _bind(ctx, gateway, agent.host if agent else "")
    status.forget(ctx, [gateway.router_id])
    log.info(
        "The VPN of router %s goes to %s", gateway.router_id, agent.host if agent else "no host"
    )


def hosts_of_gateways(ctx: Context) -> dict[RouterId, str | None]:
    hosts: dict[str | None, str] = {agent.id: agent.host for agent in ctx.tx.rows(VpnAgent)}
    return {each.router_id: hosts.get(each.agent_id) for each in ctx.tx.rows(VpnGateway)}


def evacuate(ctx: Context, host: str) -> None:
    """The host has been drained."""
    lock(ctx)
    agent_ids = [agent.id for agent in ctx.tx.select(VpnAgent.host, [host])]
    schedule(ctx, ctx.tx.select(VpnGateway.agent_id, agent_ids))


def gateway_of(ctx: Context, port: Port) -> VpnGateway | None:
    if port.device_owner not in names.VPN_OWNERS:
        return None
    is_outer = port.device_owner == names.VPN_GATEWAY_OWNER
    return ctx.tx.find(
        VpnGateway.gateway_port_id if is_outer else VpnGateway.transit_port_id, port.id
    )


def bind_port(ctx: Context, port: Port) -> Port | None:
    """From SQL alone, because `gateways drain` does not see SB."""
    gateway = gateway_of(ctx, port)
    if agent := gateway and gateway.agent_id and ctx.tx.find(VpnAgent.id, gateway.agent_id):
        return replace(
            port,
            vif_type="ovs",
            vif_details=agent.vif_details,
            chassis=agent.chassis,
            bound_at=ctx.tx.now,
        )
    return None


def _bind(ctx: Context, gateway: VpnGateway, host: str) -> None:
    ctx = ctx.elevated()
    for port_id in (gateway.gateway_port_id, gateway.transit_port_id):
        port_service.update(ctx, records.lock(ctx, PORT, port_id), {"host": host})
    ctx.tx.marked.add(PORT_KEY.key(gateway.gateway_port_id))
