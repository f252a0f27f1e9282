"""Marks the keys of a large fan-out after the commit, in small transactions.

Marking a key locks its row. If a change to a QoS policy marks its 30,000 ports at once, an update
of one of them takes 0.9 s instead of 0.09. So their names wait in the outbox, which locks nothing.
"""

from collections.abc import Awaitable, Callable, Collection, Sequence
from functools import partial

from deuteron.core import outbox
from deuteron.core.db.database import Database
from deuteron.core.db.tables import OutboxMessage
from deuteron.core.db.transaction import Tx, chunks
from deuteron.core.keys import Key, KeyKind
from deuteron.core.outbox.sender import OutboxSender

RECIPIENT = "northbound"
# More would not reach NB within the default `ovn_wait` anyway.
MOST_AT_ONCE = 5000

_KEYS_OF_A_MESSAGE = 500


def mark(tx: Tx, kind: KeyKind, ids: Collection[str]) -> None:
    keys = map(kind.key, ids)
    # Rules must be written in their order with the request's other keys.
    if len(ids) <= MOST_AT_ONCE or kind.allows_traffic:
        tx.marked.update(keys)
        return
    if RECIPIENT not in tx.notes:
        tx.before_commit.append(partial(_post, tx))
    tx.notes[RECIPIENT] = deferred(tx).union(keys)


def deferred(tx: Tx) -> set[Key]:
    keys: set[Key] = tx.notes.get(RECIPIENT, set())
    return keys


def _post(tx: Tx) -> None:
    for names in chunks(sorted(map(str, deferred(tx) - tx.marked)), _KEYS_OF_A_MESSAGE):
        outbox.post(tx, RECIPIENT, names[0], {"keys": names})


def sender(
    database: Database, write: Callable[[Collection[Key], str], Awaitable[object]]
) -> OutboxSender:
    async def send(messages: Sequence[OutboxMessage]) -> list[int]:
        for message in messages:
            committed = await database.write(partial(_mark_now, message=message))
            # The next ones wait, so that the pending keys stay few.
            await write(committed.marked, RECIPIENT)
        return []

    return OutboxSender(database, RECIPIENT, send)


def _mark_now(tx: Tx, message: OutboxMessage) -> None:
    tx.marked.update(map(Key.parse, message.body["keys"]))
    outbox.remove(tx, [message.id])
