"""Each key's wanted and applied generation. A key is pending while the two differ."""

import sys
from collections.abc import Iterable, Mapping
from itertools import groupby
from typing import NamedTuple

import sqlalchemy as sa

from deuteron.model.keys import Key
from deuteron.store.tables import generations
from deuteron.store.transaction import Tx, among, chunks

# Younger keys are most likely in their own worker's hands.
ABANDONED_AFTER = 1.0

_c = generations.c
_generation = sa.bindparam("generation", type_=sa.BigInteger)
_now = sa.bindparam("now", type_=sa.Double)

_STANDING = (
    sa.select(*_c["name", "wanted", "applied", "frozen_since"])
    .where(among(_c.name))
    .order_by(_c.name)
)
_THE_KEY = generations.update().where(_c.name == sa.bindparam("key"))
_CONFIRM = (
    generations.update()
    .where(among(_c.name), _c.applied < _generation)
    .values(
        applied=_generation,
        applied_at=_now,
        pending_since=sa.case((_c.wanted == _generation, None), else_=_c.pending_since),
        gone_since=sa.bindparam("gone"),
    )
)
_PENDING = (
    sa.select(_c.name)
    .where(_c.pending_since <= sa.bindparam("before"), _c.frozen_since.is_(None))
    .order_by(_c.pending_since)
    .limit(sa.bindparam("most"))
)
_MARK_ALL = (
    generations.update()
    .where(_c.gone_since.is_(None))
    .values(wanted=_c.wanted + 1, pending_since=sa.func.coalesce(_c.pending_since, _now))
)
_FREEZE = _THE_KEY.where(_c.applied < _generation).values(frozen_since=_now)
_THAW = _THE_KEY.values(
    frozen_since=None, wanted=sa.case((_c.wanted < _generation, _generation), else_=_c.wanted)
)
_FROZEN = sa.select(_c.name).where(_c.frozen_since.is_not(None)).limit(sa.bindparam("most"))


class Generation(NamedTuple):
    wanted: int
    applied: int
    is_frozen: bool

    @property
    def is_pending(self) -> bool:
        return self.applied != self.wanted


def store_marks(tx: Tx) -> None:
    # One order for all writers spares them deadlocks.
    names, since = sorted(map(str, tx.marked)), tx.now - ABANDONED_AFTER * tx.hands_over
    if names:
        tx.add_to(_c.wanted, *(_new(name, 1, since) for name in names))


def inherit(tx: Tx, in_nb: Mapping[Key, int]) -> None:
    """These new keys are as NB has them. Rows that Neutron wrote have generation 0."""
    rows = ({"name": str(key), "wanted": n, "applied": n} for key, n in in_nb.items())
    tx.insert(generations, *rows)


def unchanged_since_adoption(tx: Tx) -> list[Key]:
    return _known_kinds(tx.values(sa.select(_c.name).where(_c.wanted == 0)))


def hand_over(tx: Tx) -> None:
    """This process will not write NB itself, so the servers need not wait for it to."""
    tx.hands_over = True


def mark_all(tx: Tx) -> None:
    tx.run(_MARK_ALL, now=tx.now)


def expect(tx: Tx, keys: Iterable[Key]) -> None:
    tx.expect_in(_STANDING, map(str, keys))


def read(tx: Tx, keys: Iterable[Key]) -> dict[Key, Generation]:
    """Of each key that SQL has heard of."""
    named = {str(key): key for key in keys}
    return {
        named[name]: Generation(wanted, applied, frozen_since is not None)
        for name, wanted, applied, frozen_since in tx.all_in(_STANDING, named)
    }


def confirm(tx: Tx, applied: Mapping[Key, tuple[int, bool]]) -> None:
    """These generations are in NB, some of resources that are gone. Later ones stay pending."""
    # In the order of their names, as `store_marks` locks them. Neighbours are mostly alike.
    ordered = sorted(applied, key=str)
    for (generation, is_gone), alike in groupby(ordered, applied.__getitem__):
        times = {"now": tx.now, "gone": tx.now if is_gone else None}
        for names in chunks(map(str, alike)):
            tx.run(_CONFIRM, among=names, generation=generation, **times)


def freeze(tx: Tx, in_nb: Mapping[Key, int]) -> None:
    """Unless SQL has meanwhile got as far."""
    rows = [{"key": str(key), "generation": in_nb[key], "now": tx.now} for key in sorted(in_nb)]
    tx.run_each(_FREEZE, rows)


def overrule(tx: Tx, in_nb: Mapping[Key, int]) -> None:
    """SQL's state is to replace whatever NB has. A key that SQL lacks becomes a tombstone."""
    tx.add_to(_c.wanted, *(_new(str(key), 0, tx.now) for key in sorted(in_nb)))
    tx.run_each(_THAW, [{"key": str(key), "generation": in_nb[key]} for key in sorted(in_nb)])
    tx.marked.update(in_nb)


def pending_keys(tx: Tx, older_than: float = 0.0, most: int = 2**31 - 1) -> list[Key]:
    """The oldest first, and none that is frozen."""
    # Another host's clock may be ahead of ours.
    before = tx.now - older_than if older_than else sys.float_info.max
    return _known_kinds(tx.values(_PENDING, before=before, most=most))


def frozen_keys(tx: Tx, most: int = 2**31 - 1) -> list[Key]:
    return _known_kinds(tx.values(_FROZEN, most=most))


def all_keys(tx: Tx) -> list[Key]:
    return _known_kinds(tx.values(sa.select(_c.name)))


def _new(name: str, wanted: int, since: float) -> dict[str, object]:
    return {"name": name, "wanted": wanted, "applied": 0, "pending_since": since}


def _known_kinds(names: Iterable[str]) -> list[Key]:
    keys = []
    for name in names:
        try:
            keys.append(Key.parse(name))
        except ValueError:
            continue  # A newer release wrote it, and will see to it.
    return keys
