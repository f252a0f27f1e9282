"""Marks the floating IPs of addresses that join or leave Octavia's load balancers."""

import asyncio
from functools import partial
from typing import NoReturn

from deuteron.model import loops
from deuteron.ovn import recognition
from deuteron.ovn.northbound import Northbound
from deuteron.ovn.rows.row import LOAD_BALANCER
from deuteron.ovsdb.client import Client
from deuteron.ovsdb.replica import Change
from deuteron.resources.floating import attachments
from deuteron.resources.machinery.cloud import Cloud
from deuteron.resources.machinery.context import SYSTEM


class BalancerObserver:
    def __init__(self, cloud: Cloud, north: Client, nb: Northbound) -> None:
        self._cloud = cloud
        self._nb = nb
        self._followed: set[tuple[str, str]] = set()
        self._has_work = asyncio.Event()
        # Only a distributed floating IP depends on them.
        self._is_needed = cloud.settings.rows.enable_distributed_floating_ip
        if self._is_needed:
            north.on_load.append(self._has_work.set)
            north.on_change.append(self._note)

    async def run(self) -> NoReturn:
        if self._is_needed:
            self._has_work.set()
        await loops.forever("Following load balancers", self._step)

    def _note(self, changes: list[Change]) -> None:
        balancers = (
            row for change in changes if change.table == LOAD_BALANCER for row in change.rows
        )
        if any(map(recognition.balancer_members, balancers)):
            self._has_work.set()

    async def _step(self) -> None:
        await self._has_work.wait()
        members = set(self._nb.balancers_by_member.keys())
        if moved := members ^ self._followed:
            await self._cloud.write(SYSTEM, partial(attachments.touch_behind, addresses=moved))
            self._followed = members
        else:
            self._has_work.clear()
