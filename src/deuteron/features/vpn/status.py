"""Stores what agents report of tunnels."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from deuteron.agent_protocol.vpn import Report, TunnelState
from deuteron.core.history import recording
from deuteron.core.resources.context import Context
from deuteron.features.ids import RouterId
from deuteron.features.vpn.tables import (
    PENDING,
    SITE_CONNECTION,
    VPN_SERVICE,
    SiteConnection,
    VpnGateway,
    VpnService,
)

ACTIVE, DOWN = "ACTIVE", "DOWN"


def record(ctx: Context, reports: Mapping[tuple[str, RouterId], Report]) -> None:
    """By agent and router. Only the agent that has a gateway now is believed."""
    for (agent_id, router_id), report in reports.items():
        gateway = ctx.tx.find(VpnGateway.router_id, router_id)
        if gateway and gateway.agent_id == agent_id:
            _store(ctx, [router_id], report)


def forget(ctx: Context, router_ids: Sequence[RouterId]) -> None:
    """No host is known to run these routers' tunnels."""
    _store(ctx, router_ids, {})


def _store(ctx: Context, router_ids: Sequence[RouterId], report: Report) -> None:
    services = ctx.tx.select(VpnService.router_id, router_ids)
    connections = ctx.tx.grouped(SiteConnection.vpnservice_id, [each.id for each in services])
    for service in services:
        states = {each.id: report.get(each.id) for each in connections[service.id]}
        for connection in connections[service.id]:
            state = states[connection.id]
            shown = _status(connection.status, state is not None, state is TunnelState.UP)
            reported = replace(connection, status=shown, tunnel_state=state and state.value)
            ctx.tx.update(connection, reported)
            recording.changed(ctx, SITE_CONNECTION, connection, reported)
        runs = any(state not in (None, TunnelState.FAILED) for state in states.values())
        shown = _status(service.status, any(states.values()), runs and service.admin_state_up)
        ctx.tx.update(service, reported_service := replace(service, status=shown))
        recording.changed(ctx, VPN_SERVICE, service, reported_service)


def _status(former: str, is_reported: bool, is_up: bool) -> str:
    if former == PENDING and not is_reported:
        return PENDING
    return ACTIVE if is_up else DOWN
