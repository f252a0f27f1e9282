"""Reads the switch's counters: those of guests' interfaces, and of the routers' counting rules."""

import re
from collections.abc import AsyncIterator
from typing import NamedTuple

from deuteron.agent.monitor import ofctl
from deuteron.agent.monitor.datapaths import Datapaths
from deuteron.agent.switch import Switch
from deuteron.agent_protocol.monitor import Counts, Subject

_PORT = re.compile(r"port +(\d+): rx pkts=(\d+), bytes=(\d+).*\n +tx pkts=(\d+), bytes=(\d+)")
# OVN turns `flags.loopback == 1` into this. Of the flows that name a router's port, only the
# counting rules test that flag and no other.
_MARK = "0x1/0x1"
_HIGHEST_PRIORITY = 257


class Reading(NamedTuple):
    # Of the counter, which starts at 0 again when its flow or its interface is replaced.
    name: str
    age: float
    subject: Subject
    counts: Counts


async def of_ports(switch: Switch) -> AsyncIterator[Reading]:
    before = switch.openflow_ports
    text = await ofctl.run("dump-ports", switch.bridge_name)
    # A number may have passed to another port meanwhile.
    steady = {number: id_ for id_, number in before.items() & switch.openflow_ports.items()}
    for number, sent, sent_bytes, got, got_bytes in _PORT.findall(text):
        if port_id := steady.get(int(number)):
            counts = Counts(int(got_bytes), int(got), int(sent_bytes), int(sent))
            # A device keeps its counters while the switch restarts, so its age says nothing.
            yield Reading(port_id, 0.0, Subject(port_id), counts)


async def of_routers(switch: Switch, datapaths: Datapaths) -> AsyncIterator[Reading]:
    text = await ofctl.run("dump-flows", switch.bridge_name, f"reg10={_MARK}")
    for line in text.splitlines():
        match, _, actions = line.partition(" actions=")
        flow = ofctl.fields(match)
        is_ingress, is_egress = "reg14" in flow, "reg15" in flow
        if flow.get("reg10") != _MARK or is_ingress == is_egress or "ct(" in actions:
            continue
        if not re.search(r",(ip|ipv6),", match) or int(flow["priority"]) > _HIGHEST_PRIORITY:
            continue
        age = float(flow["duration"].removesuffix("s"))
        if router := await datapaths.find(int(flow["metadata"], 16), age):
            family, anywhere = ("ipv6", "::/0") if ",ipv6," in match else ("nw", "0.0.0.0/0")
            source, target = (flow.get(f"{family}_{end}", anywhere) for end in ("src", "dst"))
            pair = int(flow["n_bytes"]), int(flow["n_packets"])
            yield Reading(
                f"{router.resource_id} {match.rpartition(' ')[2]}",
                age,
                Subject(
                    router.resource_id, *((target, source) if is_ingress else (source, target))
                ),
                Counts(*pair, 0, 0) if is_ingress else Counts(0, 0, *pair),
            )
