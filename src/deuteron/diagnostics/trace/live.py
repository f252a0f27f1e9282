"""Has the source's host send one real packet, and asks the hosts on its way where it appeared."""

import asyncio
import os
import random
from collections.abc import Sequence

from deuteron.agent_protocol import monitor
from deuteron.agent_protocol.monitor import Sighting
from deuteron.core.diagnostics.context import DiagnosticContext
from deuteron.core.errors import CannotStart
from deuteron.core.findings import Finding, broken, ok, warning
from deuteron.core.hosts import Host
from deuteron.diagnostics.trace.packets import CLIENT_PORT, Entry, Packet
from deuteron.features.agents import monitors
from deuteron.features.ports.tables import Port

# Time for a first packet's way through the switches, with ARP.
_SECONDS_TO_ARRIVE = 1.0
# With it the frame needs no padding, which would follow the marker.
_GREETING = b"deuteron trace --live "


async def probe(
    context: DiagnosticContext,
    entry: Entry,
    packet: Packet,
    host_names: Sequence[str],
    receivers: Sequence[Port | None],
) -> Finding:
    """The first host is the sender's. It may arrive at any receiver; None is the outside."""
    known, marker = context.hosts.view().by_name, os.urandom(monitor.MARKER_LENGTH)
    hosts, watching, silent = [known[name] for name in dict.fromkeys(host_names)], [], []
    for host in hosts:
        try:
            await monitors.ask(context.hosts, host, monitor.WatchProbe(marker), object)
            watching.append(host)
        except monitors.NoAnswer as error:
            silent.append(error.message)
    try:
        sending = monitor.SendProbe(entry.port, _frame(entry, packet, _GREETING + marker))
        await monitors.ask(context.hosts, hosts[0], sending, object)
        await asyncio.sleep(_SECONDS_TO_ARRIVE)
        report = monitor.ReportProbe(marker)
        seen = [
            (host, sighting)
            for host in watching
            for sighting in await monitors.ask(context.hosts, host, report, list[Sighting])
        ]
    except monitors.NoAnswer as error:
        raise CannotStart(f"The probe has failed: {error.message}") from None
    return _verdict(hosts, seen, receivers, silent)


def _verdict(
    hosts: Sequence[Host],
    seen: Sequence[tuple[Host, Sighting]],
    receivers: Sequence[Port | None],
    silent: Sequence[str],
) -> Finding:
    port_ids = {port.id for port in receivers if port}
    for host, each in seen:
        if each.is_leaving and each.port_id in port_ids:
            return ok(f"it arrived at port {each.port_id}, on {each.device} of {host.name}")
    where = f"it was last seen entering the switch of {hosts[0].name}"
    if seen:
        host, last = seen[-1]
        where = f"it was last seen {'leaving' if last.is_leaving else 'entering'} {host.name} on "
        where += last.device
    if not all(port and port.vif_type == "ovs" and not port.is_subport for port in receivers):
        advice = "Capture packets at the far end to see whether it arrives."
        return warning("probe_unwatched", f"{where}; its target cannot be watched", advice)
    if silent:
        return warning("probe_unwatched", f"{where}; {silent[0]}", "Start that agent.")
    return broken("probe_lost", f"it did not arrive: {where}", "Check the network from there on.")


def _frame(entry: Entry, packet: Packet, payload: bytes) -> bytes:
    """dpkt fills in the checksums."""
    # It is slow to import, and most servers never need it.
    import dpkt

    is_ipv6 = packet.source.version == 6
    # Connection tracking would take it for a part of an earlier probe's connection.
    own = random.randrange(CLIENT_PORT, 2**16)
    ports = {"sport": own, "dport": packet.target_port, "data": payload}
    if packet.protocol == "tcp":
        number, inner = dpkt.ip.IP_PROTO_TCP, dpkt.tcp.TCP(**ports)
    elif packet.protocol == "udp":
        number, inner = dpkt.ip.IP_PROTO_UDP, dpkt.udp.UDP(ulen=8 + len(payload), **ports)
    elif is_ipv6:
        echo = dpkt.icmp6.ICMP6.Echo(id=own, data=payload)
        number, inner = dpkt.ip.IP_PROTO_ICMP6, dpkt.icmp6.ICMP6(type=128, data=echo)
    else:
        echo = dpkt.icmp.ICMP.Echo(id=own, data=payload)
        number, inner = dpkt.ip.IP_PROTO_ICMP, dpkt.icmp.ICMP(type=8, data=echo)
    fields = {"src": packet.source.packed, "dst": packet.target.packed, "data": inner}
    if is_ipv6:
        ip = dpkt.ip6.IP6(nxt=number, p=number, hlim=64, plen=len(inner), **fields)
    else:
        ip = dpkt.ip.IP(p=number, **fields)
    source, target = (bytes.fromhex(mac.replace(":", "")) for mac in entry[2:])
    type_ = dpkt.ethernet.ETH_TYPE_IP6 if is_ipv6 else dpkt.ethernet.ETH_TYPE_IP
    return bytes(dpkt.ethernet.Ethernet(src=source, dst=target, type=type_, data=ip))
