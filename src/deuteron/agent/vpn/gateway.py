"""Keeps one router's VPN gateway as the server describes it, in a task of its own."""

import asyncio
import logging
import time

import msgspec

from deuteron.agent import devices, namespaces
from deuteron.agent.local_host import LocalHost
from deuteron.agent.vpn import wiring
from deuteron.agent.vpn.charon import Charon
from deuteron.agent.vpn.tunnels import Tunnels
from deuteron.agent_protocol import sealing
from deuteron.agent_protocol.vpn import Gateway, Report, TunnelState
from deuteron.core import loops
from deuteron.core.config.vpn_agent import VpnSettings

log = logging.getLogger(__name__)

# Tunnels are watched closely for a while after a change.
_QUICK_POLL, _SLOW_POLL, _QUICK_POLLS = 0.2, 2.0, 25
_SECONDS_BETWEEN_AUDITS = 60.0


class GatewayRunner:
    def __init__(
        self, router_id: str, settings: VpnSettings, host: LocalHost, private_key: str
    ) -> None:
        self._id, self._settings, self._host = router_id, settings, host
        self._private_key = private_key
        self._charon = Charon(router_id, settings)
        self._tunnels = Tunnels(self._charon, private_key, strict=settings.strict_proposals)
        self._sealed: str | None = ""
        self._has_changed = asyncio.Event()
        self._applied: tuple[Gateway, float] | None = None
        self.report: Report | None = None

    def want(self, sealed: str | None) -> None:
        """None: it is to go."""
        if sealed != self._sealed:
            self._sealed = sealed
            self._has_changed.set()

    async def run(self) -> None:
        """Until it is gone. When it is cancelled, the tunnels stay."""
        polls, last_failure = 0, ""
        while True:
            self._has_changed.clear()
            gateway = self._unsealed()
            try:
                if self._sealed is None:
                    await self._remove()
                    return
                if gateway:
                    self._publish(await self._converge(gateway))
                last_failure = ""
            except Exception as error:
                if last_failure != (failure := str(error) or repr(error)):
                    log.warning(
                        "Cannot run the VPN of router %s, trying again: %s", self._id, failure
                    )
                self._applied, last_failure, polls = None, failure, _QUICK_POLLS
                if gateway:
                    self._publish({each.id: TunnelState.FAILED for each in gateway.connections})
            pause = _QUICK_POLL if polls < _QUICK_POLLS else _SLOW_POLL
            polls = 0 if await loops.wait(self._has_changed, pause) else polls + 1

    def _unsealed(self) -> Gateway | None:
        """What runs stays as it is until the server has used our key."""
        try:
            plain = sealing.unseal(self._sealed or "", self._private_key)
            return msgspec.json.decode(plain, type=Gateway)
        except (sealing.Unreadable, msgspec.MsgspecError):
            return None

    def _publish(self, report: Report) -> None:
        for id_, state in report.items():
            if state != (self.report or {}).get(id_):
                log.info("VPN connection %s of router %s: %s", id_, self._id, state)
        self.report = report
        self._host.heartbeat.changed.set()

    async def _converge(self, gateway: Gateway) -> Report:
        switch = self._host.switch
        is_plugged = all(
            any(switch.has(name, interface.port_id) for name in (device.outer, device.inner))
            for device, interface in wiring.devices_of(gateway)
        )
        applied, at = self._applied or (None, 0.0)
        is_due = applied != gateway or time.monotonic() - at > _SECONDS_BETWEEN_AUDITS
        has_charon = not gateway.connections or await asyncio.to_thread(self._charon.answers)
        if is_due or self._tunnels.resolver.has_news or not (is_plugged and has_charon):
            await self._wire(gateway)
            if gateway.connections:
                await asyncio.to_thread(self._start, gateway, has_charon)
            else:
                await asyncio.to_thread(self._charon.stop)
            self._applied = gateway, time.monotonic()
        return await asyncio.to_thread(self._tunnels.check) if gateway.connections else {}

    async def _wire(self, gateway: Gateway) -> None:
        switch = self._host.switch
        await asyncio.to_thread(namespaces.VPN.ensure, self._id)
        for device, interface in wiring.devices_of(gateway):
            is_there = await asyncio.to_thread(wiring.has, self._id, device)
            # Neutron's agent has moved an internal port of the switch into the namespace.
            if not (is_there and switch.has(device.inner, interface.port_id)):
                if not (is_there and devices.index_of(device.outer)):
                    for name in device:
                        await switch.unplug(name)
                    await asyncio.to_thread(wiring.connect, self._id, device, interface)
                await switch.plug(device.outer, interface.port_id)
        await asyncio.to_thread(wiring.configure, gateway, userspace_switch=switch.is_userspace)

    def _start(self, gateway: Gateway, has_charon: bool) -> None:
        in_userspace = wiring.prepare_esp(gateway, self._settings.esp)
        if not has_charon:
            self._charon.start(in_userspace=in_userspace)
        wiring.route_to_peers(gateway)
        self._tunnels.load(gateway, in_userspace=in_userspace)

    async def _remove(self) -> None:
        await asyncio.to_thread(self._charon.stop)
        for device in await asyncio.to_thread(wiring.devices_in, self._id):
            for name in device:
                await self._host.switch.unplug(name)
            await asyncio.to_thread(wiring.disconnect, device)
        await asyncio.to_thread(namespaces.VPN.remove, self._id)
        log.info("Stopped running the VPN of router %s", self._id)
