"""Keeps the hosts that ports can be bound to, from SB's chassis."""

import asyncio
import contextlib

from deuteron.model import names
from deuteron.model.errors import Unavailable
from deuteron.model.hosts import Host, HostView
from deuteron.ovn import southbound
from deuteron.ovn.southbound import Southbound
from deuteron.ovsdb.client import Client
from deuteron.ovsdb.replica import Change, Row
from deuteron.ovsdb.session import Disconnected


class ChassisHosts:
    def __init__(self, client: Client, sb: Southbound, patience: float) -> None:
        self._client = client
        self._sb = sb
        self._patience = patience
        # Transactions read this on their own threads, so each entry is replaced whole.
        self._by_name: dict[str, Host] = {}
        client.on_load.append(self._reload)
        client.on_change.append(self._note)

    def view(self) -> HostView:
        row = self._sb.replica.only_row(southbound.GLOBAL)
        return HostView(self._by_name, row["nb_cfg"] if row else 0)

    async def confirmed_view(self) -> HostView:
        with contextlib.suppress(TimeoutError, Disconnected):
            async with asyncio.timeout(self._patience):
                await self._client.connected.wait()
                await self._client.catch_up()
            return HostView(self._by_name, self.view().last_ping_sent, confirmed=True)
        raise Unavailable(
            "ServiceUnavailable",
            "The port cannot be bound now: OVN's Southbound database is unavailable.",
        )

    def _reload(self) -> None:
        for name in {*self._by_name, *self._sb.chassis_by_host.keys()}:
            self._refresh(name)

    def _note(self, changes: list[Change]) -> None:
        for change in changes:
            if change.table == southbound.CHASSIS:
                chassis = change.rows
            elif change.table == southbound.CHASSIS_PRIVATE:
                chassis = self._sb.chassis_by_name.get(change.rows[0]["name"])
            else:
                continue
            for row in chassis:
                self._refresh(row["hostname"])

    def _refresh(self, name: str) -> None:
        hosts = [
            _host(chassis, private)
            for chassis in self._sb.chassis_by_host.get(name)
            for private in self._sb.private_by_name.get(chassis["name"])
        ]
        if hosts:
            # A reinstalled host leaves its former chassis behind.
            self._by_name[name] = max(hosts, key=lambda h: (h.last_ping_answered, h.answered_at))
        else:
            self._by_name.pop(name, None)


def _host(chassis: Row, private: Row) -> Host:
    config = chassis["other_config"]
    mappings = config.get("ovn-bridge-mappings", "").split(",")
    return Host(
        chassis=chassis["name"],
        bridge=private["external_ids"].get(names.BRIDGE_KEY) or names.DEFAULT_BRIDGE,
        datapath_type=config.get("datapath-type", ""),
        physnets=frozenset(mapping.partition(":")[0].strip() for mapping in mappings if mapping),
        last_ping_answered=private["nb_cfg"],
        answered_at=private["nb_cfg_timestamp"] / 1000,
    )
