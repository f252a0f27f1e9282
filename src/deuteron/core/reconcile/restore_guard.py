"""Notices when SQL is not the memory that NB was written from: an empty one, or an old backup.

NB_Global carries the database's id and a clock, which counts up in SQL and then in NB soon after
any write. If NB's is another's, or later, every key that differs is frozen before anything is
written: a deleted rule must not come back, nor a newer port go. Only a repair ends that.

An adopted NB has no mark of ours at first. It must then hold the keys that it held at the adoption.
"""

import asyncio
import contextlib
import logging
from collections.abc import Callable, Collection
from functools import partial
from typing import NamedTuple, NoReturn

import sqlalchemy as sa

from deuteron.core import loops
from deuteron.core.db import pending
from deuteron.core.db.database import Database
from deuteron.core.db.tables import DatabaseIdentity
from deuteron.core.db.transaction import Tx, chunks
from deuteron.core.errors import Unavailable
from deuteron.core.keys import CLOUD, Key
from deuteron.core.ovn import tables as nb_tables
from deuteron.core.ovsdb import operations as ops
from deuteron.core.ovsdb.client import Client, Rejected
from deuteron.core.ovsdb.replica import Row
from deuteron.core.ovsdb.session import Disconnected
from deuteron.core.reconcile import targets
from deuteron.core.reconcile.northbound import Northbound

log = logging.getLogger(__name__)

MARK = "deuteron:database"

_POLL_INTERVAL = 1.0
_BATCH = 500
# Workers that stop together get in each other's way.
_TRIES_AT_THE_END = 3
_ANY_GENERATION = 2**62

_OURS = sa.select(DatabaseIdentity.id, DatabaseIdentity.clock, DatabaseIdentity.examined)
_TICK = DatabaseIdentity.table.update().values(clock=DatabaseIdentity.clock + 1, examined=None)


class _Mark(NamedTuple):
    id: str
    clock: int

    def __str__(self) -> str:
        return f"{self.id} {self.clock}"


class RestoreGuard:
    def __init__(self, database: Database, client: Client, nb: Northbound) -> None:
        self._database = database
        self._client = client
        self._nb = nb
        self._has_written = False
        self._reloaded = asyncio.Event()
        # Nothing is written to NB before this.
        self.is_judged = asyncio.Event()
        # Why SQL is not to be trusted over NB.
        self.doubt = self._told = ""
        self.has_frozen_keys = False
        client.on_load.append(self._note_reload)

    def note_write(self) -> None:
        self._has_written = True

    async def run(self) -> NoReturn:
        await loops.forever("Comparing SQL's age with NB's", self._step)

    async def judge(self) -> tuple[str, bool]:
        """Returns NB's mark, and whether the keys have been compared under it. NB is read first."""
        text = self._text()
        ours, examined, self.has_frozen_keys = await self._database.read(_read)
        if text.partition(" ")[0] == ours.id:
            self.doubt = "this database is older than NB" if _clock(text) > ours.clock else ""
        else:
            self.doubt = await self._database.read(partial(_doubt, text, self._nb.keys()))
            self._has_written |= not self.doubt
        return text, examined == text

    async def sign_off(self) -> None:
        """Let NB's clock tell of this worker's last writes."""
        for _ in range(_TRIES_AT_THE_END):
            if self._has_written and self._client.connected.is_set():
                await self._tell_of_writes((await self.judge())[0])

    async def claim(self) -> None:
        """After a repair, SQL is right by decree."""
        while True:
            await self._client.connected.wait()
            row = self._nb.replica.only_row(nb_tables.GLOBAL)
            with contextlib.suppress(Disconnected):
                try:
                    await self._advance(row, partial(_overtake, clock=_clock(self._text())))
                    break
                except Rejected as error:
                    if not error.is_conflict:
                        raise

    def _note_reload(self) -> None:
        self.is_judged.clear()
        self._reloaded.set()

    def _text(self) -> str:
        return _mark_in(self._nb)

    async def _step(self) -> None:
        await self._client.connected.wait()
        self._reloaded.clear()
        text, is_examined = await self.judge()
        if self.doubt and not is_examined:
            self.is_judged.clear()
            with contextlib.suppress(Disconnected):
                await self._client.catch_up()
            if text != self._text() or not self._client.connected.is_set():
                return
            await self._freeze_what_differs(text)
        told, self._told = self._told, self.doubt
        if self.doubt and not told:
            log.error(
                "Keeping what differs as it is in NB, because %s. If the database is right, "
                "run `deuteron sync --mode repair`",
                self.doubt,
            )
        if not self._reloaded.is_set():
            self.is_judged.set()
        await self._tell_of_writes(text)
        await loops.wait(self._reloaded, _POLL_INTERVAL)

    async def _tell_of_writes(self, judged: str) -> None:
        """A mark that nobody has judged is never overwritten."""
        if self._has_written and not self.doubt and judged == self._text():
            self._has_written = False
            try:
                await self._advance(self._nb.replica.only_row(nb_tables.GLOBAL), _tick)
            except (Disconnected, Rejected, Unavailable):
                self._has_written = True

    async def _advance(self, row: Row | None, tick: Callable[[Tx], _Mark]) -> None:
        if row is None:
            return
        edits = ops.map_edits(
            "external_ids", {MARK: str((await self._database.write(tick)).result)}
        )
        unchanged = ("external_ids", "==", ["map", list(row["external_ids"].items())])
        uuid = row["_uuid"]
        await self._client.transact(
            [
                ops.require_row(nb_tables.GLOBAL, uuid, unchanged),
                ops.mutate(nb_tables.GLOBAL, uuid, *edits),
            ]
        )

    async def _unknown(self, keys: Collection[Key]) -> set[Key]:
        return set(keys) - (await self._database.read(partial(pending.read, keys=keys))).keys()

    async def _freeze_what_differs(self, text: str) -> None:
        nb, differing = self._nb, {}
        for keys in chunks(await self._database.read(pending.all_keys), _BATCH):
            found = await self._database.read(partial(targets.load, nb=nb, keys=keys))
            for key, target in found.targets.items():
                if (generation := nb.generation(key)) is not None:
                    differing[key] = generation
                elif target.rows and (found.generations[key].has_been_written):
                    differing[key] = _ANY_GENERATION
        # Deleting a switch would take the newer ports on it along.
        for key in await self._unknown(nb.keys()):
            differing |= dict.fromkeys(nb.holder_keys(key), _ANY_GENERATION)

        def freeze(tx: Tx) -> None:
            # Another worker may have done it, and written since.
            if tx.count(
                DatabaseIdentity.table.update().where(
                    DatabaseIdentity.examined.is_distinct_from(text)
                ),
                examined=text,
            ):
                pending.freeze(tx, differing)

        await self._database.write(freeze)
        self.has_frozen_keys = True


def inherit(tx: Tx, nb: Northbound, leftovers: Collection[Key]) -> None:
    """`leftovers`: Neutron's leftovers in NB, which say nothing of this database's age."""
    inheritance = {"mark": _mark_in(nb), "strays": list(map(str, leftovers))}
    tx.run(DatabaseIdentity.table.update().values(inheritance=inheritance))


def _mark_in(nb: Northbound) -> str:
    row = nb.replica.only_row(nb_tables.GLOBAL)
    return str(row["external_ids"].get(MARK, ""))[:100] if row else ""


def _doubt(text: str, in_nb: set[Key], tx: Tx) -> str:
    """About an NB that lacks our mark."""
    ((clock, inheritance),) = tx.all(
        sa.select(DatabaseIdentity.clock, DatabaseIdentity.inheritance)
    )
    inheritance = inheritance or {"mark": "", "strays": []}
    if text not in ("", inheritance["mark"]):
        return "NB was written from another database"
    keys = in_nb - {CLOUD, *map(Key.parse, inheritance["strays"])}
    if keys - pending.read(tx, keys).keys():
        return "NB has rows that this database has never heard of"
    if clock == 0 and not in_nb.issuperset(pending.unchanged_since_adoption(tx)):
        return "NB has lost rows since the adoption"
    return ""


def _read(tx: Tx) -> tuple[_Mark, str | None, bool]:
    has_frozen_keys = bool(pending.frozen_keys(tx, most=1))
    ((id_, clock, examined),) = tx.all(_OURS)
    return _Mark(id_, clock), examined, has_frozen_keys


def _clock(text: str) -> int:
    digits = text.partition(" ")[2]
    return int(digits) if digits.isdecimal() and len(digits) < 19 else 0


def _tick(tx: Tx) -> _Mark:
    tx.run(_TICK)
    return _read(tx)[0]


def _overtake(tx: Tx, clock: int) -> _Mark:
    """It keeps `examined`, or a worker that still sees the old mark would freeze keys again."""
    tx.run(
        DatabaseIdentity.table.update().where(DatabaseIdentity.clock < clock).values(clock=clock)
    )
    tx.run(DatabaseIdentity.table.update().values(clock=DatabaseIdentity.clock + 1))
    return _read(tx)[0]
