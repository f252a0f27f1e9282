"""Follows which routers' VNIs are active on this host."""

import asyncio
import contextlib
import re
from ipaddress import IPv4Address

from deuteron.agent.evpn import commands, devices, frr, neighbours
from deuteron.agent.local_host import LocalHost
from deuteron.agent_protocol.evpn import VLAN_KEY, VLAN_PREFIX, VNI_KEY
from deuteron.core import loops
from deuteron.core.config.evpn_agent import EvpnSettings
from deuteron.core.errors import Unavailable
from deuteron.core.ovn.southbound import REDIRECT_PREFIX
from deuteron.core.ovsdb.session import Disconnected

# FRR forgets its configuration when it restarts, and tells nobody.
_CHECK_INTERVAL = 5.0
# ovn-controller makes a VRF a moment after it has claimed the port.
_VRF_INTERVAL = 0.25
_PORT = re.compile(r"([1-9][0-9]{0,7}) ([1-9][0-9]{0,3}) ((?:[0-9a-f]{2}:){5}[0-9a-f]{2})")

# By VNI, its VLAN and its router's MAC.
Claimed = dict[int, tuple[int, str]]


class EvpnAgent:
    def __init__(self, settings: EvpnSettings, host: LocalHost) -> None:
        self._settings, self._host = settings, host
        self._vtysh = settings.vtysh, f"--vty_socket={settings.frr_vty_socket}"
        self._claimed: Claimed | None = None
        self._has_changed = asyncio.Event()
        host.on_change.append(self._has_changed.set)

    async def run(self) -> None:
        await self._host.has_synced.wait()
        await loops.forever("Following EVPN routers", self._step)

    async def _step(self) -> None:
        pause = _VRF_INTERVAL
        # Without its chassis, SB shows no ports, although none has moved.
        if self._host.is_current and self._host.bindings.chassis:
            self._claimed = self._claimed_now()
            pause = _CHECK_INTERVAL if await self._converge(self._claimed) else _VRF_INTERVAL
        # Most changes are about guests' ports, and are not worth running any program.
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(pause):
                self._has_changed.set()
                while await self._has_changed.wait() and self._claimed in (
                    None,
                    self._claimed_now(),
                ):
                    self._has_changed.clear()
                await asyncio.sleep(0.01)

    async def _converge(self, claimed: Claimed) -> bool:
        """Whether each has its VRF."""
        present = await devices.links()
        vrfs = devices.vrfs(present)
        wanted = [devices.Vni(n, *claimed[n], vrfs[n]) for n in sorted(claimed) if n in vrfs]
        local_ip = self._local_ip() if wanted else ""
        await devices.converge(present, local_ip, wanted)
        running = await commands.run(*self._vtysh, "-c", "show running-config")
        if lines := [*frr.changes(running, self._settings, local_ip, wanted, vrfs.values())]:
            await commands.run(*self._vtysh, "-c", "\n".join(["configure terminal", *lines]))
        if wanted:
            await self._publish_neighbours()
        return len(wanted) == len(claimed)

    async def _publish_neighbours(self) -> None:
        learnt = await neighbours.learnt()
        for row in self._host.bindings.gateways_here():
            if macs := learnt.get(VLAN_PREFIX + row["external_ids"].get(VLAN_KEY, "")):
                port = row["logical_port"].removeprefix(REDIRECT_PREFIX)
                with contextlib.suppress(Disconnected):
                    await neighbours.publish(self._host.south, port, row["datapath"], macs)

    def _claimed_now(self) -> Claimed:
        found = {}
        for row in self._host.bindings.gateways_here():
            ids = row["external_ids"]
            words = ids.get(VNI_KEY, ""), ids.get(VLAN_KEY, ""), *row["mac"]
            # They go into commands.
            if port := _PORT.match(" ".join(words)):
                found[int(port[1])] = int(port[2]), port[3]
        return found

    def _local_ip(self) -> str:
        if not self._host.switch.setting("ovn-evpn-vxlan-ports"):
            raise Unavailable("NotSet", "Open vSwitch has no external_ids:ovn-evpn-vxlan-ports")
        try:
            return str(IPv4Address(self._host.switch.setting("ovn-evpn-local-ip")))
        except ValueError:
            reason = "Open vSwitch's external_ids:ovn-evpn-local-ip is not one IPv4 address"
            raise Unavailable("NotSet", reason) from None
