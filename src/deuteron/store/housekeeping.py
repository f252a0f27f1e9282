"""Removes rows that have done their job. Each step is safe to run twice, and at any time."""

import sqlalchemy as sa

from deuteron.store import tables as t
from deuteron.store.transaction import Tx, among

_BATCH = 1000
_NODE_LIFETIME = 3600

_keys = t.generations.c
_IS_SPENT = sa.and_(
    _keys.gone_since < sa.bindparam("before"),
    _keys.pending_since.is_(None),
    _keys.frozen_since.is_(None),
)
_SPENT = sa.select(_keys.name).where(_IS_SPENT).limit(_BATCH)
_BURY = t.generations.delete().where(among(_keys.name), _IS_SPENT)


def bury_tombstones(tx: Tx, lifetime: float) -> bool:
    """Returns whether more may be left."""
    names = tx.values(_SPENT, before=tx.now - lifetime)
    tx.run(_BURY, among=list(names), before=tx.now - lifetime)
    return len(names) == _BATCH


def tidy(tx: Tx) -> None:
    tx.run(t.quotas.delete().where(t.quotas.c.used == 0, t.quotas.c.own_limit.is_(None)))
    tx.run(t.nodes.delete().where(t.nodes.c.beat_at < tx.now - _NODE_LIFETIME))
    tx.run(t.locks.delete())
