"""The links that an advertised address has after those of its port or floating IP."""

from collections.abc import Mapping
from functools import partial
from itertools import takewhile
from typing import Any

from deuteron.agent_protocol.ovn_bgp import MAIN
from deuteron.core.diagnostics import chain
from deuteron.core.diagnostics.chain import Link
from deuteron.core.diagnostics.context import DiagnosticContext, outage_of
from deuteron.core.diagnostics.extension_points import Explainer
from deuteron.core.findings import Finding, broken, ok, skipped
from deuteron.core.keys import Key
from deuteron.core.ovn.southbound import PORT_BINDING, REDIRECT_PREFIX
from deuteron.core.resources.context import Context
from deuteron.core.resources.kind import Kind
from deuteron.core.text import listed
from deuteron.features.floating_ips.tables import FLOATING_IP, FloatingIp
from deuteron.features.ovn_bgp import topology
from deuteron.features.ovn_bgp.doctor import NO_PEER_ADVICE
from deuteron.features.ovn_bgp.options import OVN_BGP_PLUGIN
from deuteron.features.ovn_bgp.tables import (
    BGP_LINK_KEY,
    BGP_NETWORK_KEY,
    BGP_ROUTE_KEY,
    BGP_ROUTER_KEY,
    BgpLink,
)
from deuteron.features.ports.tables import PORT, Port
from deuteron.features.subnets.tables import PortAddress, Subnet

# Of an Advertised_Route. The first of them that a host has claimed decides who advertises it.
_PORT_COLUMNS = ("logical_port", "tracked_port")


async def _links(kind: Kind[Any, Any], context: DiagnosticContext, row: Any) -> Mapping[str, Link]:
    earlier = takewhile(
        lambda each: all(each is not own for own in DIAGNOSTICS),
        context.settings.registry.all(Explainer),
    )
    *_, base = (each for each in earlier if each.kind is kind and each.applies(row))
    links = await base.links(context, row)
    if OVN_BGP_PLUGIN not in context.settings.plugins:
        return links
    addresses, keys = await context.read(partial(_advertised, row=row))
    if not addresses:
        return links
    return {
        **links,
        "BGP rows": partial(chain.in_northbound, context, *keys, BGP_ROUTER_KEY.key(MAIN)),
        "advertised": partial(_from_its_host, context, addresses),
    }


def _advertised(ctx: Context, row: Port | FloatingIp) -> tuple[list[str], list[Key]]:
    """The addresses that should be, and the keys which that takes."""
    providers = topology.providers(ctx.tx) if topology.is_active(ctx.tx) else {}
    if isinstance(row, FloatingIp):
        addresses = [row.floating_ip_address] if row.floating_network_id in providers else []
        return addresses, [BGP_NETWORK_KEY.key(row.floating_network_id)]
    held = ctx.tx.select(PortAddress.port_id, [row.id] if providers and row.host else [])
    subnets = ctx.tx.select(Subnet.id, {each.subnet_id for each in held})
    routed = {s.id for s in subnets if s.leak_routes or s.network_id in providers}
    routes = (BGP_ROUTE_KEY.key(subnet.cidr) for subnet in subnets if subnet.leak_routes)
    addresses = [each.ip_address for each in held if each.subnet_id in routed]
    return addresses, [BGP_NETWORK_KEY.key(row.network_id), *routes]


async def _from_its_host(context: DiagnosticContext, addresses: list[str]) -> Finding:
    if outage := await outage_of(context.south):
        return outage
    deciding = []
    for address in addresses:
        where = [("ip_prefix", "==", address)]
        if not (routes := await context.south.select("Advertised_Route", where, _PORT_COLUMNS)):
            return broken(
                "not_advertised",
                f"SB has no Advertised_Route for {address}",
                "See that its router has a gateway on the provider network, and that ovn-northd "
                "runs.",
            )
        deciding += [route[column] for route in routes for column in _PORT_COLUMNS]
    ports = filter(None, map(context.sb.replica.tables[PORT_BINDING].get, deciding))
    names = (
        context.sb.host_with_port(prefix + port["logical_port"])
        for port in ports
        for prefix in (REDIRECT_PREFIX, "")
    )
    if (host := context.hosts.view().by_name.get(next(filter(None, names), ""))) is None:
        return skipped(f"no host has claimed the port behind {listed(addresses)}")
    links = await context.read(lambda ctx: ctx.tx.select(BgpLink.chassis, [host.chassis]))
    if not links:
        return broken("no_bgp_peer", f"{host.name} has no bridge to a BGP peer", NO_PEER_ADVICE)
    keys = BGP_ROUTER_KEY.key(host.chassis), *(BGP_LINK_KEY.key(link.name) for link in links)
    if (rows := await chain.in_northbound(context, *keys)).cause:
        return rows
    bridges = listed([link.bridge for link in links])
    return ok(f"OVN offers {listed(addresses)} to FRR on {host.name}, for the peers on {bridges}")


DIAGNOSTICS: tuple[Explainer[Any], ...] = tuple(
    Explainer(kind, partial(_links, kind)) for kind in (PORT, FLOATING_IP)
)
