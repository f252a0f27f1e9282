"""Marks the floating IPs of addresses that join or leave Octavia's load balancers."""

import asyncio
from functools import partial
from typing import NoReturn

from deuteron.core import loops
from deuteron.core.ovn.tables import LOAD_BALANCER
from deuteron.core.ovsdb.client import Client
from deuteron.core.ovsdb.replica import Change
from deuteron.core.reconcile.northbound import Northbound
from deuteron.core.resources.context import SYSTEM
from deuteron.core.runner import TransactionRunner
from deuteron.features.floating_ips import attachments, ovn
from deuteron.features.routers.options import LogicalRouterOptions


class BalancerObserver:
    def __init__(self, runner: TransactionRunner, north: Client, nb: Northbound) -> None:
        self._runner = runner
        self._nb = nb
        self._followed: set[tuple[str, str]] = set()
        self._has_work = asyncio.Event()
        # Only a distributed floating IP depends on them.
        self._is_needed = runner.settings.options(
            LogicalRouterOptions
        ).enable_distributed_floating_ip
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
        if any(map(ovn.balancer_members, balancers)):
            self._has_work.set()

    async def _step(self) -> None:
        await self._has_work.wait()
        members = set(self._nb.index(ovn.BALANCER_MEMBERS).keys())
        if moved := members ^ self._followed:
            await self._runner.write(SYSTEM, partial(attachments.touch_behind, addresses=moved))
            self._followed = members
        else:
            self._has_work.clear()
