"""Answers the servers' requests, and notes which of the host's tunnels are down."""

import asyncio
import contextlib
import json
import struct
import time
import zlib
from typing import assert_never

import msgspec

from deuteron.agent import heartbeat, host_lock
from deuteron.agent.local_host import LocalHost
from deuteron.agent.monitor.ofctl import OfctlError
from deuteron.agent.monitor.probes import Probes
from deuteron.agent.monitor.traffic import Traffic
from deuteron.agent.monitor.tunnels import Tunnels
from deuteron.agent_protocol import monitor, sealing
from deuteron.core import loops
from deuteron.core.config.agent import AgentSettings
from deuteron.core.ovsdb.replica import Row
from deuteron.core.ovsdb.session import Disconnected

_SECONDS_BETWEEN_TUNNEL_CHECKS = 5.0
_MOST_DOWN_TUNNELS = 50
# A server removes its request, unless it has died.
_SECONDS_A_REQUEST_STAYS = 60.0


class HostMonitor:
    def __init__(self, settings: AgentSettings, host: LocalHost) -> None:
        self._settings, self._host = settings, host
        self._tunnels, self._probes = Tunnels(host.switch.client), Probes(host.switch)
        self._down_tunnels: str | None = None
        # By the request's id: when it came, and the task that makes its reply.
        self._replies: dict[str, tuple[float, asyncio.Task[str | None]]] = {}

    async def run(self) -> None:
        with await host_lock.acquire("monitor"):
            # An agent that held the lock may have written its files until now.
            self._traffic = Traffic(self._settings, self._host)
            await self._host.has_synced.wait()
            self._host.heartbeat.sources.append(self._notes)
            self._host.heartbeat.changed.set()
            async with asyncio.TaskGroup() as group:
                group.create_task(self._traffic.run())
                group.create_task(loops.forever("Checking tunnels", self._check_tunnels))

    async def _check_tunnels(self) -> None:
        await self._host.switch.client.connected.wait()
        with contextlib.suppress(Disconnected):
            down = sorted(
                (chassis, tunnel.reason)
                for chassis, tunnel in (await self._tunnels.by_chassis()).items()
                if tunnel.state is monitor.TunnelState.DOWN
            )
            self._down_tunnels = json.dumps(dict(down[:_MOST_DOWN_TUNNELS])) if down else None
            self._host.heartbeat.changed.set()
        await asyncio.sleep(_SECONDS_BETWEEN_TUNNEL_CHECKS)

    def _notes(self, private: Row) -> dict[str, str | None]:
        present, now = private["external_ids"], time.monotonic()
        notes = {monitor.PING_KEY: heartbeat.PING, monitor.DOWN_TUNNELS_KEY: self._down_tunnels}
        notes |= dict.fromkeys(key for key in present if key.startswith(monitor.REPLY_PREFIX))
        self._replies = {
            id_: self._replies.get(id_) or (now, self._start_reply(text))
            for key, text in present.items()
            if (id_ := key.removeprefix(monitor.REQUEST_PREFIX)) != key
        }
        for id_, (since, reply) in self._replies.items():
            if now - since > _SECONDS_A_REQUEST_STAYS:
                notes[monitor.REQUEST_PREFIX + id_] = None
            elif reply.done():
                notes[monitor.REPLY_PREFIX + id_] = reply.result()
        return notes

    def _start_reply(self, text: str) -> asyncio.Task[str | None]:
        task = asyncio.create_task(self._reply(text))
        task.add_done_callback(lambda _task: self._host.heartbeat.changed.set())
        return task

    async def _reply(self, text: str) -> str | None:
        """None for what it cannot read, such as a later release's request."""
        with contextlib.suppress(msgspec.DecodeError, ValueError, struct.error):
            request = msgspec.json.decode(text, type=monitor.Request)
            try:
                reply = {"result": await self._answer(request.question)}
            except (OSError, LookupError, OfctlError, Disconnected) as error:
                reply = {"error": str(error)}
            packed = zlib.compress(msgspec.json.encode(reply))
            return sealing.seal(packed, sealing.new_private_key(), request.public_key)
        return None

    async def _answer(self, question: monitor.Question) -> object:
        match question:
            case monitor.CheckTunnel(chassis):
                lacking = monitor.Tunnel(monitor.TunnelState.DOWN, "OVN has not made one")
                return (await self._tunnels.by_chassis()).get(chassis, lacking)
            case monitor.WatchProbe(marker):
                self._probes.watch(marker)
            case monitor.SendProbe(port_id, frame):
                await self._probes.send(port_id, frame)
            case monitor.ReportProbe(marker):
                return self._probes.report(marker)
            case monitor.CollectTraffic(acknowledged):
                return await self._traffic.collect(acknowledged)
            case monitor.ListFlows(port_id):
                return self._traffic.flows.of_port(port_id)
            case _:
                assert_never(question)
        return None
