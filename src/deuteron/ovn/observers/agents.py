"""Stores the agents that SB shows, so that they stay listed after their host has stopped."""

import asyncio
from functools import partial
from typing import NoReturn

from deuteron.model import loops, names
from deuteron.model.hosts import Host
from deuteron.ovn.southbound import CHASSIS, CHASSIS_PRIVATE
from deuteron.ovsdb.client import Client
from deuteron.ovsdb.replica import Change
from deuteron.resources import agents
from deuteron.resources.machinery.cloud import Cloud
from deuteron.resources.machinery.context import SYSTEM

_NOTES = [
    agents.CONTROLLER_DESCRIPTION,
    *(
        key
        for k in (names.OVN_AGENT_KEYS, names.METADATA_AGENT_KEYS)
        for key in (k.id, k.description)
    ),
]


class AgentObserver:
    def __init__(self, cloud: Cloud, south: Client) -> None:
        self._cloud = cloud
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
        self._last_seen |= self._cloud.hosts.view().by_chassis
        self._unsaved = set(self._last_seen)
        self._has_work.set()

    def _note(self, changes: list[Change]) -> None:
        for change in changes:
            if change.table in (CHASSIS, CHASSIS_PRIVATE):
                chassis = change.rows[0]["name"]
                if host := self._cloud.hosts.view().by_chassis.get(chassis):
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
                await self._cloud.write(SYSTEM, partial(agents.remember, hosts=hosts))
        except Exception:
            self._note_all()
            raise


def _is_only_a_ping(change: Change) -> bool:
    if change.table != CHASSIS_PRIVATE or len(change.rows) == 1:
        return False
    before, after = ([row["external_ids"].get(key) for key in _NOTES] for row in change.rows)
    return before == after
