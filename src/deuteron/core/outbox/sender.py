"""Sends one service's messages from the outbox, at least once and in each subject's order."""

import asyncio
import contextlib
import uuid
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import NoReturn

from deuteron.core import loops, outbox
from deuteron.core.db.database import Database
from deuteron.core.db.tables import OutboxMessage
from deuteron.core.db.transaction import Tx
from deuteron.core.errors import Unavailable

_BATCH = 200
# How soon another worker's messages are found.
_POLL = 1.0
_LEASE = outbox.LEASE
_LONGEST_PAUSE = 2.0

# Returns the ids of the messages that need not be sent again.
Send = Callable[[Sequence[OutboxMessage]], Awaitable[list[int]]]
# Returns the messages that are still worth sending.
Filter = Callable[[Tx, Sequence[OutboxMessage]], Sequence[OutboxMessage]]
# Stores what came of the last `Send`.
StoreOutcome = Callable[[Tx], None]


class OutboxSender:
    def __init__(
        self,
        database: Database,
        recipient: str,
        send: Send,
        still_due: Filter | None = None,
        store_outcome: StoreOutcome | None = None,
    ) -> None:
        self._database = database
        self._send = send
        self._still_due = still_due
        self._store_outcome = store_outcome
        self.recipient = recipient
        self.has_work = asyncio.Event()

    async def run(self, is_ours: Callable[[str], bool]) -> NoReturn:
        """Each worker sends what it has posted. The recipient's owner also polls for the rest."""
        await loops.forever(f"Delivering to {self.recipient}", partial(self._step, is_ours))

    async def _step(self, is_ours: Callable[[str], bool]) -> None:
        is_told = await loops.wait(self.has_work, _POLL)
        if not (is_told or is_ours(self.recipient)):
            return
        self.has_work.clear()
        while is_told or await self._database.read(
            partial(outbox.has_ready, recipient=self.recipient)
        ):
            is_told = False
            holder = str(uuid.uuid4())
            messages = (await self._database.write(partial(self._take, holder=holder))).result
            if messages:
                settled = await self._send_under_lease(messages, holder)
                pause = loops.backoff(messages[0].attempts + 1, 0.25, _LONGEST_PAUSE)
                await self._database.write(
                    partial(self._settle, holder=holder, settled=settled, pause=pause)
                )

    def _take(self, tx: Tx, holder: str) -> Sequence[OutboxMessage]:
        messages = outbox.take(tx, self.recipient, holder, _LEASE, _BATCH)
        kept = self._still_due(tx, messages) if self._still_due else messages
        outbox.remove(tx, [*{m.id for m in messages} - {m.id for m in kept}])
        return kept

    async def _send_under_lease(self, messages: Sequence[OutboxMessage], holder: str) -> list[int]:
        sending = asyncio.ensure_future(self._send(messages))
        while not (await asyncio.wait([sending], timeout=_LEASE / 3))[0]:
            # The sending cannot be called back, and a second one must not overtake it.
            with contextlib.suppress(Unavailable):
                await self._database.write(partial(outbox.renew, holder=holder, lease=_LEASE))
        return sending.result()

    def _settle(self, tx: Tx, holder: str, settled: Sequence[int], pause: float) -> None:
        if self._store_outcome:
            self._store_outcome(tx)
        outbox.remove(tx, settled)
        outbox.give_back(tx, holder, pause)
