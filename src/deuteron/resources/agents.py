"""Agents are what SB shows of each chassis: its ovn-controller, and its metadata agent.

ovn-controller removes its chassis when it stops, so SQL keeps what SB showed last.
SR-IOV agents, which SQL knows, are listed beside them.
"""

import time
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import sqlalchemy as sa

from deuteron.model import names
from deuteron.model.errors import NotFound, bad_request
from deuteron.model.hosts import Host, Hosts
from deuteron.resources.machinery import values as v
from deuteron.resources.machinery.context import Context, Json
from deuteron.resources.machinery.endpoint import Call, Endpoint
from deuteron.resources.networks.declaration import NETWORKS
from deuteron.resources.sriov import registry
from deuteron.store.tables import ovn_agents

CONTROLLER_DESCRIPTION = "neutron:description"

_LONGEST_ID = 255
_STORED = sa.select(ovn_agents).order_by(ovn_agents.c.id)


class _Species(NamedTuple):
    agent_type: str
    binary: str
    keys: names.AgentKeys


# The chassis itself has its id, and its answers to pings.
_CONTROLLER = _Species(
    "OVN Controller agent", "ovn-controller", names.AgentKeys("", "", CONTROLLER_DESCRIPTION)
)
_GATEWAY = _CONTROLLER._replace(agent_type="OVN Controller Gateway agent")
# The first that a chassis has: Neutron's newer agent replaces its older one.
_BESIDE_THE_CONTROLLER = (
    _Species("OVN Neutron agent", "neutron-ovn-agent", names.OVN_AGENT_KEYS),
    _Species("OVN Metadata agent", "neutron-ovn-metadata-agent", names.METADATA_AGENT_KEYS),
)
METADATA_BINARIES = tuple(species.binary for species in _BESIDE_THE_CONTROLLER)


def by_id(ctx: Context) -> dict[str, Json]:
    ctx.hosts.require_confirmed()
    shown = {agent["id"]: agent for host in ctx.hosts.all() for agent in _on(ctx, host)}
    places = {_place(agent) for agent in shown.values()}
    return shown | {
        row.id: {**row.last_shown, "alive": False}
        for row in ctx.tx.all(_STORED)
        if not (row.is_deleted or row.id in shown or _place(row.last_shown) in places)
    }


def _place(agent: Json) -> tuple[str, bool]:
    """An agent replaces any other that had its place."""
    return _chassis_of(agent), agent["binary"] == _CONTROLLER.binary


def _chassis_of(agent: Json) -> str:
    return str(agent["configurations"]["chassis_name"])


def remember(ctx: Context, hosts: Sequence[Host], *, as_deleted: bool = False) -> None:
    ctx.tx.take_turn("agents")
    stored = {row.id: row for row in ctx.tx.all(_STORED)}
    by_place = {_place(row.last_shown): row.id for row in stored.values() if not row.is_deleted}
    for host in hosts:
        for agent in _on(ctx, host):
            id_, old = agent["id"], stored.get(agent["id"])
            # Anyone who can write to SB chooses these, and SQL would refuse some.
            if len(id_) > _LONGEST_ID or not id_.isprintable():
                continue
            if old and old.is_deleted and old.registration == host.registration:
                continue
            values = {"registration": host.registration, "is_deleted": as_deleted}
            if old:
                ctx.tx.update(ovn_agents, id_, last_shown=agent, **values)
            else:
                ctx.tx.insert(ovn_agents, {"id": id_, "last_shown": agent, **values})
                stored[id_] = ctx.tx.select(ovn_agents.c.id, [id_])[0]
            if (replaced := by_place.get(_place(agent), id_)) != id_:
                ctx.tx.delete(ovn_agents.c.id, [replaced])


def of_every_kind(ctx: Context) -> dict[str, Json]:
    return by_id(ctx) | {agent.id: registry.shown(ctx, agent) for agent in registry.everyone(ctx)}


def _on(ctx: Context, host: Host) -> Iterator[Json]:
    is_alive = ctx.is_alive(host)
    yield _agent(host, _GATEWAY if host.is_gateway else _CONTROLLER, is_alive)
    for species in _BESIDE_THE_CONTROLLER:
        if host.notes.get(species.keys.id):
            answered = host.notes.get(species.keys.last_ping_answered, "")
            # Its answers carry no time. Two pings take `agent_down_time`.
            expected = min(ctx.hosts.last_ping_sent - 2, ctx.hosts.overdue_ping)
            is_current = answered.isdecimal() and int(answered) >= expected
            yield _agent(host, species, is_alive and is_current)
            return


def _agent(host: Host, species: _Species, is_alive: bool) -> Json:
    return {
        "id": host.notes[species.keys.id] if species.keys.id else host.chassis,
        "agent_type": species.agent_type,
        "binary": species.binary,
        "host": host.name,
        "alive": is_alive,
        "heartbeat_timestamp": time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(host.answered_at)),
        "availability_zone": ", ".join(sorted(host.zones)),
        "description": host.notes.get(species.keys.description, ""),
        "configurations": {"chassis_name": host.chassis, "bridge-mappings": host.bridge_mappings},
        "topic": "n/a",
        "start_flag": True,
        "admin_state_up": True,
    }


def _named(ctx: Context, call: Call) -> Json:
    if (agent := of_every_kind(ctx).get(call.args["agent_id"])) is None:
        raise _not_found(call)
    return agent


def _not_found(call: Call) -> NotFound:
    return NotFound("AgentNotFound", f"Agent {call.args['agent_id']} could not be found.")


def _edited(ctx: Context, call: Call) -> Json:
    agent, values = _named(ctx, call), call.body["agent"]
    if agent["agent_type"] == registry.AGENT_TYPE:
        registry.edit(ctx, agent["id"], values)
    elif not values.get("admin_state_up", True):
        raise bad_request("agent", "OVN agent status cannot be updated")
    else:
        ctx.tx.update(ovn_agents, agent["id"], last_shown={**agent, **values})
    return {**agent, **values}


def _removed(ctx: Context, call: Call) -> Json:
    if (agent := _named(ctx, call))["agent_type"] == registry.AGENT_TYPE:
        registry.forget(ctx, agent["id"])
        return agent
    # Its chassis goes too, and with that the agents beside it.
    if host := ctx.hosts.by_chassis.get(_chassis_of(agent)):
        remember(ctx, [host], as_deleted=True)
    ctx.tx.update(ovn_agents, agent["id"], is_deleted=True)
    return agent


async def _describe(hosts: Hosts, agent: Json) -> Json:
    if agent["agent_type"] == registry.AGENT_TYPE:
        return {"agent": agent}
    (keys,) = (
        s.keys for s in (_CONTROLLER, *_BESIDE_THE_CONTROLLER) if s.binary == agent["binary"]
    )
    await hosts.note(_chassis_of(agent), keys.description, agent["description"])
    return {"agent": agent}


async def _forget(hosts: Hosts, agent: Json) -> None:
    if agent["agent_type"] != registry.AGENT_TYPE:
        await hosts.forget(_chassis_of(agent))


def _none(_ctx: Context, _call: Call) -> list[Json]:
    """ovn-controller answers DHCP itself, so no network is ever on a DHCP agent."""
    return []


def _no_dhcp_agent(_ctx: Context, call: Call) -> Any:
    raise _not_found(call)


_ONE = "agents/{agent_id}"
_EDIT = v.object_of({}, {"description": v.optional(v.TEXT, str), "admin_state_up": v.BOOLEAN})

ENDPOINTS = (
    Endpoint(
        "GET", "agents", "get_agent", lambda ctx, _: [*of_every_kind(ctx).values()], lists="agents"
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
