"""Answers the agents on the bus. oslo.messaging calls each public method on a thread of its own.

Newer agents may add arguments, so each method ignores those that it does not know.
"""

import asyncio
import itertools
import logging
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import partial
from time import monotonic
from typing import Any, TypeVar

import msgspec
import oslo_messaging

from deuteron.core import loops
from deuteron.core.config.integrations import Bus
from deuteron.core.errors import ApiError
from deuteron.core.json import Json
from deuteron.core.resources import records
from deuteron.core.resources.context import SYSTEM, Context
from deuteron.core.runner import TransactionRunner
from deuteron.features.agents.bus_agents import BusAgents
from deuteron.features.bgp_speakers import news
from deuteron.features.bgp_speakers.options import BGP_PLUGIN
from deuteron.features.bgp_speakers.scheduling import DRAGENTS
from deuteron.features.bgp_speakers.tables import PEER, PeerId, SpeakerId
from deuteron.features.sriov import devices
from deuteron.features.sriov.devices import Device
from deuteron.integrations.bus.threads import in_daemon_thread
from deuteron.integrations.placement.wanted import Capacity

log = logging.getLogger(__name__)

T = TypeVar("T")

_LONGEST_HOST = 255
_LONGEST_PAUSE = 10.0


async def serve(runner: TransactionRunner, bus: Bus) -> None:
    transport, bridge = oslo_messaging.get_rpc_transport(bus.conf), _Runner(runner)
    reports = _Reports(bridge, runner.settings.registry.all(BusAgents))
    topics: dict[str, list[object]] = {
        "q-plugin": [_Devices(bridge), reports],
        "q-reports-plugin": [reports],
        "q-server-resource-versions": [_Versions()],
    }
    if BGP_PLUGIN in runner.settings.plugins:
        topics["q-bgp-plugin"] = [_Speakers(bridge)]
    for topic, endpoints in topics.items():
        target = oslo_messaging.Target(topic=topic, server=bus.host)
        await _start(partial(oslo_messaging.get_rpc_server, transport, target, endpoints))
    log.info("Answering agents on the bus")
    await asyncio.Event().wait()


async def _start(new_server: Callable[[], Any]) -> None:
    """oslo.messaging waits for a broker that is away, but gives up on one that refuses us."""
    for failures in itertools.count(1):
        try:
            await in_daemon_thread(new_server().start)
            return
        except Exception as error:
            if failures == 1:
                log.warning("Cannot answer agents on the bus, trying again: %s", error)
            await asyncio.sleep(loops.backoff(failures, 0.1, _LONGEST_PAUSE))


class _Runner:
    """Takes a transaction from one of oslo.messaging's threads to the worker's loop."""

    def __init__(self, runner: TransactionRunner) -> None:
        self._runner = runner
        self._loop = asyncio.get_running_loop()

    def read(self, work: Callable[[Context], T]) -> T:
        return self._wait(self._runner.read(SYSTEM, work))  # type: ignore[no-any-return]

    def write(self, work: Callable[[Context], T]) -> T:
        return self._wait(self._runner.write(SYSTEM, work)).result  # type: ignore[no-any-return]

    def _wait(self, coroutine: Any) -> Any:
        future = asyncio.run_coroutine_threadsafe(coroutine, self._loop)
        # Once the worker's loop has ended, no answer will come.
        while self._loop.is_running():
            try:
                return future.result(1)
            except TimeoutError:
                if future.done():
                    raise
        raise RuntimeError("The server is stopping")


def _device(given: Any) -> Device:
    if isinstance(given, str):
        return Device(given)
    return Device(*msgspec.convert(given, tuple[str, str | None]))


_bad_input = oslo_messaging.expected_exceptions(msgspec.ValidationError, ApiError)


class _Devices:
    target = oslo_messaging.Target(version="1.9")

    def __init__(self, runner: _Runner) -> None:
        self._runner = runner

    @_bad_input  # type: ignore[untyped-decorator]
    def get_device_details(self, _: Json, device: Any, host: str | None = None, **_o: Any) -> Json:
        return self._runner.read(partial(devices.details, device=_device(device), host=host))

    def get_devices_details_list(
        self, context: Json, devices: Sequence[Any] = (), host: str | None = None, **_: Any
    ) -> list[Json]:
        return [self.get_device_details(context, device, host) for device in devices]

    @_bad_input  # type: ignore[untyped-decorator]
    def update_device_up(self, _: Json, device: Any, host: str | None = None, **_o: Any) -> None:
        self._runner.write(partial(devices.report, device=_device(device), host=host, is_up=True))

    @_bad_input  # type: ignore[untyped-decorator]
    def update_device_down(self, _: Json, device: Any, host: str | None = None, **_o: Any) -> Json:
        report = partial(devices.report, device=_device(device), host=host, is_up=False)
        return {"device": _device(device).name, "exists": self._runner.write(report)}

    def update_device_list(self, context: Json, host: str | None = None, **lists: Any) -> Json:
        answer: Json = {}
        for name, tell in (
            ("devices_up", self.update_device_up),
            ("devices_down", self.update_device_down),
        ):
            answer[name], answer[f"failed_{name}"] = [], []
            for device in lists.get(name) or ():
                try:
                    answer[name].append(tell(context, device, host) or device)
                except oslo_messaging.ExpectedException:
                    answer[f"failed_{name}"].append(device)
        return answer


class _Speakers:
    target = oslo_messaging.Target(version="1.0")

    def __init__(self, runner: _Runner) -> None:
        self._runner = runner

    def get_bgp_speakers(self, _context: Json, host: Any = None, **_: Any) -> list[Json]:
        def work(ctx: Context) -> list[Json]:
            agent = DRAGENTS.on_host(ctx, str(host))
            speaker_id = agent.speaker_id if agent and agent.admin_state_up else None
            return [news.whole_speaker(ctx, speaker_id)] if speaker_id else []

        return self._runner.read(work)

    @_bad_input  # type: ignore[untyped-decorator]
    def get_bgp_speaker_info(self, _context: Json, bgp_speaker_id: Any, **_: Any) -> Json:
        return self._runner.read(
            partial(news.whole_speaker, speaker_id=SpeakerId(str(bgp_speaker_id)))
        )

    @_bad_input  # type: ignore[untyped-decorator]
    def get_bgp_peer_info(self, _context: Json, bgp_peer_id: Any, **_: Any) -> Json:
        return news.whole_peer(
            self._runner.read(lambda ctx: records.get(ctx, PEER, PeerId(str(bgp_peer_id))))
        )


class _State(msgspec.Struct):
    agent_type: str
    host: str
    configurations: Json = {}
    start_flag: bool = False


class _Reports:
    target = oslo_messaging.Target(version="1.4")

    def __init__(self, runner: _Runner, served: Sequence[BusAgents[Any]]) -> None:
        self._runner = runner
        self._served = {agents.agent_type: agents for agents in served}
        self._started = monotonic()
        self._strangers: set[tuple[str, str]] = set()

    def has_alive_neutron_server(self, _context: Json, **_: Any) -> bool:
        return True

    def get_agents(
        self, _context: Json, agent_type: Any = "", is_active: Any = None, **_: Any
    ) -> list[Json]:
        """With this and the next, ironic-neutron-agent removes the nodes that Ironic has lost."""
        agents = self._served.get(str(agent_type))
        shown = self._runner.read(agents.shown) if agents else []
        return [agent for agent in shown if is_active in (None, agent["alive"])]

    def delete_agent(self, _context: Json, agent_type: Any = "", host: Any = "", **_: Any) -> None:
        def forget(ctx: Context) -> None:
            agents = self._served.get(str(agent_type))
            if agents and (agent := agents.on_host(ctx, str(host))):
                agents.forget(ctx, agent.id)

        self._runner.write(forget)

    @_bad_input  # type: ignore[untyped-decorator]
    def report_state(self, _context: Json, agent_state: Any, time: str, **_: Any) -> str | None:
        state = msgspec.convert(agent_state, dict[str, _State]).get("agent_state")
        if state is None or not 0 < len(state.host) <= _LONGEST_HOST or "\0" in state.host:
            raise msgspec.ValidationError("A report needs an agent_state with a host name")
        if (agents := self._served.get(state.agent_type)) is None:
            if (stranger := (state.agent_type, state.host)) not in self._strangers:
                log.warning("The %s on %s is not served, and can be stopped", *stranger)
            self._strangers.add(stranger)
            return None
        msgspec.convert(state.configurations, Capacity)
        # It has waited in the queue, and its agent may since have died.
        age = datetime.now(UTC) - msgspec.convert(time, datetime).replace(tzinfo=UTC)
        if age.total_seconds() > monotonic() - self._started:
            return None
        return self._runner.write(
            lambda ctx: agents.report(
                ctx, state.host, state.configurations, has_started=state.start_flag
            )
        )


class _Versions:
    target = oslo_messaging.Target(version="1.0")

    def report_agent_resource_versions(self, _context: Json, **_: Any) -> None:
        """Neutron's servers tell each other. We push no objects, so no version matters to us."""
