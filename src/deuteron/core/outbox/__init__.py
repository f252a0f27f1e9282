"""Messages for other services. They commit with the change they tell of, and leave at least once.

A sender holds messages under a short lease, which it renews. While a message is held, or rests
after a failure, later ones with the same subject wait behind it.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from deuteron.core.db.common_statements import in_list
from deuteron.core.db.tables import OutboxMessage
from deuteron.core.db.transaction import Contended, Tx

# How long after a sender's death its messages are free.
LEASE = 3.0

_earlier = OutboxMessage.table.alias("earlier")
_now: sa.BindParameter[float] = sa.bindparam("now")

_READY = (
    sa.select(OutboxMessage.table)
    .where(
        OutboxMessage.recipient == sa.bindparam("to"),
        OutboxMessage.held_until <= _now,
        ~sa.exists().where(
            _earlier.c.subject == OutboxMessage.subject,
            _earlier.c.recipient == OutboxMessage.recipient,
            _earlier.c.id < OutboxMessage.id,
            _earlier.c.held_until > _now,
        ),
    )
    .order_by(OutboxMessage.id)
    .limit(sa.bindparam("most"))
)
_HOLD = OutboxMessage.table.update().where(
    in_list(OutboxMessage.id), OutboxMessage.held_until <= _now
)
_HELD = OutboxMessage.table.update().where(OutboxMessage.holder == sa.bindparam("by"))
_REMOVE_HELD = OutboxMessage.table.delete().where(OutboxMessage.holder == sa.bindparam("by"))
_GIVE_BACK = _HELD.values(attempts=OutboxMessage.attempts + 1)


def post(
    tx: Tx, recipient: str, subject: str, body: Mapping[str, Any], holder: str | None = None
) -> None:
    """With a holder, it leaves only if that one's lease ends."""
    message = OutboxMessage(
        recipient=recipient,
        subject=subject,
        body=dict(body),
        created_at=tx.now,
        held_until=tx.now + LEASE if holder else 0.0,
        holder=holder,
    )
    tx.insert(message)
    tx.posted_to.add(recipient)


def has_ready(tx: Tx, recipient: str) -> bool:
    return tx.first(_READY, to=recipient, now=tx.now, most=1) is not None


def take(tx: Tx, recipient: str, holder: str, lease: float, most: int) -> Sequence[OutboxMessage]:
    messages = tx.rows(OutboxMessage, _READY, to=recipient, now=tx.now, most=most)
    ids = [message.id for message in messages]
    lease_terms = {"holder": holder, "held_until": tx.now + lease}
    if ids and tx.count(_HOLD, in_list=ids, now=tx.now, **lease_terms) != len(ids):
        raise Contended
    return messages


def renew(tx: Tx, holder: str, lease: float) -> int:
    """Returns how many messages it still holds."""
    return tx.count(_HELD, by=holder, held_until=tx.now + lease)


def remove_held(tx: Tx, holder: str) -> int:
    return tx.count(_REMOVE_HELD, by=holder)


def remove(tx: Tx, ids: Sequence[int]) -> None:
    tx.delete(OutboxMessage.id, ids)


def give_back(tx: Tx, holder: str, pause: float) -> None:
    """Whatever the holder has not removed is tried again after the pause."""
    tx.run(_GIVE_BACK, by=holder, holder=None, held_until=tx.now + pause)
