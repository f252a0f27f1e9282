"""Keeps the latest flows that OVN's ACLs have logged, for each port of this host.

A logging ACL sends its packets to ovn-controller, as fast as its meter lets it. Open vSwitch gives
a copy to whoever else asks.
"""

import asyncio
import math
import time
from collections import OrderedDict

from deuteron.agent.local_host import LocalHost
from deuteron.agent.monitor import ofctl
from deuteron.agent.monitor.datapaths import Datapaths
from deuteron.agent_protocol.monitor import Flow, SeenFlow

MOST_OF_A_PORT = 100
_SECONDS_BETWEEN_LOOKUPS = 2.0
# The start of the data that OVN's `log` action attaches. A byte with the direction in its highest
# two bits, and the verdict in the others, follows.
_LOG_ACTION = "userdata=00.00.00.07.00.00.00.00."
_FROM_THE_PORT, _ALLOWED = 1, 0


class Flows:
    def __init__(self, host: LocalHost, datapaths: Datapaths) -> None:
        self._host, self._datapaths = host, datapaths
        self._by_port: dict[str, OrderedDict[Flow, SeenFlow]] = {}

    def of_port(self, port_id: str) -> list[SeenFlow]:
        """The latest first."""
        return [*reversed(self._by_port.get(port_id, OrderedDict()).values())]

    def forget_departed(self) -> None:
        here = {guest.port_id for guest in self._host.bindings.guests()}
        self._by_port = {id_: flows for id_, flows in self._by_port.items() if id_ in here}

    async def listen(self) -> None:
        """Until the switch hangs up."""
        process = await asyncio.create_subprocess_exec(
            *("setpriv", "--pdeathsig=KILL", *ofctl.COMMAND, "--unixctl=none"),
            *("--packet-in-format=nxt_packet_in2", "monitor", self._host.switch.bridge_name, "128"),
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
        )
        assert process.stdout
        header = userdata = ""
        try:
            async for raw in process.stdout:
                line = raw.decode(errors="replace").strip()
                if userdata.startswith(_LOG_ACTION):
                    await self._note(ofctl.fields(header), userdata, line)
                header, userdata = userdata, line
        finally:
            if process.returncode is None:
                process.kill()
            await process.wait()

    async def _port(self, network_key: int, port_key: int) -> str | None:
        """A network that is gone has no ports, so only a miss calls for a newer answer."""
        for max_age in (math.inf, _SECONDS_BETWEEN_LOOKUPS):
            network = await self._datapaths.find(network_key, max_age)
            if port_id := network and self._host.bindings.port_with_key(network.uuid, port_key):
                return port_id
        return None

    async def _note(self, metadata: dict[str, str], userdata: str, packet: str) -> None:
        direction, verdict = divmod(int(userdata[len(_LOG_ACTION) :][:2], 16), 64)
        is_egress, fields = direction == _FROM_THE_PORT, ofctl.fields(packet)
        source = fields.get("nw_src") or fields.get("ipv6_src")
        target = fields.get("nw_dst") or fields.get("ipv6_dst")
        if "rpl" in metadata.get("ct_state", "") or not (source and target):
            return
        keys = (
            int(metadata.get(n, "0"), 16) for n in ("metadata", "reg14" if is_egress else "reg15")
        )
        if not (port_id := await self._port(*keys)):
            return
        flow = Flow(
            verdict == _ALLOWED,
            "egress" if is_egress else "ingress",
            fields.get("nw_proto") or packet.partition(",")[0].removesuffix("6"),
            source,
            target,
            int(fields["tp_dst"]) if "tp_dst" in fields else None,
        )
        flows, now = self._by_port.setdefault(port_id, OrderedDict()), time.time()
        seen = flows.pop(flow, None) or SeenFlow(flow, 0, now, now)
        flows[flow] = SeenFlow(flow, seen.packets + 1, seen.first_at, now)
        if len(flows) > MOST_OF_A_PORT:
            flows.popitem(last=False)
