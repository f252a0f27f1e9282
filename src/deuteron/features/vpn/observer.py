"""Follows the VPN agents' heartbeats and reports in SB.

A silent agent may only be restarting, while its tunnels go on. So its host is pinged, and the
tunnels move early only if ovn-controller does not answer either.
"""

import asyncio
import contextlib
import time
from dataclasses import dataclass, replace
from functools import partial
from typing import NoReturn

import msgspec

from deuteron.agent_protocol import sealing, vpn
from deuteron.core import loops, names
from deuteron.core.hosts import Host
from deuteron.core.ovn import liveness
from deuteron.core.ovn.southbound import CHASSIS_PRIVATE
from deuteron.core.ovsdb.replica import Change
from deuteron.core.resources.context import SYSTEM
from deuteron.core.worker_loops import WorkerParts
from deuteron.features.ids import RouterId
from deuteron.features.ports import binding
from deuteron.features.ports.options import PortOptions
from deuteron.features.vpn import scheduling, status
from deuteron.features.vpn.tables import VpnAgent

_MISSED_HEARTBEATS = 3
_DEFAULT_INTERVAL, _LONGEST_INTERVAL = 4.0, 600.0
_TICK = 0.5
# Another worker may have stored what it saw before we did, and then died.
_SECONDS_BETWEEN_ROUNDS = 30.0


@dataclass
class _Silence:
    last_heartbeat: str
    since: float
    interval: float
    # The number of the ping that was sent because of it.
    ping: int | None = None
    # No heartbeat has followed the first one that we saw, which may be an old one.
    is_first: bool = False


class VpnObserver:
    def __init__(self, worker: WorkerParts) -> None:
        self._runner, self._north, self._south = worker.runner, worker.north, worker.south
        self._has_work = asyncio.Event()
        # By chassis.
        self._silences: dict[str, _Silence] = {}
        self._stored: dict[str, VpnAgent] = {}
        self._recorded: dict[tuple[str, RouterId], str] = {}
        self._next_round = 0.0
        self._south.on_load.append(self._silences.clear)
        self._south.on_change.append(self._note)

    async def run(self) -> NoReturn:
        self._silences.clear()
        self._next_round = 0.0
        await loops.forever("Following VPN agents", self._step)

    def _note(self, changes: list[Change]) -> None:
        rows = (row for change in changes if change.table == CHASSIS_PRIVATE for row in change.rows)
        if any(names.VPN_AGENT_KEYS.id in row["external_ids"] for row in rows):
            self._has_work.set()

    async def _step(self) -> None:
        await loops.wait(self._has_work, _TICK)
        self._has_work.clear()
        if not self._south.connected.is_set():
            self._silences.clear()
            return
        if time.monotonic() > self._next_round:
            stored = await self._runner.database.read(lambda tx: tx.rows(VpnAgent))
            self._stored = {agent.id: replace(agent, description="") for agent in stored}
            self._recorded, self._next_round = {}, time.monotonic() + _SECONDS_BETWEEN_ROUNDS
        if self._shown() != self._stored:
            # We ourselves may be the ones who have heard nothing.
            await self._runner.hosts.confirmed_view()
            shown = self._shown()
            await self._runner.write(
                SYSTEM, partial(scheduling.follow_agents, shown=[*shown.values()])
            )
            self._stored, self._recorded = shown, {}
        await self._ping_the_silent()
        await self._record_reports()

    def _hosts(self) -> dict[str, Host]:
        """By the id of their VPN agent."""
        ids = (
            (host.notes.get(names.VPN_AGENT_KEYS.id, ""), host)
            for host in self._runner.hosts.view().all()
        )
        return {id_: host for id_, host in ids if names.is_uuid(id_)}

    def _shown(self) -> dict[str, VpnAgent]:
        hosts, agents = self._hosts(), dict(self._stored)
        for id_, host in hosts.items():
            key = host.notes.get(vpn.PUBLIC_KEY, "")
            agents[id_] = VpnAgent(
                id=id_,
                host=host.name,
                chassis=host.chassis,
                physnets=sorted(host.physnets),
                zones=sorted(host.zones),
                vif_details=binding.ovs_details(self._runner.settings.options(PortOptions), host),
                public_key=key if sealing.is_key(key) else None,
            )
        return {id_: self._judged(agent, hosts.get(id_)) for id_, agent in agents.items()}

    def _judged(self, agent: VpnAgent, host: Host | None) -> VpnAgent:
        down_time = self._runner.settings.reconciling.agent_down_time
        silence = self._silence(agent, host, down_time)
        seconds = time.monotonic() - silence.since
        is_alive = seconds < _MISSED_HEARTBEATS * silence.interval
        former = self._stored.get(agent.id)
        if silence.is_first and former and former.is_lost:
            return replace(agent, is_alive=False, is_lost=former.is_lost)
        has_answered = host and silence.ping is not None and host.last_ping_answered >= silence.ping
        patience = (_MISSED_HEARTBEATS + 1) * silence.interval
        return replace(
            agent,
            is_alive=is_alive,
            is_lost=seconds > (max(down_time, patience) if has_answered else patience),
        )

    def _silence(self, agent: VpnAgent, host: Host | None, down_time: int) -> _Silence:
        known, notes = self._silences.get(agent.chassis), host.notes if host else {}
        # Neutron's agent only answers pings.
        answer = f"{notes.get(names.VPN_AGENT_KEYS.last_ping_answered)} {down_time / 2}"
        heartbeat = notes.get(vpn.HEARTBEAT_KEY, answer)
        if known is None or (host and heartbeat != known.last_heartbeat):
            interval = _interval(heartbeat) if host else _DEFAULT_INTERVAL
            self._silences[agent.chassis] = _Silence(
                heartbeat, time.monotonic(), interval, is_first=known is None
            )
        return self._silences[agent.chassis]

    async def _ping_the_silent(self) -> None:
        silent = (
            self._silences.get(each.chassis)
            for each in self._stored.values()
            if not (each.is_alive or each.is_lost)
        )
        if due := [silence for silence in silent if silence and silence.ping is None]:
            number = await liveness.ping_now(self._north)
            for silence in due:
                silence.ping = number

    async def _record_reports(self) -> None:
        texts = {
            (id_, RouterId(key.removeprefix(vpn.REPORT_PREFIX))): text
            for id_, host in self._hosts().items()
            if id_ in self._stored and not self._stored[id_].is_lost
            for key, text in host.notes.items()
            if key.startswith(vpn.REPORT_PREFIX)
        }
        reports = {}
        for source, text in texts.items() - self._recorded.items():
            with contextlib.suppress(msgspec.MsgspecError):
                reports[source] = msgspec.json.decode(text, type=vpn.Report)
        if reports:
            await self._runner.write(SYSTEM, partial(status.record, reports=reports))
        self._recorded = texts


def _interval(heartbeat: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 < (seconds := float(heartbeat.rpartition(" ")[2])) <= _LONGEST_INTERVAL:
            return seconds
    return _DEFAULT_INTERVAL
