"""The metadata service's privileged half. It reads no guest's bytes."""

import asyncio
import hmac
import time
from functools import partial

from deuteron.agent import devices, metadata_notes, metrics, unix_socket
from deuteron.agent.directory import Directory
from deuteron.agent.haproxy import Haproxies
from deuteron.agent.local_host import LocalHost
from deuteron.agent.networks import Frontend, Networks
from deuteron.agent.proxy.messages import Identity
from deuteron.agent.proxy_process import ProxyProcess
from deuteron.core import loops
from deuteron.core.config.agent import AgentSettings

# Nothing announces that a namespace has been removed, or changed within.
_GLANCE_INTERVAL = 2.0
_AUDIT_INTERVAL = 300.0


class MetadataAgent:
    def __init__(self, settings: AgentSettings, host: LocalHost) -> None:
        self._secret = settings.serving.metadata_proxy_shared_secret.encode()
        self._host = host
        self._known = Directory(host_has_ipv6=devices.host_has_ipv6())
        self._is_outdated = True
        self._was_connected = False
        self._proxy = ProxyProcess(settings, self._identify)
        frontend: Frontend = self._proxy
        if settings.serving.metadata_frontend == "haproxy":
            frontend = Haproxies(settings, self._proxy)
        # haproxy's socket already answers probes.
        self._probed = settings.serving if frontend is self._proxy else None
        self._networks = Networks(host.switch, frontend, settings.serving.metadata_backlog)
        self._must_wire, self._must_audit = asyncio.Event(), asyncio.Event()

        host.served_networks = lambda: self._directory().networks()
        host.on_change.append(self._note_change)
        host.heartbeat.sources.append(partial(metadata_notes.wanted, settings.liveness, host))
        for client in (host.south, host.switch.client):
            client.on_load.append(self._must_audit.set)

    async def start(self) -> None:
        await self._proxy.start()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            group.create_task(self._proxy.supervise())
            if self._probed:
                group.create_task(unix_socket.answer_probes(self._probed))
            await self._host.has_synced.wait()
            self._must_audit.clear()
            group.create_task(loops.forever("Wiring networks", self._provision))
            group.create_task(loops.forever("Glancing at networks", self._glance))
            group.create_task(loops.forever("Auditing networks", self._audit))

    def _note_change(self) -> None:
        self._is_outdated = True
        self._must_wire.set()

    def _directory(self) -> Directory:
        is_connected, bindings = self._host.south.connected.is_set(), self._host.bindings
        if self._is_outdated or is_connected != self._was_connected:
            self._is_outdated, self._was_connected = False, is_connected
            now = time.monotonic()
            self._known.learn(bindings.chassis, bindings.guests(), bindings.metadata_ports(), now)
            self._known.admit(self._host.switch.plugged, is_current=is_connected)
            metrics.GUESTS.set(sum(map(len, self._known.guests.values())))
        return self._known

    def _identify(self, network_id: str, address: str) -> Identity | str:
        """The caller, or why there is none."""
        found = self._directory().callers(network_id, address)
        if len(found) > 1:
            return f"the ports {', '.join(guest.port_id for guest in found)} all have that address"
        if not found:
            return f"No port found in network {network_id} with IP address {address} on this host"
        (guest,) = found
        ids = guest.instance_id, guest.project_id
        if not all(text and text.isascii() and text.isprintable() for text in ids):
            return f"port {guest.port_id} names no instance and project"
        signature = hmac.digest(self._secret, guest.instance_id.encode(), "sha256").hex()
        return Identity(guest.port_id, *ids, signature)

    async def _provision(self) -> None:
        self._must_wire.clear()
        self._networks.want(self._directory().wirings())
        await self._must_wire.wait()

    async def _glance(self) -> None:
        await asyncio.sleep(_GLANCE_INTERVAL)
        # Guests that are only remembered are forgotten with time.
        self._host.note_change()
        self._networks.glance()

    async def _audit(self) -> None:
        await loops.wait(self._must_audit, _AUDIT_INTERVAL)
        self._must_audit.clear()
        await self._networks.audit()
