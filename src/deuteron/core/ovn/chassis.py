"""Keeps the hosts, from SB's chassis."""

import asyncio
import contextlib
import time
from collections import deque
from collections.abc import Mapping, Sequence

from deuteron.core import names
from deuteron.core.errors import Unavailable
from deuteron.core.hosts import Host, HostView
from deuteron.core.ovn.southbound import CHASSIS, CHASSIS_PRIVATE, GLOBAL, Southbound
from deuteron.core.ovsdb import operations as ops
from deuteron.core.ovsdb.client import Client
from deuteron.core.ovsdb.replica import Change, Row
from deuteron.core.ovsdb.session import Disconnected

_SLOWEST_ANSWER = 15.0


class ChassisHosts:
    def __init__(self, client: Client, sb: Southbound, timeout: float) -> None:
        self._client = client
        self._sb = sb
        self._timeout = timeout
        # Transactions read these on their own threads, so each entry is replaced whole.
        self._by_name: dict[str, Host] = {}
        self._by_chassis: dict[str, Host] = {}
        # When each recent ping went out, and the number before it.
        self._pings: deque[tuple[float, int]] = deque()
        # By the key of an agent's reply that is awaited.
        self._replies: dict[str, asyncio.Future[str]] = {}
        client.on_load.append(self._reload)
        client.on_change.append(self._note)

    def view(self, *, confirmed: bool = False) -> HostView:
        row = self._sb.replica.only_row(GLOBAL)
        sent, since = row["nb_cfg"] if row else 0, time.monotonic() - _SLOWEST_ANSWER
        overdue = next((before for at, before in self._pings if at > since), sent)
        return HostView(self._by_name, self._by_chassis, sent, confirmed, overdue)

    async def confirmed_view(self) -> HostView:
        await self._transact([])
        return self.view(confirmed=True)

    async def note(self, chassis: str, key: str, value: str) -> None:
        await self._edit_notes(chassis, {key: value})

    async def exchange(
        self, chassis: str, request: tuple[str, str], reply_key: str, timeout: float
    ) -> str | None:
        self._replies[reply_key] = reply = asyncio.get_running_loop().create_future()
        try:
            await self.note(chassis, *request)
            await asyncio.wait([reply], timeout=timeout)
            await self._edit_notes(chassis, dict.fromkeys((request[0], reply_key)))
        finally:
            del self._replies[reply_key]
        return reply.result() if reply.done() else None

    async def _edit_notes(self, chassis: str, notes: Mapping[str, str | None]) -> None:
        edits = ops.map_edits("external_ids", notes)
        rows = self._sb.private_by_name.get(chassis)
        await self._transact([ops.mutate(CHASSIS_PRIVATE, row["_uuid"], *edits) for row in rows])

    async def forget(self, chassis: str) -> None:
        tables = CHASSIS, CHASSIS_PRIVATE
        await self._transact([ops.delete_where(table, "name", chassis) for table in tables])

    async def _transact(self, operations: Sequence[ops.Operation]) -> None:
        with contextlib.suppress(TimeoutError, Disconnected):
            async with asyncio.timeout(self._timeout):
                await self._client.connected.wait()
                await self._client.transact(operations)
            return
        raise Unavailable("ServiceUnavailable", "OVN's Southbound database is unavailable.")

    def _reload(self) -> None:
        for chassis in {*self._by_chassis, *self._sb.chassis_by_name.keys()}:
            self._refresh(chassis)

    def _note(self, changes: list[Change]) -> None:
        for change in changes:
            for row in change.rows if change.table in (CHASSIS, CHASSIS_PRIVATE) else ():
                self._refresh(row["name"])
            if change.table == GLOBAL and change.before:
                self._pings.append((now := time.monotonic(), change.before["nb_cfg"]))
                while self._pings[0][0] < now - _SLOWEST_ANSWER:
                    self._pings.popleft()

    def _refresh(self, chassis: str) -> None:
        old = self._by_chassis.get(chassis)
        rows, private = self._sb.chassis_by_name.get(chassis), self._sb.private_by_name.get(chassis)
        new = _host(rows[0], private[0]) if rows and private else None
        _put(self._by_chassis, chassis, new)
        for key, reply in self._replies.items():
            if new and key in new.notes and not reply.done():
                reply.set_result(new.notes[key])
        for name in {host.name for host in (old, new) if host}:
            named = (
                self._by_chassis.get(row["name"]) for row in self._sb.chassis_by_host.get(name)
            )
            # A reinstalled host leaves its former chassis behind.
            hosts = sorted(filter(None, named), key=lambda h: (h.last_ping_answered, h.answered_at))
            _put(self._by_name, name, hosts[-1] if hosts else None)


def _put(hosts: dict[str, Host], key: str, host: Host | None) -> None:
    if host:
        hosts[key] = host
    else:
        hosts.pop(key, None)


def _host(chassis: Row, private: Row) -> Host:
    config = chassis["other_config"]
    options = (word.strip().partition("=") for word in config.get("ovn-cms-options", "").split(","))
    return Host(
        name=chassis["hostname"],
        chassis=chassis["name"],
        bridge=private["external_ids"].get(names.BRIDGE_KEY) or names.DEFAULT_BRIDGE,
        datapath_type=config.get("datapath-type", ""),
        has_vhost_user="dpdkvhostuser" in config.get("iface-types", "").split(","),
        bridge_mappings=config.get("ovn-bridge-mappings", ""),
        options={name: value for name, _, value in options},
        notes=private["external_ids"],
        last_ping_answered=private["nb_cfg"],
        answered_at=private["nb_cfg_timestamp"] / 1000,
        registration=private["_uuid"],
    )
