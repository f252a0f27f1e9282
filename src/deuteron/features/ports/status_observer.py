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

from deuteron.core import loops, names
from deuteron.core.db.transaction import chunks
from deuteron.core.ovn.southbound import CHASSIS, PORT_BINDING, REDIRECT_PREFIX
from deuteron.core.ovn.tables import SWITCH_PORT
from deuteron.core.ovsdb.replica import Change, Row
from deuteron.core.ovsdb.session import Disconnected
from deuteron.core.resources.context import SYSTEM
from deuteron.core.worker_loops import WorkerParts
from deuteron.features.ids import PortId
from deuteron.features.ports import status
from deuteron.features.ports.ovn import UP_ON_HOST
from deuteron.features.ports.status import ObservedStatus, StoredStatus
from deuteron.features.ports.tables import PORT_KEY, Port

log = logging.getLogger(__name__)

_BATCH = 200
_PAGE = 1000
_PORT_NAME_COLUMNS = {SWITCH_PORT: "name", PORT_BINDING: "logical_port"}


class PortStatusObserver:
    def __init__(self, worker: WorkerParts) -> None:
        self._runner = worker.runner
        self._reconciler = worker.reconciler
        self._clients = worker.north, worker.south
        self._nb = worker.nb
        self._sb = worker.sb
        self._ring = worker.ring
        self._ring.on_gain.append(lambda _share: self._note_reload())
        self._to_check: set[PortId] = set()
        # During a check of all ports: the last id that it has reached.
        self._checked_to: str | None = None
        self._has_work = asyncio.Event()
        for client in self._clients:
            client.on_load.append(self._note_reload)
            client.on_change.append(self._note)

    async def run(self) -> NoReturn:
        await loops.forever("Observing ports", self._step)

    def _note_reload(self) -> None:
        self._checked_to = ""
        self._has_work.set()

    def _note(self, changes: list[Change]) -> None:
        for change in changes:
            if column := _PORT_NAME_COLUMNS.get(change.table):
                name = change.rows[0][column].removeprefix(REDIRECT_PREFIX)
                if self._may_be_out_of_date(port_id := name.removeprefix(names.ROUTER_PORT_PREFIX)):
                    self._to_check.add(port_id)
                    self._has_work.set()
            elif change.table == CHASSIS and len({row["hostname"] for row in change.rows}) > 1:
                self._note_reload()

    def _row(self, port_id: PortId) -> Row | None:
        return self._nb.find(PORT_KEY.anchor(port_id))

    def _may_be_out_of_date(self, port_id: PortId) -> bool:
        if not self._ring.owns(port_id):
            return False
        row = self._row(port_id)
        if row is None or row["type"] == "router":
            return True
        shown = self._shown(port_id)
        return bool((shown.host if shown.is_up else None) != row["external_ids"].get(UP_ON_HOST))

    def _shown(self, port_id: PortId) -> ObservedStatus:
        if (row := self._row(port_id)) is None:
            return ObservedStatus(False, None)
        find = self._sb.host_of_gateway if row["type"] == "router" else self._sb.host_with_port_up
        others = [chassis["hostname"] for chassis in self._sb.other_chassis(port_id)]
        return ObservedStatus(
            bool(row["up"]) and row["enabled"] is not False, find(port_id), others
        )

    async def _step(self) -> None:
        await self._has_work.wait()
        for client in self._clients:
            await client.connected.wait()
        await self._add_next_page()
        if self._checked_to is None:
            self._has_work.clear()
        port_ids, self._to_check = self._to_check, set()
        try:
            await self._check(port_ids)
        except Exception as error:
            self._to_check |= port_ids
            self._has_work.set()
            if not isinstance(error, Disconnected):
                raise
            await asyncio.sleep(0.05)

    async def _add_next_page(self) -> None:
        """A page at a time, so that a port that comes up meanwhile waits for only one."""
        if (after := self._checked_to) is not None:
            # A reload during the read sets it again, and so starts anew.
            self._checked_to = None
            try:
                ids = await self._runner.database.read(
                    partial(status.ids_after, after=after, most=_PAGE)
                )
            except Exception:
                self._checked_to = ""
                raise
            self._to_check.update(ids)
            if self._checked_to is None and len(ids) == _PAGE:
                self._checked_to = ids[-1]

    async def _check(self, port_ids: set[PortId]) -> None:
        ours = [*filter(self._ring.owns, port_ids)]
        ports = await self._runner.database.read(partial(status.stored, port_ids=ours))
        for batch in chunks(self._out_of_date(ports), _BATCH):
            for client in self._clients:
                await client.catch_up()
            verdicts = {p: p.verdict(self._shown(p.id)) for p in self._out_of_date(batch)}
            if not verdicts:
                continue
            committed = await self._runner.commit(SYSTEM, partial(status.record, verdicts=verdicts))
            self._reconciler.enqueue_urgent(committed.marked)
            for seen in verdicts:
                if (port := committed.result.get(seen.id)) is None:
                    self._to_check.add(seen.id)
                    self._has_work.set()
                else:
                    _report(port, is_up=verdicts[seen].is_up)

    def _out_of_date(self, ports: Sequence[StoredStatus]) -> list[StoredStatus]:
        return sorted(port for port in ports if port.is_out_of_date(self._shown(port.id)))


def _report(port: Port, *, is_up: bool) -> None:
    """It starts with the words for which operators search Neutron's log."""
    start = f"OVN reports status {'up' if is_up else 'down'} for port: {port.id}"
    log.info("%s; it is %s on host %s", start, port.status, port.host or "-")
