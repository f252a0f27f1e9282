"""Stores the agents that SB shows, so that they stay listed after their host has stopped."""

import asyncio
from functools import partial
from typing import NoReturn

from deuteron.core import loops, names
from deuteron.core.hosts import Host
from deuteron.core.ovn.southbound import CHASSIS, CHASSIS_PRIVATE
from deuteron.core.ovsdb.client import Client
from deuteron.core.ovsdb.replica import Change
from deuteron.core.resources.context import SYSTEM
from deuteron.core.runner import TransactionRunner
from deuteron.features.agents import service

_NOTES = [
    service.CONTROLLER_DESCRIPTION,
    *(
        key
        for k in (names.OVN_AGENT_KEYS, names.METADATA_AGENT_KEYS)
        for key in (k.id, k.description)
    ),
]


class AgentObserver:
    def __init__(self, runner: TransactionRunner, south: Client) -> None:
        self._runner = runner
        self._south = south
        self._has_work = asyncio.Event()
        # By chassis, as it was last seen.
        self._last_seen: dict[str, Host] = {}
        self._unsaved: set[str] = set()
        south.on_load.append(self._note_all)
        south.on_change.append(self._note)

    async def run(self) -> NoReturn:
        self._last_seen.clear()
        self._note_all()
        await loops.forever("Storing agents", self._step)

    def _note_all(self) -> None:
        self._last_seen |= self._runner.hosts.view().by_chassis
        self._unsaved = set(self._last_seen)
        self._has_work.set()

    def _note(self, changes: list[Change]) -> None:
        for change in changes:
            if change.table in (CHASSIS, CHASSIS_PRIVATE):
                chassis = change.rows[0]["name"]
                if host := self._runner.hosts.view().by_chassis.get(chassis):
                    self._last_seen[chassis] = host
                if chassis in self._last_seen and not _is_only_a_ping(change):
                    self._unsaved.add(chassis)
                    self._has_work.set()

    async def _step(self) -> None:
        await self._has_work.wait()
        self._has_work.clear()
        hosts, self._unsaved = [self._last_seen[chassis] for chassis in self._unsaved], set()
        try:
            if hosts:
                await self._runner.write(SYSTEM, partial(service.remember, hosts=hosts))
        except Exception:
            self._note_all()
            raise


def _is_only_a_ping(change: Change) -> bool:
    if change.table != CHASSIS_PRIVATE or len(change.rows) == 1:
        return False
    before, after = ([row["external_ids"].get(key) for key in _NOTES] for row in change.rows)
    return before == after
