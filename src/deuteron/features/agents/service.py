"""Agents are what SB shows of each chassis: its ovn-controller, and its metadata agent.

ovn-controller removes its chassis when it stops, so SQL keeps what SB showed last.
"""

import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from deuteron.core import names
from deuteron.core.hosts import Host
from deuteron.core.json import Json
from deuteron.core.resources.context import Context
from deuteron.features.agents.extension_points import AgentSource
from deuteron.features.agents.tables import OvnAgent

CONTROLLER_DESCRIPTION = "neutron:description"

_LONGEST_ID = 255


class _AgentType(NamedTuple):
    agent_type: str
    binary: str
    keys: names.AgentKeys


# The chassis itself has its id, and its answers to pings.
_CONTROLLER = _AgentType(
    "OVN Controller agent", "ovn-controller", names.AgentKeys("", "", CONTROLLER_DESCRIPTION)
)
_GATEWAY = _CONTROLLER._replace(agent_type="OVN Controller Gateway agent")
# The first that a chassis has: Neutron's newer agent replaces its older one.
_BESIDE_THE_CONTROLLER = (
    _AgentType("OVN Neutron agent", "neutron-ovn-agent", names.OVN_AGENT_KEYS),
    _AgentType("OVN Metadata agent", "neutron-ovn-metadata-agent", names.METADATA_AGENT_KEYS),
)
METADATA_BINARIES = tuple(type_.binary for type_ in _BESIDE_THE_CONTROLLER)
# By binary: where in Chassis_Private an agent's description is.
DESCRIPTION_KEYS = {
    each.binary: each.keys.description for each in (_CONTROLLER, *_BESIDE_THE_CONTROLLER)
}


def by_id(ctx: Context) -> dict[str, Json]:
    ctx.hosts.require_confirmed()
    shown = {agent["id"]: agent for host in ctx.hosts.all() for agent in _on(ctx, host)}
    places = {_place(agent) for agent in shown.values()}
    return shown | {
        row.id: {**row.last_shown, "alive": False}
        for row in ctx.tx.rows(OvnAgent)
        if not (row.is_deleted or row.id in shown or _place(row.last_shown) in places)
    }


def _place(agent: Json) -> tuple[str, bool]:
    """An agent replaces any other that had its place."""
    return chassis_of(agent), agent["binary"] == _CONTROLLER.binary


def chassis_of(agent: Json) -> str:
    return str(agent["configurations"]["chassis_name"])


def remember(ctx: Context, hosts: Sequence[Host], *, as_deleted: bool = False) -> None:
    ctx.tx.lock_named("agents")
    stored = {row.id: row for row in ctx.tx.rows(OvnAgent)}
    by_place: dict[tuple[str, bool], str] = {
        _place(row.last_shown): row.id for row in stored.values() if not row.is_deleted
    }
    for host in hosts:
        for agent in _on(ctx, host):
            id_, old = str(agent["id"]), stored.get(agent["id"])
            # Anyone who can write to SB chooses these, and SQL would refuse some.
            if len(id_) > _LONGEST_ID or not id_.isprintable():
                continue
            if old and old.is_deleted and old.registration == host.registration:
                continue
            stored[id_] = new = OvnAgent(
                id=id_, registration=host.registration, is_deleted=as_deleted, last_shown=agent
            )
            if old:
                ctx.tx.update(old, new)
            else:
                ctx.tx.insert(new)
            if (replaced := by_place.get(_place(agent), id_)) != id_:
                ctx.tx.delete(OvnAgent.id, [replaced])


def of_every_kind(ctx: Context) -> dict[str, Json]:
    others = (agent for source in ctx.registered(AgentSource) for agent in source.shown(ctx))
    return by_id(ctx) | {agent["id"]: agent for agent in others}


def _on(ctx: Context, host: Host) -> Iterator[Json]:
    is_alive = ctx.is_alive(host)
    yield _agent(host, _GATEWAY if host.is_gateway else _CONTROLLER, is_alive)
    for type_ in _BESIDE_THE_CONTROLLER:
        if host.notes.get(type_.keys.id):
            answered = host.notes.get(type_.keys.last_ping_answered, "")
            # Its answers carry no time. Two pings take `agent_down_time`.
            expected = min(ctx.hosts.last_ping_sent - 2, ctx.hosts.overdue_ping)
            is_current = answered.isdecimal() and int(answered) >= expected
            yield _agent(host, type_, is_alive and is_current)
            return


def _agent(host: Host, type_: _AgentType, is_alive: bool) -> Json:
    return {
        "id": host.notes[type_.keys.id] if type_.keys.id else host.chassis,
        "agent_type": type_.agent_type,
        "binary": type_.binary,
        "host": host.name,
        "alive": is_alive,
        "heartbeat_timestamp": time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(host.answered_at)),
        "availability_zone": ", ".join(sorted(host.zones)),
        "description": host.notes.get(type_.keys.description, ""),
        "configurations": {"chassis_name": host.chassis, "bridge-mappings": host.bridge_mappings},
        "topic": "n/a",
        "start_flag": True,
        "admin_state_up": True,
    }
