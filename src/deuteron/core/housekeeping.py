"""Removes rows that have done their job. Each step is safe to run twice, and at any time."""

from collections.abc import Collection

import sqlalchemy as sa

from deuteron.core.db.common_statements import in_list
from deuteron.core.db.tables import (
    IdempotencyKey,
    Job,
    KeyGeneration,
    NamedLock,
    Node,
    OutboxMessage,
    QuotaUsage,
)
from deuteron.core.db.transaction import Tx

_BATCH = 1000
_NODE_LIFETIME = 3600
_UNWANTED_AFTER = 24 * 3600

_IS_EXPIRED = sa.and_(
    KeyGeneration.gone_since < sa.bindparam("before"),
    KeyGeneration.pending_since.is_(None),
    KeyGeneration.frozen_since.is_(None),
)
_EXPIRED = sa.select(KeyGeneration.name).where(_IS_EXPIRED).limit(_BATCH)
_DELETE_EXPIRED = KeyGeneration.table.delete().where(in_list(KeyGeneration.name), _IS_EXPIRED)

_SURPLUS = (
    sa.select(OutboxMessage.id)
    .where(OutboxMessage.recipient == sa.bindparam("to"))
    .order_by(OutboxMessage.id.desc())
    .offset(sa.bindparam("most"))
    .limit(_BATCH)
)
_UNWANTED = (
    sa.select(OutboxMessage.id)
    .where(~in_list(OutboxMessage.recipient), OutboxMessage.created_at < sa.bindparam("before"))
    .limit(_BATCH)
)


def delete_tombstones(tx: Tx, lifetime: float) -> bool:
    """Returns whether more may be left."""
    names = tx.values(_EXPIRED, before=tx.now - lifetime)
    tx.run(_DELETE_EXPIRED, in_list=list(names), before=tx.now - lifetime)
    return len(names) == _BATCH


def delete_idempotency_keys(tx: Tx, lifetime: float) -> bool:
    """Returns whether more may be left."""
    is_expired = IdempotencyKey.created_at < tx.now - lifetime
    if ids := tx.values(sa.select(IdempotencyKey.id).where(is_expired).limit(_BATCH)):
        # A create may have taken an expired key again meanwhile.
        delete = IdempotencyKey.table.delete().where(in_list(IdempotencyKey.id), is_expired)
        tx.run(delete, in_list=ids)
    return len(ids) == _BATCH


def drop_surplus_messages(tx: Tx, recipient: str, most: int) -> int:
    """Some of those that are older than the recipient's newest `most`. Returns how many."""
    tx.delete(OutboxMessage.id, ids := tx.values(_SURPLUS, to=recipient, most=most))
    return len(ids)


def drop_unwanted_messages(tx: Tx, recipients: Collection[str]) -> int:
    """Some old ones for any other recipient, which has been switched off. Returns how many."""
    ids = tx.values(_UNWANTED, in_list=list(recipients), before=tx.now - _UNWANTED_AFTER)
    tx.delete(OutboxMessage.id, ids)
    return len(ids)


def delete_unused_rows(tx: Tx) -> bool:
    """Returns whether more may be left."""
    counts = []
    for column, is_unused in (
        (QuotaUsage.project_id, (QuotaUsage.used == 0) & QuotaUsage.own_limit.is_(None)),
        (Node.id, Node.beat_at < tx.now - _NODE_LIFETIME),
        (Job.id, Job.created_at < tx.now - _UNWANTED_AFTER),
        (NamedLock.name, sa.true()),
    ):
        # Found by a plain read, so that only these rows are locked.
        if found := tx.values(sa.select(column).where(is_unused).limit(_BATCH)):
            tx.run(column.table.delete().where(in_list(column), is_unused), in_list=found)
        counts.append(len(found))
    return _BATCH in counts
