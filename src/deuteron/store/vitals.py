"""What SQL says about work that is still to be done."""

from typing import NamedTuple

import sqlalchemy as sa

from deuteron.store import tables as t
from deuteron.store.transaction import Tx

_keys, _messages = t.generations.c, t.outbox.c
_PENDING = sa.select(sa.func.count(), sa.func.min(_keys.pending_since)).where(
    _keys.pending_since.is_not(None), _keys.frozen_since.is_(None)
)
_FROZEN = sa.select(sa.func.count()).where(_keys.frozen_since.is_not(None))
_OUTBOX = sa.select(_messages.peer, sa.func.count(), sa.func.min(_messages.created_at)).group_by(
    _messages.peer
)
_NO_CHANGE = t.locks.update().where(t.locks.c.name == "").values(turn=0)


class Backlog(NamedTuple):
    size: int
    # Of the oldest item, in seconds.
    age: float


class Vitals(NamedTuple):
    pending: Backlog
    frozen: int
    outbox: dict[str, Backlog]


def try_writing(tx: Tx) -> None:
    """It matches no row, but a database that is read-only refuses it."""
    tx.count(_NO_CHANGE)


def read(tx: Tx) -> Vitals:
    ((size, since),) = tx.all(_PENDING)

    def age(since: float | None) -> float:
        return max(0.0, tx.now - (since or tx.now))

    outbox = {peer: Backlog(count, age(oldest)) for peer, count, oldest in tx.all(_OUTBOX)}
    return Vitals(Backlog(size, age(since)), tx.values(_FROZEN)[0], outbox)
