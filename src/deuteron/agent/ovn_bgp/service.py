"""Keeps the host's bridge mappings, flows and note as Open vSwitch's settings ask."""

import asyncio
import contextlib
import logging
from collections.abc import Sequence
from functools import partial
from ipaddress import ip_address

from pyroute2 import IPRoute

from deuteron.agent import devices
from deuteron.agent.local_host import LocalHost
from deuteron.agent.ovn_bgp import flows
from deuteron.agent.ovn_bgp.bridges import ROOT, Bridges
from deuteron.agent.switch import endpoint_of
from deuteron.agent_protocol.ovn_bgp import BRIDGES_KEY
from deuteron.core import loops
from deuteron.core.config.agent import LocalSwitch
from deuteron.core.ovsdb import operations as ops
from deuteron.core.ovsdb.client import Client, Rejected
from deuteron.core.ovsdb.replica import Row
from deuteron.core.ovsdb.session import Disconnected

log = logging.getLogger(__name__)

# OVSDB tells neither of a new address of the host's, nor of flows that somebody has removed.
_CHECK_INTERVAL = 3.0
_OFCTL = ("ovs-ofctl", "--timeout=10", "--bundle", "replace-flows", "--")


class OvnBgpAgent:
    def __init__(self, settings: LocalSwitch, host: LocalHost) -> None:
        self._host, self._bridges = host, Bridges()
        self._client = Client(ROOT, endpoint_of(settings), self._bridges.replica)
        self._has_changed = asyncio.Event()
        self._complaints: set[str] = set()
        self._client.on_load.append(self._has_changed.set)
        self._client.on_change.append(lambda _changes: self._has_changed.set())

    async def run(self) -> None:
        async with asyncio.TaskGroup() as group:
            group.create_task(self._client.run())
            await self._client.connected.wait()
            self._host.heartbeat.sources.append(self._notes)
            await loops.forever("Wiring the bridges for BGP", self._step)

    def _notes(self, _private: Row) -> dict[str, str | None]:
        is_known = self._client.connected.is_set()
        return {BRIDGES_KEY: ",".join(self._bridges.peers)} if is_known else {}

    async def _step(self) -> None:
        await self._client.connected.wait()
        self._has_changed.clear()
        self._host.heartbeat.changed.set()
        bridges = self._bridges
        addresses = await asyncio.to_thread(_addresses)
        wanted = {name: [flows.SWITCHING] for name in bridges.dropped()}
        wanted |= bridges.flows(partial(_own_addresses, addresses))
        complaints = set(bridges.complaints())
        # One bridge that fails must not hold up the others.
        for name, rules in wanted.items():
            if failure := await _replace_flows(name, rules):
                complaints.add(f"Cannot set the flows of {name}: {failure}")
        for complaint in sorted(complaints - self._complaints):
            log.warning("%s", complaint)
        self._complaints = complaints
        await self._map_bridges()
        await loops.wait(self._has_changed, _CHECK_INTERVAL)

    async def _map_bridges(self) -> None:
        if (edits := self._bridges.edits()) and (root := self._bridges.replica.only_row(ROOT)):
            # The operator edits the same values.
            seen = ("external_ids", "==", ["map", list(root["external_ids"].items())])
            guard = ops.require_row(ROOT, root["_uuid"], seen)
            change = ops.mutate(ROOT, root["_uuid"], *ops.map_edits("external_ids", edits))
            try:
                with contextlib.suppress(Disconnected):
                    await self._client.transact([guard, change])
            except Rejected as error:
                if not error.is_conflict:
                    raise


def _addresses() -> list[tuple[int, str]]:
    with IPRoute() as route:
        return [
            (each["index"], each.get("local") or each.get("address")) for each in route.get_addr()
        ]


def _own_addresses(addresses: Sequence[tuple[int, str]], bridge: str) -> list[str]:
    """Those of the bridge, and those on `lo`, by which a routed host is known."""
    indexes = devices.index_of("lo"), devices.index_of(bridge)
    return [ip for index, ip in addresses if index in indexes and not ip_address(ip).is_loopback]


async def _replace_flows(bridge: str, rules: Sequence[str]) -> str:
    """Changes only those that differ, all at once. Returns why it could not."""
    pipe = asyncio.subprocess.PIPE
    try:
        process = await asyncio.create_subprocess_exec(
            *_OFCTL, bridge, "-", stdin=pipe, stderr=pipe
        )
    except OSError as error:
        return f"ovs-ofctl: {error.strerror}"
    _, errors = await process.communicate("\n".join(rules).encode())
    return (
        errors.decode(errors="replace").strip() or "ovs-ofctl failed" if process.returncode else ""
    )
