"""Follows which routers' VPN gateways SB places on this host, and reports on them."""

import asyncio
import json
import time
import uuid
from functools import partial
from pathlib import Path

from deuteron.agent import host_lock, namespaces
from deuteron.agent.heartbeat import Identity
from deuteron.agent.local_host import LocalHost
from deuteron.agent.vpn.gateway import GatewayRunner
from deuteron.agent_protocol import sealing, vpn
from deuteron.core import loops, names
from deuteron.core.config.vpn_agent import VpnSettings
from deuteron.core.errors import CannotStart
from deuteron.core.ovsdb.replica import Row

_VPN_AGENT = Identity(
    names.VPN_AGENT_KEYS, "vpn_agent", uuid.UUID("e1ce3b12-b1e0-4c81-ba27-07c0fec9c12b")
)


class VpnAgent:
    def __init__(self, settings: VpnSettings, host: LocalHost) -> None:
        self._settings, self._host = settings, host
        self._gateways: dict[str, GatewayRunner] = {}
        self._has_changed = asyncio.Event()
        self._heartbeat = ""
        try:
            self._private_key = _stored_key(Path(settings.folder))
        except OSError as error:
            raise CannotStart(f"[ipsec] config_base_dir: {error}") from None
        host.on_change.append(self._has_changed.set)

    async def run(self) -> None:
        with await host_lock.acquire("vpn"):
            await self._host.has_synced.wait()
            self._host.heartbeat.sources.append(self._notes)
            async with asyncio.TaskGroup() as group:
                group.create_task(self._beat())
                await loops.forever("Following VPN gateways", partial(self._follow, group))

    async def _follow(self, group: asyncio.TaskGroup) -> None:
        self._has_changed.clear()
        # Without its chassis, SB shows no ports, although the server has not moved any.
        if self._host.is_current and self._host.bindings.chassis:
            placed = self._placed_here()
            for router_id in (placed.keys() | namespaces.VPN.present()) - self._gateways.keys():
                runner = GatewayRunner(router_id, self._settings, self._host, self._private_key)
                self._gateways[router_id] = runner
                group.create_task(self._run_gateway(router_id, runner))
            for router_id, runner in self._gateways.items():
                runner.want(placed.get(router_id))
        await loops.wait(self._has_changed, self._settings.heartbeat_interval)

    async def _run_gateway(self, router_id: str, runner: GatewayRunner) -> None:
        await runner.run()
        del self._gateways[router_id]
        self._host.note_change()

    def _placed_here(self) -> dict[str, str]:
        """By router, its sealed description. That is empty until the server knows our key."""
        labels = (row["external_ids"] for row in self._host.bindings.requested_here())
        return {
            ids["neutron:device_id"]: ids.get(vpn.GATEWAY_KEY, "")
            for ids in labels
            if ids.get("neutron:device_owner") == names.VPN_GATEWAY_OWNER
            # Users can give their own ports that owner.
            and not ids.get("neutron:project_id")
            and names.is_uuid(ids.get("neutron:device_id", ""))
        }

    async def _beat(self) -> None:
        interval = self._settings.heartbeat_interval
        while True:
            self._heartbeat = f"{time.time():.3f} {interval:g}"
            self._host.heartbeat.changed.set()
            await asyncio.sleep(interval)

    def _notes(self, private: Row) -> dict[str, str | None]:
        stale = (key for key in private["external_ids"] if key.startswith(vpn.REPORT_PREFIX))
        notes = _VPN_AGENT.notes(private["name"]) | dict.fromkeys(stale)
        for router_id, runner in self._gateways.items():
            if runner.report is None:
                # After a restart, the last report holds until there is a new one.
                notes.pop(vpn.REPORT_PREFIX + router_id, None)
            else:
                notes[vpn.REPORT_PREFIX + router_id] = json.dumps(runner.report, sort_keys=True)
        public_key = sealing.public_key(self._private_key)
        return {**notes, vpn.PUBLIC_KEY: public_key, vpn.HEARTBEAT_KEY: self._heartbeat}


def _stored_key(folder: Path) -> str:
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / "agent.key"
    path.touch(0o600)
    if not sealing.is_key(key := path.read_text(errors="replace")):
        path.write_text(key := sealing.new_private_key())
    return key
