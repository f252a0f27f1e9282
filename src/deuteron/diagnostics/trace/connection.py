"""A connection is made if its first packet arrives, and the reply finds its way back."""

from functools import partial

from msgspec import Struct

from deuteron.core import names
from deuteron.core.diagnostics.context import DiagnosticContext, outage_of
from deuteron.core.diagnostics.lookup import label
from deuteron.core.errors import CannotStart, Conflict
from deuteron.core.findings import Finding, State, broken, ok, skipped, warning
from deuteron.diagnostics import members
from deuteron.diagnostics.trace import ends, live, replies, tunnels
from deuteron.diagnostics.trace.ends import End, NoWay
from deuteron.diagnostics.trace.hops import NEW, Hops, Step
from deuteron.diagnostics.trace.packets import CLIENT_PORT, Entry, Packet
from deuteron.diagnostics.trace.program import Program
from deuteron.features.load_balancers.explain import SYNC
from deuteron.features.load_balancers.rows import balancers
from deuteron.features.ports.status import ACTIVE
from deuteron.features.ports.tables import Port

_MOST_MEMBERS = 32


class Trace(Struct, frozen=True):
    passes: bool
    cause: str | None
    steps: list[Step]


async def trace(
    context: DiagnosticContext,
    program: Program,
    source: str,
    target: str,
    protocol: str,
    port: int = 0,
    *,
    is_live: bool = False,
    project_id: str | None = None,
) -> Trace:
    """With a project, as much as its members may know."""
    for client in (context.north, context.south):
        if outage := await outage_of(client):
            raise CannotStart(outage.text)
    await program.require_current(context.north)
    sender, wanted = await context.read_as(
        project_id, partial(ends.both, source=source, target=target)
    )
    packet = Packet(sender.address, wanted.address, protocol, port and CLIENT_PORT, port)
    there = Hops(context, program, packet, project_id, place=sender.port)
    there.tell("from", ok(f"{_describe(sender)} sends {packet} to {packet.target}"))
    if vip := await context.read(partial(ends.balanced_port, sender=sender.port, end=wanted)):
        wanted = End(None, wanted.address)
        await _name_balancer(there, vip)
    if not there.is_stopped:
        await there.send(sender, wanted)
    ways = [there]
    if there.fork:
        entry, backends = there.fork
        ways = [
            await _to_member(there, entry, sender, packet, backend)
            for backend in backends[:_MOST_MEMBERS]
        ]
        there.steps += [step for way in ways for step in way.steps]
        if left := len(backends[_MOST_MEMBERS:]):
            there.tell("member", skipped(f"{left} more were not traced"))
    else:
        await _finish(there, sender, wanted, packet)
    if is_live:
        there.tell("probe", await _probe(ways, sender, packet))
    steps = [step for step in there.steps if step.text != members.ELSEWHERE]
    cause = next((step.cause for step in steps if step.state is State.BROKEN), None)
    return Trace(cause is None, cause, steps)


async def _name_balancer(there: Hops, vip: Port) -> None:
    packet, there.owner, there.place = there.packet, vip.project_id, vip
    found = [b for b in await balancers(there.context.north) if vip.id in b.vip_port_ids]
    address = f"[{packet.target}]" if packet.target.version == 6 else packet.target
    listeners = (b.members for b in found if b.protocol == packet.protocol)
    pool = next(filter(None, (m.get(f"{address}:{packet.target_port}") for m in listeners)), None)
    if not found:
        finding = broken("no_load_balancer", f"NB has no Load_Balancer for {packet.target}", SYNC)
    elif pool:
        finding = ok(f"load balancer {found[0].name} has {len(pool)} member(s) for it")
    else:
        text = f"load balancer {found[0].name} has no listener with a member for {packet}"
        finding = broken("no_listener", text, "Trace a listener's protocol and port.")
    there.tell("balancer", finding)
    there.owner, there.is_hidden = None, there.viewer not in (None, vip.project_id)


async def _to_member(
    there: Hops, entry: Entry, sender: End, sent: Packet, backend: tuple[str, int]
) -> Hops:
    way = there.to_member(*backend)
    way.tell("member", ok(f"{backend[0]} port {backend[1]}"))
    if way.packet.target == sender.address:
        way.tell("to", ok("that is the sender, and OVN hands the packet back to it"))
        return way
    await way.travel(entry, NEW)
    await _finish(way, sender, End(None, way.packet.target), sent)
    return way


async def _probe(ways: list[Hops], sender: End, packet: Packet) -> Finding:
    context, port = ways[0].context, sender.port
    if not (port and (first := tunnels.host_of(context, port))):
        raise Conflict("NoProbe", "A probe needs a source port that is up on a host.")
    try:
        entry = await context.read(partial(ends.from_port, port=port, target=packet.target))
    except NoWay:
        return skipped("the sender has nobody to hand it to")
    hosts = [first, *(host for way in ways for host in way.gateway_hosts)]
    receivers = [way.receiver for way in ways if not way.is_dropped]
    hosts += filter(None, (tunnels.host_of(context, each) for each in receivers))
    if not receivers:
        return skipped("OVN's rules already drop it, so none was sent")
    return await live.probe(context, entry, packet, hosts, receivers)


async def _finish(there: Hops, sender: End, wanted: End, packet: Packet) -> None:
    context, there.is_dropped = there.context, there.is_stopped
    if not there.is_stopped:
        if not (there.receiver and there.receiver.router_id):
            there.place = there.receiver
        there.tell("to", _arrival(there, wanted))
    if not (there.is_stopped or there.receiver or there.viewer is not None):
        holders = await context.read(partial(ends.holders_of, address=there.packet.target))
        if holders:
            text = f"port {label(holders[0])} has that address, and does not get it"
            there.tell("to", warning("other_network", text, "If that port is meant, name it."))
    if not there.is_stopped:
        there.tell("reply", await replies.check(there, sender, packet))
    for each in (sender.port, there.receiver):
        has_status = each and not each.router_id and each.device_owner != names.METADATA_OWNER
        if each and has_status and each.status != ACTIVE and not there.is_stopped:
            advice, there.owner = f"See `deuteron explain port {each.id}`.", each.project_id
            there.place = each
            there.tell("status", broken("port_down", f"port {label(each)} is not up", advice))
    if not there.is_stopped:
        async for finding in tunnels.check(there, sender.port):
            there.tell("tunnel", finding)


def _describe(end: End) -> str:
    return f"port {label(end.port)} at {end.address}" if end.port else f"{end.address}, outside,"


def _arrival(journey: Hops, wanted: End) -> Finding:
    port, packet = journey.receiver, journey.packet
    text = (
        f"port {label(port)} gets it from {packet.source}"
        if port
        else f"it leaves on the physical network, from {packet.source}"
    )
    if wanted.port is None or (port and port.id == wanted.port.id):
        return ok(text)
    if port and port.router_id and port.router_id == wanted.port.router_id:
        return ok("the router answers")
    advice = "Put both networks on one router, or use the target's floating IP."
    return broken("no_route", f"{text}; it never reaches {label(wanted.port)}", advice)
