"""The VPN agents in `/agents`, and the calls that choose one for a router."""

import time
from functools import partial

from deuteron.core.errors import Conflict, NotFound, bad_request
from deuteron.core.json import Json
from deuteron.core.resources import reading, records
from deuteron.core.resources import values as v
from deuteron.core.resources.context import Context
from deuteron.core.resources.endpoint import Call, Endpoint
from deuteron.features.agents.extension_points import AgentSource
from deuteron.features.routers.api import ROUTERS
from deuteron.features.routers.tables import ROUTER
from deuteron.features.vpn import scheduling
from deuteron.features.vpn.options import VPN_PLUGIN
from deuteron.features.vpn.tables import VpnAgent, VpnGateway

AGENT_TYPE = "VPN Agent"


def _shown(ctx: Context) -> list[Json]:
    agents = ctx.tx.rows(VpnAgent) if ctx.has(VPN_PLUGIN) else []
    return [_as_listed(ctx, agent) for agent in agents]


def _as_listed(ctx: Context, agent: VpnAgent) -> Json:
    host = ctx.hosts.by_chassis.get(agent.chassis)
    heard_at = ctx.tx.now if agent.is_alive else host.answered_at if host else 0
    return {
        "id": agent.id,
        "agent_type": AGENT_TYPE,
        "binary": "neutron-ovn-vpn-agent",
        "host": agent.host,
        "alive": agent.is_alive,
        "heartbeat_timestamp": time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(heard_at)),
        "availability_zone": ", ".join(agent.zones),
        "description": agent.description,
        "configurations": {
            "chassis_name": agent.chassis,
            "bridge-mappings": host.bridge_mappings if host else "",
        },
        "topic": "n/a",
        "start_flag": True,
        "admin_state_up": True,
    }


def _edit(ctx: Context, agent_id: str, request: Json) -> None:
    if not request.get("admin_state_up", True):
        raise bad_request("agent", "OVN agent status cannot be updated")
    if "description" in request:
        ctx.tx.set_value(VpnAgent.description, agent_id, request["description"])


def _forget(ctx: Context, agent_id: str) -> None:
    """One that SB still shows comes back."""
    scheduling.lock(ctx)
    ctx.tx.delete(VpnAgent.id, [agent_id])
    gateways = ctx.tx.select(VpnGateway.agent_id, [agent_id])
    for gateway in gateways:
        scheduling.assign(ctx, gateway, None)
    scheduling.schedule(ctx, gateways)


def _agents_of(ctx: Context, call: Call) -> list[Json]:
    gateways = ctx.tx.select(VpnGateway.router_id, [call.args["id"]])
    agents = ctx.tx.select(VpnAgent.id, filter(None, (each.agent_id for each in gateways)))
    return [_as_listed(ctx, agent) for agent in agents]


def _routers_of(ctx: Context, call: Call) -> list[Json]:
    gateways = ctx.tx.select(VpnGateway.agent_id, [_agent(ctx, call).id])
    return [*reading.by_id(ctx, ROUTERS, [each.router_id for each in gateways]).values()]


def _add(ctx: Context, call: Call) -> None:
    router = records.lock(ctx, ROUTER, call.body["router_id"])
    scheduling.lock(ctx)
    agent, gateway = _agent(ctx, call), ctx.tx.find(VpnGateway.router_id, router.id)
    if gateway and gateway.agent_id not in (None, agent.id):
        raise Conflict(
            "RouterHostedByVPNAgent",
            f"The VPN service of router {router.id} has been already hosted by the VPN Agent "
            f"{gateway.agent_id}.",
        )
    if not (gateway and scheduling.can_run(ctx, agent, gateway)):
        reason = (
            "it is dead, or lacks the physical network"
            if gateway
            else "the router has no VPN service"
        )
        raise Conflict(
            "RouterSchedulingFailed",
            f"Failed scheduling router {router.id} to the VPN Agent {agent.id}: {reason}.",
        )
    if gateway.agent_id is None:
        scheduling.assign(ctx, gateway, agent)


def _remove(ctx: Context, call: Call) -> None:
    scheduling.lock(ctx)
    agent, gateway = _agent(ctx, call), ctx.tx.find(VpnGateway.router_id, call.args["router_id"])
    if gateway and gateway.agent_id == agent.id:
        scheduling.assign(ctx, gateway, None)


def _agent(ctx: Context, call: Call) -> VpnAgent:
    if (agent := ctx.tx.find(VpnAgent.id, id_ := call.args["agent_id"])) is None:
        raise NotFound("InvalidVPNAgent", f"Agent {id_} is not a VPN Agent or has been disabled")
    return agent


SOURCE = AgentSource(AGENT_TYPE, _shown, _edit, _forget)

_MANY = "agents/{agent_id}/vpn-routers"
_endpoint = partial(Endpoint, plugin=VPN_PLUGIN)

ENDPOINTS = (
    _endpoint(
        "GET",
        "routers/{id}/vpn-agents",
        "get_vpn-agents",
        _agents_of,
        about=ROUTERS,
        lists="agents",
    ),
    _endpoint("GET", _MANY, "get_vpn-routers", _routers_of, lists="routers"),
    _endpoint(
        "POST",
        _MANY,
        "create_vpn-router",
        _add,
        status=201,
        body=v.open_object_of({"router_id": v.UUID}),
    ),
    _endpoint("DELETE", f"{_MANY}/{{router_id}}", "delete_vpn-router", _remove, status=204),
)
