"""The links of routers and of floating IPs."""

from deuteron.model import names
from deuteron.model.findings import Finding, broken, ok, skipped, warning
from deuteron.model.text import listed
from deuteron.ops.explain import chain
from deuteron.ops.vantage import Vantage, outage_of
from deuteron.ovn.southbound import PORT_BINDING
from deuteron.resources.machinery.context import Context
from deuteron.resources.routers.placement import Placements
from deuteron.store.transaction import Record

_NO_GATEWAY = "it has no external gateway"
_MORE_HOSTS = (
    "Give a host `enable-chassis-as-gw` in ovn-cms-options, the external network's physical "
    "network in ovn-bridge-mappings, and one of the router's availability zones if it has any. "
    "`deuteron gateways list` shows the hosts."
)


def stored_router(router: Record, ports: list[Record]) -> Finding:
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


def scheduled(ctx: Context, router: Record) -> Finding:
    if not router.gw_port_id:
        return skipped(_NO_GATEWAY)
    placements = Placements(ctx, [router])
    hosts = [placements.host_name(chassis) or "" for chassis in placements.priorities[router.id]]
    if not hosts:
        return broken("no_gateway_host", "no host can carry its gateway", _MORE_HOSTS)
    if len(hosts) == 1:
        return warning("no_standby", f"only {hosts[0]} can carry its gateway", _MORE_HOSTS)
    return ok(f"{listed(hosts)}, best first")


async def router_in_southbound(vantage: Vantage, ports: list[Record]) -> Finding:
    if outage := await outage_of(vantage.south):
        return outage
    for port in ports:
        if not await vantage.south.select(
            PORT_BINDING, [("logical_port", "==", port.id)], ["type"]
        ):
            return chain.northd_behind(f"ovn-northd has made no Port_Binding for port {port.id}")
    return ok(f"{len(ports)} port(s)")


def gateway_claimed(ctx: Context, router: Record, host_name: str | None) -> Finding:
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


def stored_floating_ip(floating_ip: Record, forwardings: list[Record]) -> Finding:
    at = chain.created_at(floating_ip)
    if floating_ip.port_id:
        return ok(f"leads to {floating_ip.fixed_ip_address}", at)
    if forwardings:
        return ok(f"has {len(forwardings)} port forwarding(s)", at)
    advice = f"Run `openstack floating ip set --port PORT {floating_ip.id}`."
    return broken("not_associated", "it leads to no port", advice, at)
