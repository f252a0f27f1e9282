"""Keeps each port's status equal to what OVN shows now.

A port's row says on which host SQL last believed it up. Wherever OVN shows something else, we
look. Every write of a status changes that row, so it is always looked at once more.

A lagging worker must not undo a newer verdict. So a write is preceded by, in this order, reading
the port's revision and catching both replicas up; and it happens only at that same revision.
"""

import asyncio
import logging
from collections.abc import Sequence
from functools import partial
from typing import NoReturn

from deuteron.cluster.ring import Ring
from deuteron.model import loops, names
from deuteron.model.keys import KeyKind
from deuteron.ovn.northbound import Northbound
from deuteron.ovn.reconciler import Reconciler
from deuteron.ovn.rows.ports import UP_ON_HOST
from deuteron.ovn.rows.row import SWITCH_PORT, anchor
from deuteron.ovn.southbound import CHASSIS, PORT_BINDING, REDIRECT_PREFIX, Southbound
from deuteron.ovsdb.client import Client
from deuteron.ovsdb.replica import Change, Row
from deuteron.ovsdb.session import Disconnected
from deuteron.resources.machinery.cloud import Cloud
from deuteron.resources.machinery.context import SYSTEM
from deuteron.resources.ports import status
from deuteron.resources.ports.status import Sighting, Standing
from deuteron.store.transaction import Record, chunks

log = logging.getLogger(__name__)

_BATCH = 200
_PORT_NAME_COLUMNS = {SWITCH_PORT: "name", PORT_BINDING: "logical_port"}


class PortStatusObserver:
    def __init__(
        self,
        cloud: Cloud,
        reconciler: Reconciler,
        clients: Sequence[Client],
        nb: Northbound,
        sb: Southbound,
        ring: Ring,
    ) -> None:
        self._cloud = cloud
        self._reconciler = reconciler
        self._clients = clients
        self._nb = nb
        self._sb = sb
        self._ring = ring
        ring.on_gain.append(lambda _share: self._note_reload())
        self._suspects: set[str] = set()
        self._suspect_all = False
        self._has_work = asyncio.Event()
        for client in clients:
            client.on_load.append(self._note_reload)
            client.on_change.append(self._note)

    async def run(self) -> NoReturn:
        await loops.forever("Observing ports", self._step)

    def _note_reload(self) -> None:
        self._suspect_all = True
        self._has_work.set()

    def _note(self, changes: list[Change]) -> None:
        for change in changes:
            if column := _PORT_NAME_COLUMNS.get(change.table):
                name = change.rows[0][column].removeprefix(REDIRECT_PREFIX)
                if self._is_worth_a_look(port_id := name.removeprefix(names.ROUTER_PORT_PREFIX)):
                    self._suspects.add(port_id)
                    self._has_work.set()
            elif change.table == CHASSIS and len({row["hostname"] for row in change.rows}) > 1:
                self._note_reload()

    def _row(self, port_id: str) -> Row | None:
        return self._nb.find(anchor(KeyKind.PORT, port_id))

    def _is_worth_a_look(self, port_id: str) -> bool:
        if not self._ring.owns(port_id):
            return False
        row = self._row(port_id)
        if row is None or row["type"] == "router":
            return True
        shown = self._shown(port_id)
        return bool((shown.host if shown.is_up else None) != row["external_ids"].get(UP_ON_HOST))

    def _shown(self, port_id: str) -> Sighting:
        if (row := self._row(port_id)) is None:
            return Sighting(False, None)
        find = self._sb.host_of_gateway if row["type"] == "router" else self._sb.host_with_port_up
        others = [chassis["hostname"] for chassis in self._sb.other_chassis(port_id)]
        return Sighting(bool(row["up"]) and row["enabled"] is not False, find(port_id), others)

    async def _step(self) -> None:
        await self._has_work.wait()
        for client in self._clients:
            await client.connected.wait()
        self._has_work.clear()
        port_ids = None if self._suspect_all else self._suspects
        self._suspects, self._suspect_all = set(), False
        try:
            await self._look(port_ids)
        except Exception as error:
            self._suspects |= port_ids or set()
            self._suspect_all |= port_ids is None
            self._has_work.set()
            if not isinstance(error, Disconnected):
                raise
            await asyncio.sleep(0.05)

    async def _look(self, port_ids: set[str] | None) -> None:
        ports = await self._cloud.database.read(partial(status.standings, port_ids=port_ids))
        ports = [port for port in ports if self._ring.owns(port.id)]
        for batch in chunks(self._out_of_date(ports), _BATCH):
            for client in self._clients:
                await client.catch_up()
            verdicts = {p: p.verdict(self._shown(p.id)) for p in self._out_of_date(batch)}
            if not verdicts:
                continue
            committed = await self._cloud.commit(SYSTEM, partial(status.record, verdicts=verdicts))
            self._reconciler.hurry(committed.marked)
            for seen in verdicts:
                if (port := committed.result.get(seen.id)) is None:
                    self._suspects.add(seen.id)
                    self._has_work.set()
                else:
                    _report(port, is_up=verdicts[seen].is_up)

    def _out_of_date(self, ports: Sequence[Standing]) -> list[Standing]:
        return sorted(port for port in ports if port.is_out_of_date(self._shown(port.id)))


def _report(port: Record, *, is_up: bool) -> None:
    """It starts with the words for which operators search Neutron's log."""
    start = f"OVN reports status {'up' if is_up else 'down'} for port: {port.id}"
    log.info("%s; it is %s on host %s", start, port.status, port.host or "-")
