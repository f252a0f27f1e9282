"""The agent's privileged half. It follows SB and the switch, and reads no guest's bytes."""

import asyncio
import contextlib
import hmac
import logging
import time
from functools import partial

from deuteron.agent import links, metrics, unix_socket
from deuteron.agent.bindings import PORT_BINDING, Bindings
from deuteron.agent.directory import Directory
from deuteron.agent.haproxy import Haproxies
from deuteron.agent.heartbeat import Heartbeat
from deuteron.agent.networks import Frontend, Networks
from deuteron.agent.proxy.messages import Identity
from deuteron.agent.proxy_process import ProxyProcess
from deuteron.agent.switch import Switch
from deuteron.core import loops
from deuteron.core.config.agent import AgentSettings
from deuteron.core.ovsdb.client import Endpoint
from deuteron.core.ovsdb.session import Disconnected
from deuteron.core.systemd import notify_ready

log = logging.getLogger(__name__)

# Nothing announces that a namespace has been removed, or changed within.
_GLANCE_INTERVAL = 2.0
_AUDIT_INTERVAL = 300.0


class MetadataAgent:
    def __init__(self, settings: AgentSettings, southbound: Endpoint) -> None:
        self._secret = settings.serving.metadata_proxy_shared_secret.encode()
        self._bindings = Bindings(southbound)
        self._south = self._bindings.client
        self._switch = Switch(settings.switch)
        self._known = Directory(host_has_ipv6=links.host_has_ipv6())
        self._is_outdated = True
        self._was_connected = False
        self._proxy = ProxyProcess(settings, self._identify)
        frontend: Frontend = self._proxy
        if settings.serving.metadata_frontend == "haproxy":
            frontend = Haproxies(settings, self._proxy)
        # haproxy's socket already answers probes.
        self._probed = settings.serving if frontend is self._proxy else None
        self._networks = Networks(self._switch, frontend, settings.serving.metadata_backlog)
        self._heartbeat = Heartbeat(settings.liveness, self._bindings, self._switch)
        self._must_follow, self._must_wire = asyncio.Event(), asyncio.Event()
        self._must_audit = asyncio.Event()
        # Until then a namespace without known guests proves nothing.
        self._has_synced = asyncio.Event()
        for client in (self._south, self._switch.client):
            client.on_load += [self._note_change, self._must_audit.set]
            client.on_change.append(lambda _changes: self._note_change())
        metrics.SOUTHBOUND.set_function(self._south.connected.is_set)
        metrics.BINDINGS.set_function(partial(len, self._south.replica.tables[PORT_BINDING]))
        metrics.publish(settings.monitor)

    async def run(self) -> None:
        await self._proxy.start()
        # A host must finish booting while OVN is away.
        notify_ready()
        async with asyncio.TaskGroup() as group:
            group.create_task(self._proxy.supervise())
            if self._probed:
                group.create_task(unix_socket.answer_probes(self._probed))
            group.create_task(self._south.run())
            group.create_task(self._switch.client.run())
            group.create_task(loops.forever("Following SB", self._follow))
            await self._has_synced.wait()
            self._must_audit.clear()
            group.create_task(loops.forever("Wiring networks", self._provision))
            group.create_task(loops.forever("Auditing networks", self._audit))
            group.create_task(self._heartbeat.run())

    def _note_change(self) -> None:
        self._is_outdated = True
        for event in (self._must_follow, self._must_wire, self._heartbeat.changed):
            event.set()

    def _directory(self) -> Directory:
        is_connected, bindings = self._south.connected.is_set(), self._bindings
        if self._is_outdated or is_connected != self._was_connected:
            self._is_outdated, self._was_connected = False, is_connected
            now = time.monotonic()
            self._known.learn(bindings.chassis, bindings.guests(), bindings.metadata_ports(), now)
            self._known.admit(self._switch.plugged, is_current=is_connected)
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

    async def _follow(self) -> None:
        await self._must_follow.wait()
        await self._switch.client.connected.wait()
        await self._south.connected.wait()
        if not (name := self._switch.chassis_name):
            log.warning("Open vSwitch has no external_ids:system-id; waiting for it")
            self._must_follow.clear()
            return
        with contextlib.suppress(Disconnected):
            if await self._bindings.follow(name, self._directory().networks()):
                self._must_follow.clear()
                if self._bindings.chassis:
                    self._has_synced.set()

    async def _provision(self) -> None:
        self._must_wire.clear()
        self._networks.want(self._directory().wirings())
        if not await loops.wait(self._must_wire, _GLANCE_INTERVAL):
            self._note_change()

    async def _audit(self) -> None:
        await loops.wait(self._must_audit, _AUDIT_INTERVAL)
        self._must_audit.clear()
        await self._networks.audit()
