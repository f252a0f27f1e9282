"""Messages for other services. They commit with the change they tell of, and leave at least once.

A sender holds messages under a short lease, which it renews. While a message is held, or rests
after a failure, later ones with the same subject wait behind it.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from deuteron.store.tables import outbox
from deuteron.store.transaction import Contended, Record, Tx, among

# How long after a sender's death its messages are free.
LEASE = 3.0

_c = outbox.c
_earlier = outbox.alias("earlier")
_now: sa.BindParameter[float] = sa.bindparam("now")

_READY = (
    sa.select(outbox)
    .where(
        _c.peer == sa.bindparam("to"),
        _c.held_until <= _now,
        ~sa.exists().where(
            _earlier.c.subject == _c.subject,
            _earlier.c.peer == _c.peer,
            _earlier.c.id < _c.id,
            _earlier.c.held_until > _now,
        ),
    )
    .order_by(_c.id)
    .limit(sa.bindparam("most"))
)
_HOLD = outbox.update().where(among(_c.id), _c.held_until <= _now)
_HELD = outbox.update().where(_c.holder == sa.bindparam("by"))
_REMOVE_HELD = outbox.delete().where(_c.holder == sa.bindparam("by"))
_GIVE_BACK = _HELD.values(attempts=_c.attempts + 1)


def post(
    tx: Tx, peer: str, subject: str, body: Mapping[str, Any], holder: str | None = None
) -> None:
    """With a holder, it leaves only if that one's lease ends."""
    row = {"peer": peer, "subject": subject, "body": body, "created_at": tx.now}
    until = tx.now + LEASE if holder else 0.0
    tx.insert_later(outbox, {**row, "attempts": 0, "held_until": until, "holder": holder})
    tx.posted_to.add(peer)


def has_ready(tx: Tx, peer: str) -> bool:
    return tx.first(_READY, to=peer, now=tx.now, most=1) is not None


def take(tx: Tx, peer: str, holder: str, lease: float, most: int) -> Sequence[Record]:
    messages = tx.all(_READY, to=peer, now=tx.now, most=most)
    ids = [message.id for message in messages]
    lease_terms = {"holder": holder, "held_until": tx.now + lease}
    if ids and tx.count(_HOLD, among=ids, now=tx.now, **lease_terms) != len(ids):
        raise Contended
    return messages


def renew(tx: Tx, holder: str, lease: float) -> int:
    """Returns how many messages it still holds."""
    return tx.count(_HELD, by=holder, held_until=tx.now + lease)


def remove_held(tx: Tx, holder: str) -> int:
    return tx.count(_REMOVE_HELD, by=holder)


def remove(tx: Tx, ids: Sequence[int]) -> None:
    tx.delete(_c.id, ids)


def give_back(tx: Tx, holder: str, pause: float) -> None:
    """Whatever the holder has not removed is tried again after the pause."""
    tx.run(_GIVE_BACK, by=holder, holder=None, held_until=tx.now + pause)
