"""A site connection's links from SQL to its tunnel, and the check of all VPN gateways."""

from collections.abc import Mapping
from functools import partial

import msgspec

from deuteron.agent_protocol.vpn import TunnelState
from deuteron.core.diagnostics import chain
from deuteron.core.diagnostics.chain import Link
from deuteron.core.diagnostics.context import DiagnosticContext
from deuteron.core.diagnostics.extension_points import (
    Check,
    Dependency,
    Explainer,
    Subject,
)
from deuteron.core.diagnostics.lookup import label
from deuteron.core.findings import Finding, State, broken, ok, skipped, warning
from deuteron.core.resources import records
from deuteron.core.resources.context import Context
from deuteron.features.ports.tables import PORT, PORT_KEY, Port
from deuteron.features.routers.tables import ROUTER_KEY
from deuteron.features.vpn import ends, scheduling, status
from deuteron.features.vpn.options import VPN_PLUGIN
from deuteron.features.vpn.tables import (
    SITE_CONNECTION,
    VPN_SERVICE,
    SiteConnection,
    VpnAgent,
    VpnGateway,
    VpnService,
)

_START_AN_AGENT = (
    "Run `deuteron agent` with the VPN agent's files on a host that reaches the external network."
)
_FAULTS = {
    TunnelState.WRONG_KEY: (
        "authentication with {peer} fails",
        "Give both ends the same psk, and ids that mirror each other.",
    ),
    TunnelState.NO_PROPOSAL: (
        "{peer} agrees to none of its algorithms, or does not know this end",
        "Give both ends the same IKE version, IKE policy and IPsec policy.",
    ),
    TunnelState.WRONG_SUBNETS: (
        "{peer} does not accept its subnets",
        "Each end's local subnets must be the other's peer prefixes.",
    ),
    TunnelState.CONNECTING: (
        "{peer} does not answer",
        "See that the peer is set up, and that UDP 500, UDP 4500 and ESP reach it.",
    ),
    TunnelState.WAITING: (
        "it only responds, and {peer} has not called",
        "Start the tunnel from the peer, or set the initiator to bi-directional.",
    ),
    TunnelState.UNRESOLVED: (
        "{peer} has no address that its host can use",
        "Correct the name, or give the peer's address.",
    ),
    TunnelState.FAILED: ("its host cannot run it", "Read the log of the VPN agent there."),
}


def _stored(connection: SiteConnection, service: VpnService) -> Finding:
    for row, command in (connection, "ipsec site connection"), (service, "service"):
        if not row.admin_state_up:
            advice = f"Run `openstack vpn {command} set --enable {row.id}`."
            return broken("admin_down", f"admin_state_up is false on {label(row)}", advice)
    return ok(f"to {connection.peer_address}, on router {service.router_id}")


def _hosted(ctx: Context, gateway: VpnGateway) -> Finding:
    agent = ctx.tx.find(VpnAgent.id, gateway.agent_id) if gateway.agent_id else None
    if agent is None:
        return broken("no_vpn_agent", "no VPN agent runs it", _START_AN_AGENT)
    if agent.is_lost:
        return broken("dead_agent", f"the VPN agent on {agent.host} is dead", _START_AN_AGENT)
    if not agent.public_key:
        text = f"Neutron's agent on {agent.host} runs it, and hears of no change"
        return warning("original_vpn_agent", text, "Replace that agent with `deuteron agent`.")
    if not agent.is_alive:
        return warning("dead_agent", f"the VPN agent on {agent.host} is silent", "Start it.")
    return ok(f"runs on {agent.host}")


def _tunnel(connection: SiteConnection) -> Finding:
    if connection.status == status.ACTIVE:
        return ok("it is up")
    if (state := connection.tunnel_state) in _FAULTS:
        text, advice = _FAULTS[TunnelState(state)]
        return broken(f"vpn_{state}", text.format(peer=connection.peer_address), advice)
    return broken(
        "vpn_unreported",
        "its host has not reported it yet",
        "If it stays so, read the agent's log.",
    )


async def _links(context: DiagnosticContext, connection: SiteConnection) -> Mapping[str, Link]:
    def read(ctx: Context) -> tuple[VpnService, VpnGateway]:
        service = records.get(ctx, VPN_SERVICE, connection.vpnservice_id)
        return service, ctx.tx.select(VpnGateway.router_id, [service.router_id])[0]

    service, gateway = await context.read(read)
    ports = map(PORT_KEY.key, (gateway.gateway_port_id, gateway.transit_port_id))
    return {
        "SQL": partial(_stored, connection, service),
        "host": lambda: context.read(partial(_hosted, gateway=gateway)),
        "NB": partial(chain.in_northbound, context, *ports, ROUTER_KEY.key(gateway.router_id)),
        "tunnel": partial(_tunnel, connection),
    }


def _of_gateway_port(ctx: Context, port: Port) -> list[Subject]:
    gateway = scheduling.gateway_of(ctx, port)
    found = ends.of_routers(ctx.tx, [gateway.router_id]) if gateway else []
    return [Subject(SITE_CONNECTION, each.connection) for each in found]


def _gateways(ctx: Context) -> Finding:
    """A tunnel that is down is its project's affair, unless the cloud is at fault."""
    gateways = ctx.tx.rows(VpnGateway)
    by_agent = {gateway.agent_id: gateway for gateway in gateways}
    findings = [(_hosted(ctx, gateway), gateway) for gateway in by_agent.values()]
    for state in (State.BROKEN, State.WARNING):
        for finding, gateway in (pair for pair in findings if pair[0].state is state):
            return msgspec.structs.replace(
                finding, text=f"router {gateway.router_id}: {finding.text}"
            )
    return ok(f"{len(gateways)} router(s)") if gateways else skipped("there is none")


DIAGNOSTICS = (
    Explainer(SITE_CONNECTION, _links),
    Dependency(PORT, "instead", _of_gateway_port),
    Check("VPNs", _gateways, plugin=VPN_PLUGIN),
)
