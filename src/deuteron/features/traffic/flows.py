"""Fetches a port's logged flows from its host, and names their ends and their causes."""

import asyncio
from collections.abc import Sequence
from weakref import WeakValueDictionary

import sqlalchemy as sa

from deuteron.agent_protocol.monitor import Flow, ListFlows, SeenFlow
from deuteron.core.db.common_statements import in_list
from deuteron.core.findings import timestamp
from deuteron.core.hosts import Hosts
from deuteron.core.json import Json
from deuteron.core.resources.context import Context
from deuteron.core.text import listed
from deuteron.features.agents import monitors
from deuteron.features.ports.tables import Port
from deuteron.features.routers import router_ports
from deuteron.features.security_groups.tables import PortSecurityGroup, SecurityGroup
from deuteron.features.subnets.tables import PortAddress

# Each fetch writes to SB, so a project's come one after the other.
_TURNS: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
_SECONDS_BETWEEN_FETCHES = 0.25

_HOLDERS = (
    sa.select(PortAddress.ip_address, Port.id, Port.name, Port.network_id)
    .join_from(PortAddress.table, Port.table)
    .where(in_list(PortAddress.ip_address), Port.project_id == sa.bindparam("project"))
)


async def fetch(hosts: Hosts, port: Port) -> list[SeenFlow]:
    if (host := hosts.view().by_name.get(port.up_on_host or port.host)) is None:
        return []
    turn = _TURNS.setdefault(port.project_id, asyncio.Lock())
    await turn.acquire()
    try:
        return await monitors.ask(hosts, host, ListFlows(port.id), list[SeenFlow])
    finally:
        asyncio.get_running_loop().call_later(_SECONDS_BETWEEN_FETCHES, turn.release)


def named(ctx: Context, port: Port, seen: Sequence[SeenFlow]) -> list[Json]:
    """Only ports of the same project are named, and only where no other could be meant."""
    holders = ctx.tx.all_in(
        _HOLDERS, {_other_end(each.flow) for each in seen}, project=port.project_id
    )
    near = router_ports.routed_networks(ctx, port.network_id)
    holders = [row for row in holders if row[3] in near]
    memberships = ctx.tx.select(PortSecurityGroup.port_id, [port.id])
    groups = ctx.tx.select(SecurityGroup.id, (each.security_group_id for each in memberships))
    items = []
    for each in seen:
        flow, address = each.flow, _other_end(each.flow)
        found = [row for row in holders if row[0] == address]
        found = [row for row in found if row[3] == port.network_id] or found
        _, other_id, other_name, _ = found[0] if len(found) == 1 else (None, None, None, None)
        ends = [(other_id, other_name or address), (port.id, port.name or port.id)]
        (source_id, source), (target_id, target) = ends[:: 1 if flow.direction == "ingress" else -1]
        verdict = "accepted" if flow.is_accepted else "dropped"
        service = (
            flow.protocol if flow.target_port is None else f"{flow.protocol} {flow.target_port}"
        )
        words = [verdict, f"{source} to {target}", service]
        items.append(
            {
                "verdict": verdict,
                "direction": flow.direction,
                "protocol": flow.protocol,
                "source_ip": flow.source,
                "source_port_id": source_id,
                "destination_ip": flow.target,
                "destination_port_id": target_id,
                "destination_port": flow.target_port,
                "packets": each.packets,
                "first_seen": timestamp(each.first_at),
                "last_seen": timestamp(each.last_at),
                "text": ", ".join(words if flow.is_accepted else [*words, _cause(flow, groups)]),
            }
        )
    return items


def _other_end(flow: Flow) -> str:
    return flow.source if flow.direction == "ingress" else flow.target


def _cause(flow: Flow, groups: Sequence[SecurityGroup]) -> str:
    if not groups:
        return "the port is in no security group"
    return f"no {flow.direction} rule in group {listed((g.name or g.id for g in groups), 3)}"
