"""Which chains a resource depends on, and which links each of them has."""

from collections.abc import Mapping
from functools import partial

from deuteron.model import names
from deuteron.model.errors import NotFound
from deuteron.model.findings import EXPLAINED_KINDS, Chain, Explanation, State
from deuteron.model.keys import Key, KeyKind
from deuteron.ops import lookup
from deuteron.ops.explain import chain, routing, services
from deuteron.ops.explain.chain import Link
from deuteron.ops.explain.wiring import Wiring
from deuteron.ops.vantage import Vantage
from deuteron.resources.kinds import FLOATING_IP, PORT, ROUTER
from deuteron.resources.machinery.context import Context
from deuteron.resources.machinery.kind import Kind
from deuteron.resources.ports import subports
from deuteron.store import tables as t
from deuteron.store.transaction import Record

Subject = tuple[Kind, Record]

# A floating IP may forward to thousands of ports.
_MOST_CHAINS = 64


async def explain(vantage: Vantage, kind: str, name: str) -> Explanation:
    subjects = await vantage.read(partial(_subjects, kind=kind, name=name))
    chains = []
    for of, row in [*{row.id: (of, row) for of, row in subjects}.values()][:_MOST_CHAINS]:
        links = await chain.walk(vantage, await _LINKS[of.name](vantage, row))
        label = row.floating_ip_address if of is FLOATING_IP else row.name
        chains.append(Chain(of.name, row.id, label, links))
    causes = (link.cause for each in chains for link in each.links if link.state is State.BROKEN)
    return Explanation(next(causes, None), chains)


def _subjects(ctx: Context, kind: str, name: str) -> list[Subject]:
    if kind == "port":
        return _of_port(ctx, lookup.named(ctx, PORT, name))
    if kind == "router":
        return [(ROUTER, lookup.named(ctx, ROUTER, name))]
    if kind == "floatingip":
        return _of_floating_ip(ctx, lookup.named(ctx, FLOATING_IP, name))
    if kind != "server":
        raise NotFound("HTTPNotFound", f"{kind} is none of {', '.join(EXPLAINED_KINDS)}.")
    if not (name and (ports := ctx.tx.select(t.ports.c.device_id, [name]))):
        raise NotFound("HTTPNotFound", f"No port belongs to a server with the id {name}.")
    floating_ips = ctx.tx.select(t.floatingips.c.port_id, (port.id for port in ports))
    return [
        *(subject for port in ports for subject in _of_port(ctx, port)),
        *(subject for each in floating_ips for subject in _of_floating_ip(ctx, each)),
    ]


def _of_port(ctx: Context, port: Record) -> list[Subject]:
    if port.router_id:
        return [(ROUTER, lookup.named(ctx, ROUTER, port.router_id))]
    if floating_ips := ctx.tx.select(t.floatingips.c.floating_port_id, [port.id]):
        return _of_floating_ip(ctx, floating_ips[0])
    if port.trunk_tag is None:
        return [(PORT, port)]
    return [(PORT, subports.parent_of(ctx, port)), (PORT, port)]


def _of_floating_ip(ctx: Context, floating_ip: Record) -> list[Subject]:
    port_ids = {floating_ip.port_id, *(f.internal_port_id for f in _forwardings(ctx, floating_ip))}
    routers = ctx.tx.select(t.routers.c.id, filter(None, [floating_ip.router_id]))
    ports = ctx.tx.select(t.ports.c.id, filter(None, port_ids))
    return [
        (FLOATING_IP, floating_ip),
        *((ROUTER, router) for router in routers),
        *(subject for port in ports for subject in _of_port(ctx, port)),
    ]


def _forwardings(ctx: Context, floating_ip: Record) -> list[Record]:
    return ctx.tx.select(t.port_forwardings.c.floatingip_id, [floating_ip.id])


async def _port_links(vantage: Vantage, port: Record) -> Mapping[str, Link]:
    wiring, read = Wiring(vantage, port), vantage.read
    return {
        "SQL": lambda: read(wiring.stored),
        "NB": wiring.northbound,
        "binding": wiring.bound,
        "SB": wiring.southbound,
        "claim": wiring.claimed,
        "status": lambda: read(wiring.status),
        "Nova": lambda: read(partial(services.nova, port=port)),
        "DHCP": lambda: read(partial(services.leases, port=port)),
        "metadata": lambda: read(
            partial(services.metadata, port=port, host_name=vantage.sb.host_with_port(port.id))
        ),
    }


async def _router_links(vantage: Vantage, router: Record) -> Mapping[str, Link]:
    read = vantage.read
    ports = await read(lambda ctx: ctx.tx.select(t.ports.c.router_id, [router.id]))
    keys = Key(KeyKind.ROUTER, router.id), *(Key(KeyKind.PORT, port.id) for port in ports)
    active_host = partial(vantage.sb.host_of_gateway, router.gw_port_id or "")
    return {
        "SQL": partial(routing.stored_router, router, ports),
        "NB": partial(chain.in_northbound, vantage, *keys),
        "hosts": lambda: read(partial(routing.scheduled, router=router)),
        "SB": partial(routing.router_in_southbound, vantage, ports),
        "claim": lambda: read(
            partial(routing.gateway_claimed, router=router, host_name=active_host())
        ),
    }


async def _floating_ip_links(vantage: Vantage, floating_ip: Record) -> Mapping[str, Link]:
    forwardings = await vantage.read(partial(_forwardings, floating_ip=floating_ip))
    balancers = (
        # The first of a range stands for all.
        names.forwarding_ids(floating_ip.id, f.protocol, f.external_low, f.external_high)[0]
        for f in forwardings
    )
    keys = [Key(KeyKind.FORWARDING, id_) for id_ in balancers]
    return {
        "SQL": partial(routing.stored_floating_ip, floating_ip, forwardings),
        "NB": partial(
            chain.in_northbound, vantage, *keys or [Key(KeyKind.FLOATING_IP, floating_ip.id)]
        ),
    }


_LINKS = {PORT.name: _port_links, ROUTER.name: _router_links, FLOATING_IP.name: _floating_ip_links}
