"""The hosts that a packet crosses, and what their agents say about the tunnels between them."""

import asyncio
from collections.abc import AsyncIterator
from functools import partial

from deuteron.agent_protocol.monitor import CheckTunnel, Tunnel, TunnelState
from deuteron.core.diagnostics.context import DiagnosticContext
from deuteron.core.findings import Finding, broken, ok, skipped
from deuteron.core.hosts import Host
from deuteron.diagnostics.trace import ends
from deuteron.diagnostics.trace.hops import Hops
from deuteron.features.agents import monitors
from deuteron.features.ports.tables import Port


def host_of(context: DiagnosticContext, port: Port | None) -> str | None:
    is_a_guest = port and not (port.router_id or port.is_external)
    return context.sb.host_with_port(port.id) if port and is_a_guest else None


async def check(hops: Hops, sender: Port | None) -> AsyncIterator[Finding]:
    """A packet is routed where it starts, so it travels on the network of the far end."""
    context, receiver, gateways = hops.context, hops.receiver, hops.gateway_hosts
    first, last = host_of(context, sender), host_of(context, receiver)
    legs = [(first, last, receiver)]
    if gateways:
        legs = [(first, gateways[0], sender), (gateways[-1], last, receiver)]
    known = context.hosts.view().by_name
    for here, there, port in legs:
        is_a_leg = here != there and here in known and there in known
        if is_a_leg and port and await context.read(partial(ends.is_tunnelled, port=port)):
            yield await _between(context, known[str(here)], known[str(there)])


async def _between(context: DiagnosticContext, here: Host, there: Host) -> Finding:
    async def ask(host: Host, other: Host) -> Tunnel | monitors.NoAnswer:
        try:
            return await monitors.ask(context.hosts, host, CheckTunnel(other.chassis), Tunnel)
        except monitors.NoAnswer as error:
            return error

    answers, way = (
        await asyncio.gather(ask(here, there), ask(there, here)),
        f"{here.name} to {there.name}",
    )
    for host, answer in zip((here, there), answers, strict=True):
        if isinstance(answer, Tunnel) and answer.state is TunnelState.DOWN:
            advice = f"Check the network between the two hosts' tunnel addresses, on {host.name}."
            return broken("tunnel_down", f"{way} is down: on {host.name}, {answer.reason}", advice)
    if Tunnel(TunnelState.UP) in answers:
        return ok(f"{way} is up, as BFD shows")
    if silent := [answer.message for answer in answers if not isinstance(answer, Tunnel)]:
        return skipped(f"{way} was not checked: {silent[0]}")
    return skipped(f"{way} was not checked beyond the hosts' links; --live sends a probe")
