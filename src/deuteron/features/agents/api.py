from typing import Any

from deuteron.core.errors import NotFound, bad_request
from deuteron.core.hosts import Hosts
from deuteron.core.json import Json
from deuteron.core.resources import values as v
from deuteron.core.resources.context import Context
from deuteron.core.resources.endpoint import Call, Endpoint
from deuteron.core.resources.extensions import Extension
from deuteron.features.agents import service
from deuteron.features.agents.extension_points import AgentSource
from deuteron.features.agents.tables import OvnAgent
from deuteron.features.networks.api import NETWORKS


def _named(ctx: Context, call: Call) -> Json:
    if (agent := service.of_every_kind(ctx).get(call.args["agent_id"])) is None:
        raise _not_found(call)
    return agent


def _not_found(call: Call) -> NotFound:
    return NotFound("AgentNotFound", f"Agent {call.args['agent_id']} could not be found.")


def _source_of(ctx: Context, agent: Json) -> AgentSource | None:
    """None for OVN's own."""
    sources = ctx.registered(AgentSource)
    return next((each for each in sources if each.agent_type == agent["agent_type"]), None)


def _edited(ctx: Context, call: Call) -> Json:
    agent, values = _named(ctx, call), call.body["agent"]
    if source := _source_of(ctx, agent):
        source.edit(ctx, agent["id"], values)
    elif not values.get("admin_state_up", True):
        raise bad_request("agent", "OVN agent status cannot be updated")
    else:
        ctx.tx.set_value(OvnAgent.last_shown, agent["id"], {**agent, **values})
    return {**agent, **values}


def _removed(ctx: Context, call: Call) -> Json:
    if source := _source_of(ctx, agent := _named(ctx, call)):
        source.forget(ctx, agent["id"])
        return agent
    # Its chassis goes too, and with that the agents beside it.
    if host := ctx.hosts.by_chassis.get(service.chassis_of(agent)):
        service.remember(ctx, [host], as_deleted=True)
    ctx.tx.set_value(OvnAgent.is_deleted, agent["id"], True)
    return agent


async def _describe(hosts: Hosts, agent: Json) -> Json:
    if key := service.DESCRIPTION_KEYS.get(agent["binary"]):
        await hosts.note(service.chassis_of(agent), key, agent["description"])
    return {"agent": agent}


async def _forget(hosts: Hosts, agent: Json) -> None:
    if agent["binary"] in service.DESCRIPTION_KEYS:
        await hosts.forget(service.chassis_of(agent))


def _none(_ctx: Context, _call: Call) -> list[Json]:
    """ovn-controller answers DHCP itself, so no network is ever on a DHCP agent."""
    return []


def _no_dhcp_agent(_ctx: Context, call: Call) -> Any:
    raise _not_found(call)


_ONE = "agents/{agent_id}"
_EDIT = v.object_of({}, {"description": v.optional(v.TEXT, str), "admin_state_up": v.BOOLEAN})
ENDPOINTS = (
    Endpoint(
        "GET",
        "agents",
        "get_agent",
        lambda ctx, _: [*service.of_every_kind(ctx).values()],
        lists="agents",
    ),
    Endpoint("GET", _ONE, "get_agent", lambda ctx, call: {"agent": _named(ctx, call)}),
    Endpoint(
        "PUT",
        _ONE,
        "update_agent",
        _edited,
        body=v.object_of({"agent": _EDIT}),
        writes=True,
        then=_describe,
    ),
    Endpoint("DELETE", _ONE, "delete_agent", _removed, status=204, writes=True, then=_forget),
    Endpoint(
        "GET", "networks/{id}/dhcp-agents", "get_dhcp-agents", _none, about=NETWORKS, lists="agents"
    ),
    Endpoint("GET", f"{_ONE}/dhcp-networks", "get_dhcp-networks", _no_dhcp_agent),
    Endpoint("POST", f"{_ONE}/dhcp-networks", "create_dhcp-network", _no_dhcp_agent),
    Endpoint(
        "DELETE", f"{_ONE}/dhcp-networks/{{network_id}}", "delete_dhcp-network", _no_dhcp_agent
    ),
)

EXTENSIONS = (
    Extension("agent", "agent", "The OVN controllers and metadata agents"),
    Extension(
        "dhcp_agent_scheduler", "DHCP Agent Scheduler", "Answers that there are no DHCP agents"
    ),
)
