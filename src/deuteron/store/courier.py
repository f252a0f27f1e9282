"""Carries one peer's messages out of the outbox, at least once and in each subject's order."""

import asyncio
import contextlib
import uuid
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import NoReturn

from deuteron.model import loops
from deuteron.model.errors import Unavailable
from deuteron.store import outbox
from deuteron.store.database import Database
from deuteron.store.transaction import Record, Tx

_BATCH = 200
# How soon another worker's messages are found.
_POLL = 1.0
_LEASE = outbox.LEASE
_LONGEST_PAUSE = 2.0

# Returns the ids of the messages that need not be sent again.
Send = Callable[[Sequence[Record]], Awaitable[list[int]]]
# Returns the messages that are still worth sending.
Sift = Callable[[Tx, Sequence[Record]], Sequence[Record]]
# Stores what came of the last `Send`.
Note = Callable[[Tx], None]


class Courier:
    def __init__(
        self,
        database: Database,
        peer: str,
        send: Send,
        sift: Sift | None = None,
        note: Note | None = None,
    ) -> None:
        self._database = database
        self._send = send
        self._sift = sift
        self._note = note
        self.peer = peer
        self.has_work = asyncio.Event()

    async def run(self, is_ours: Callable[[str], bool]) -> NoReturn:
        """Everyone sends what they have posted. Whoever has the peer also looks for the rest."""
        await loops.forever(f"Delivering to {self.peer}", partial(self._step, is_ours))

    async def _step(self, is_ours: Callable[[str], bool]) -> None:
        is_told = await loops.wait(self.has_work, _POLL)
        if not (is_told or is_ours(self.peer)):
            return
        self.has_work.clear()
        while is_told or await self._database.read(partial(outbox.has_ready, peer=self.peer)):
            is_told = False
            holder = str(uuid.uuid4())
            messages = (await self._database.write(partial(self._take, holder=holder))).result
            if messages:
                settled = await self._send_under_lease(messages, holder)
                pause = loops.backoff(messages[0].attempts + 1, 0.25, _LONGEST_PAUSE)
                await self._database.write(
                    partial(self._settle, holder=holder, settled=settled, pause=pause)
                )

    def _take(self, tx: Tx, holder: str) -> Sequence[Record]:
        messages = outbox.take(tx, self.peer, holder, _LEASE, _BATCH)
        kept = self._sift(tx, messages) if self._sift else messages
        outbox.remove(tx, [*{m.id for m in messages} - {m.id for m in kept}])
        return kept

    async def _send_under_lease(self, messages: Sequence[Record], holder: str) -> list[int]:
        sending = asyncio.ensure_future(self._send(messages))
        while not (await asyncio.wait([sending], timeout=_LEASE / 3))[0]:
            # The sending cannot be called back, and a second one must not overtake it.
            with contextlib.suppress(Unavailable):
                await self._database.write(partial(outbox.renew, holder=holder, lease=_LEASE))
        return sending.result()

    def _settle(self, tx: Tx, holder: str, settled: Sequence[int], pause: float) -> None:
        if self._note:
            self._note(tx)
        outbox.remove(tx, settled)
        outbox.give_back(tx, holder, pause)
