"""A router's links from SQL to the host of its gateway."""

from collections.abc import Mapping
from functools import partial

from deuteron.core import names
from deuteron.core.diagnostics import chain
from deuteron.core.diagnostics.chain import Link
from deuteron.core.diagnostics.context import DiagnosticContext, outage_of
from deuteron.core.diagnostics.extension_points import Dependency, Explainer, subjects
from deuteron.core.findings import Finding, broken, ok, skipped, warning
from deuteron.core.ovn.southbound import PORT_BINDING
from deuteron.core.resources.context import Context
from deuteron.core.text import listed
from deuteron.features.ports.tables import PORT, PORT_KEY, Port
from deuteron.features.routers.placement import Placements
from deuteron.features.routers.tables import ROUTER, ROUTER_KEY, Router

_NO_GATEWAY = "it has no external gateway"
_MORE_HOSTS = (
    "Give a host `enable-chassis-as-gw` in ovn-cms-options, the external network's physical "
    "network in ovn-bridge-mappings, and one of the router's availability zones if it has any. "
    "`deuteron gateways list` shows the hosts."
)


def _stored_router(router: Router, ports: list[Port]) -> Finding:
    at = chain.created_at(router)
    if not router.admin_state_up:
        advice = f"Run `openstack router set --enable {router.id}`."
        return broken("admin_down", "admin_state_up is false", advice, at)
    if disabled := [port.id for port in ports if not port.admin_state_up]:
        advice = f"Run `openstack port set --enable {disabled[0]}`."
        return broken("admin_down", f"admin_state_up is false on {listed(disabled)}", advice, at)
    gateways = sum(port.device_owner == names.ROUTER_GATEWAY_OWNER for port in ports)
    snat = "" if not gateways else ", with SNAT" if router.enable_snat else ", without SNAT"
    return ok(f"{len(ports) - gateways} interface(s), {gateways} gateway(s){snat}", at)


def _scheduled(ctx: Context, router: Router) -> Finding:
    if not router.gw_port_id:
        return skipped(_NO_GATEWAY)
    placements = Placements(ctx, [router])
    hosts = [placements.host_name(chassis) or "" for chassis in placements.priorities[router.id]]
    if not hosts:
        return broken("no_gateway_host", "no host can carry its gateway", _MORE_HOSTS)
    if len(hosts) == 1:
        return warning("no_standby", f"only {hosts[0]} can carry its gateway", _MORE_HOSTS)
    return ok(f"{listed(hosts)}, best first")


async def _router_in_southbound(context: DiagnosticContext, ports: list[Port]) -> Finding:
    if outage := await outage_of(context.south):
        return outage
    for port in ports:
        if not await context.south.select(
            PORT_BINDING, [("logical_port", "==", port.id)], ["type"]
        ):
            return chain.northd_behind(f"ovn-northd has made no Port_Binding for port {port.id}")
    return ok(f"{len(ports)} port(s)")


def _gateway_claimed(ctx: Context, router: Router, host_name: str | None) -> Finding:
    if not router.gw_port_id:
        return skipped(_NO_GATEWAY)
    if (host := ctx.hosts.by_name.get(host_name or "")) is None:
        advice = "See that ovn-controller runs on its hosts, and that they reach each other."
        return broken("not_claimed", "no host has claimed its gateway", advice)
    if not ctx.is_alive(host):
        return broken(
            "dead_chassis",
            f"{host.name} holds its gateway, and its ovn-controller does not answer",
            f"Start it, or run `deuteron gateways drain {host.name}`.",
            host.answered_at,
        )
    return ok(f"active on {host.name}")


async def _links(context: DiagnosticContext, router: Router) -> Mapping[str, Link]:
    read = context.read
    ports = await read(lambda ctx: ctx.tx.select(Port.router_id, [router.id]))
    keys = ROUTER_KEY.key(router.id), *(PORT_KEY.key(port.id) for port in ports)
    active_host = partial(context.sb.host_of_gateway, router.gw_port_id or "")
    return {
        "SQL": partial(_stored_router, router, ports),
        "NB": partial(chain.in_northbound, context, *keys),
        "hosts": lambda: read(partial(_scheduled, router=router)),
        "SB": partial(_router_in_southbound, context, ports),
        "claim": lambda: read(partial(_gateway_claimed, router=router, host_name=active_host())),
    }


DIAGNOSTICS = (
    Explainer(ROUTER, _links),
    Dependency(PORT, "instead", lambda ctx, port: subjects(ctx, ROUTER, Router.id, port.router_id)),
)
