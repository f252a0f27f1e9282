"""What SQL says about work that is still to be done."""

from typing import NamedTuple

import sqlalchemy as sa

from deuteron.core.db.tables import KeyGeneration, NamedLock, OutboxMessage
from deuteron.core.db.transaction import Tx

_PENDING = sa.select(sa.func.count(), sa.func.min(KeyGeneration.pending_since)).where(
    KeyGeneration.pending_since.is_not(None), KeyGeneration.frozen_since.is_(None)
)
_FROZEN = sa.select(sa.func.count()).where(KeyGeneration.frozen_since.is_not(None))
_OUTBOX = sa.select(
    OutboxMessage.recipient, sa.func.count(), sa.func.min(OutboxMessage.created_at)
).group_by(OutboxMessage.recipient)
_NO_CHANGE = NamedLock.table.update().where(NamedLock.name == "").values(lock_version=0)


class Backlog(NamedTuple):
    size: int
    # Of the oldest item, in seconds.
    age: float


class BacklogStats(NamedTuple):
    pending: Backlog
    frozen: int
    outbox: dict[str, Backlog]


def try_writing(tx: Tx) -> None:
    """It matches no row, but a database that is read-only refuses it."""
    tx.count(_NO_CHANGE)


def read(tx: Tx) -> BacklogStats:
    ((size, since),) = tx.all(_PENDING)

    def age(since: float | None) -> float:
        return max(0.0, tx.now - (since or tx.now))

    outbox = {
        recipient: Backlog(count, age(oldest)) for recipient, count, oldest in tx.all(_OUTBOX)
    }
    return BacklogStats(Backlog(size, age(since)), tx.values(_FROZEN)[0], outbox)
