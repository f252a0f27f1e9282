"""Each key's wanted and applied generation. A key is pending while the two differ."""

from collections.abc import Iterable, Mapping

import sqlalchemy as sa

from deuteron.model.keys import Key
from deuteron.store.tables import generations
from deuteron.store.transaction import Tx

# Younger keys are most likely in their own worker's hands.
ABANDONED_AFTER = 1.0

_c = generations.c
_generation = sa.bindparam("generation", type_=sa.BigInteger)

_CONFIRM = (
    generations.update()
    .where(_c.name == sa.bindparam("key"), _c.applied < _generation)
    .values(
        applied=_generation,
        pending_since=sa.case((_c.wanted == _generation, None), else_=_c.pending_since),
    )
)
_PENDING = (
    sa.select(_c.name)
    .where(_c.pending_since <= sa.bindparam("before"))
    .order_by(_c.pending_since)
    .limit(sa.bindparam("most"))
)
_MARK_ALL = generations.update().values(wanted=_c.wanted + 1, pending_since=sa.bindparam("now"))


def store_marks(tx: Tx) -> None:
    # One order for all writers spares them deadlocks.
    names, since = sorted(map(str, tx.marked)), tx.now - ABANDONED_AFTER * tx.hands_over
    rows = [{"name": name, "wanted": 1, "applied": 0, "pending_since": since} for name in names]
    if rows:
        tx.add_to(_c.wanted, *rows)


def hand_over(tx: Tx) -> None:
    """This process will not write NB itself, so the servers need not wait for it to."""
    tx.hands_over = True


def mark_all(tx: Tx) -> None:
    tx.run(_MARK_ALL, now=tx.now)


def read(tx: Tx, keys: Iterable[Key]) -> dict[Key, tuple[int, bool]]:
    """The wanted generation of each key that SQL has heard of, and whether it is pending."""
    return {
        Key.parse(row.name): (row.wanted, row.applied != row.wanted)
        for row in tx.select(_c.name, map(str, keys))
    }


def confirm(tx: Tx, applied: Mapping[Key, int]) -> None:
    """These generations are in NB. A key that has moved on meanwhile stays pending."""
    rows = [{"key": str(key), "generation": applied[key]} for key in sorted(applied, key=str)]
    tx.connection.execute(_CONFIRM, rows)


def pending_keys(tx: Tx, older_than: float = 0.0, most: int = 2**31 - 1) -> list[Key]:
    """The oldest first."""
    return _known_kinds(tx.values(_PENDING, before=tx.now - older_than, most=most))


def all_keys(tx: Tx) -> list[Key]:
    return _known_kinds(tx.values(sa.select(_c.name)))


def _known_kinds(names: Iterable[str]) -> list[Key]:
    keys = []
    for name in names:
        try:
            keys.append(Key.parse(name))
        except ValueError:
            continue  # A newer release wrote it, and will see to it.
    return keys
