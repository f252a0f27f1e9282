"""Whether the reply to a packet that has arrived finds its way back."""

from itertools import takewhile

from msgspec.structs import replace

from deuteron.core.findings import Finding, State, broken, ok
from deuteron.diagnostics.trace.ends import End
from deuteron.diagnostics.trace.hops import FIREWALL, KNOWN, NEW, Hops
from deuteron.diagnostics.trace.packets import OUTSIDE_MAC, Entry, Packet
from deuteron.features.ids import PortId
from deuteron.features.ports.tables import Port


async def check(there: Hops, sender: End, sent: Packet) -> Finding:
    """ovn-trace keeps no connections, so it is told each end's state, and undoes no NAT."""
    receiver, legs = there.receiver, list[Finding]()
    is_known = bool(receiver and not _keeps_no_state(there, receiver))
    if receiver and not receiver.router_id:
        back = there.of(there.packet.reply())
        ends_back = End(receiver, back.packet.source), End(sender.port, back.packet.target)
        await back.send(*ends_back, KNOWN if is_known else NEW)
        legs += _up_to_the_far_end(back, sender, is_translated=there.packet.source != sent.source)
    if sender.port and (
        _keeps_no_state(there, sender.port) or there.first_stop in there.firewalled
    ):
        last = there.of(sent.reply())
        entry, is_direct = await _last_hop(there, sender.port)
        at_sender = NEW if _keeps_no_state(there, sender.port) else KNOWN
        await last.travel(entry, [*KNOWN[: is_direct and is_known], *at_sender])
        legs += last.steps
    if fault := next((step for step in legs if step.state is State.BROKEN), None):
        return replace(fault, cause=f"reply_{fault.cause}")
    return ok("it is let back" if receiver else "it is let back, if the outside sends one")


def _keeps_no_state(there: Hops, port: Port) -> bool:
    is_only_firewalled = port.id in there.firewalled and not port.port_security_enabled
    return port.id in there.stateless or is_only_firewalled


def _up_to_the_far_end(back: Hops, sender: End, *, is_translated: bool) -> list[Finding]:
    """Whether the sender lets it in is asked apart. A router that has translated knows the way."""
    steps: list[Finding] = [step for step in back.steps if step.name != "ingress"]
    if is_translated:
        near = takewhile(lambda step: step.name != "router", steps)
        return [step for step in near if step.name in ("route", "egress", FIREWALL)]
    is_astray = (back.receiver and back.receiver.id) != (sender.port and sender.port.id)
    if is_astray and not back.is_stopped:
        advice = "Give the routers a route back to the sender's subnet."
        steps.append(broken("no_route", f"it does not get back to {sender.address}", advice))
    return steps


async def _last_hop(there: Hops, sender: Port) -> tuple[Entry, bool]:
    """How the reply enters the sender's network, and whether the receiver itself is there."""
    stop = PortId(there.first_stop or "")
    ports = await there.context.read(lambda ctx: ctx.tx.select(Port.id, [stop]))
    mac = ports[0].mac_address if ports else OUTSIDE_MAC
    is_direct = bool(ports and not ports[0].router_id)
    return Entry(sender.network_id, stop, mac, sender.mac_address), is_direct
