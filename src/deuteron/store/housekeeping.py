"""Removes rows that have done their job. Each step is safe to run twice, and at any time."""

from collections.abc import Collection

import sqlalchemy as sa

from deuteron.store import tables as t
from deuteron.store.transaction import Tx, among

_BATCH = 1000
_NODE_LIFETIME = 3600
_UNWANTED_AFTER = 24 * 3600

_keys = t.generations.c
_IS_SPENT = sa.and_(
    _keys.gone_since < sa.bindparam("before"),
    _keys.pending_since.is_(None),
    _keys.frozen_since.is_(None),
)
_SPENT = sa.select(_keys.name).where(_IS_SPENT).limit(_BATCH)
_BURY = t.generations.delete().where(among(_keys.name), _IS_SPENT)

_messages = t.outbox.c
_SURPLUS = (
    sa.select(_messages.id)
    .where(_messages.peer == sa.bindparam("to"))
    .order_by(_messages.id.desc())
    .offset(sa.bindparam("most"))
    .limit(_BATCH)
)
_UNWANTED = (
    sa.select(_messages.id)
    .where(~among(_messages.peer), _messages.created_at < sa.bindparam("before"))
    .limit(_BATCH)
)


def bury_tombstones(tx: Tx, lifetime: float) -> bool:
    """Returns whether more may be left."""
    names = tx.values(_SPENT, before=tx.now - lifetime)
    tx.run(_BURY, among=list(names), before=tx.now - lifetime)
    return len(names) == _BATCH


def drop_surplus_messages(tx: Tx, peer: str, most: int) -> int:
    """Some of those that are older than the peer's newest `most`. Returns how many."""
    tx.delete(_messages.id, ids := tx.values(_SURPLUS, to=peer, most=most))
    return len(ids)


def drop_unwanted_messages(tx: Tx, peers: Collection[str]) -> int:
    """Some old ones for any other peer, which has been switched off. Returns how many."""
    ids = tx.values(_UNWANTED, among=list(peers), before=tx.now - _UNWANTED_AFTER)
    tx.delete(_messages.id, ids)
    return len(ids)


def tidy(tx: Tx) -> None:
    tx.run(t.quotas.delete().where(t.quotas.c.used == 0, t.quotas.c.own_limit.is_(None)))
    tx.run(t.nodes.delete().where(t.nodes.c.beat_at < tx.now - _NODE_LIFETIME))
    tx.run(t.locks.delete())
