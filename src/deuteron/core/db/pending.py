"""Each key's wanted and applied generation. A key is pending while the two differ."""

import sys
from collections.abc import Iterable, Mapping
from itertools import groupby
from typing import NamedTuple

import sqlalchemy as sa

from deuteron.core.db.common_statements import in_list
from deuteron.core.db.tables import KeyGeneration
from deuteron.core.db.transaction import Tx, chunks
from deuteron.core.keys import Key

# Younger keys are most likely in their own worker's hands.
ABANDONED_AFTER = 1.0

_generation = sa.bindparam("generation", type_=sa.BigInteger)
_now = sa.bindparam("now", type_=sa.Double)

_GENERATIONS = (
    sa.select(
        KeyGeneration.name, KeyGeneration.wanted, KeyGeneration.applied, KeyGeneration.frozen_since
    )
    .where(in_list(KeyGeneration.name))
    .order_by(KeyGeneration.name)
)
_THE_KEY = KeyGeneration.table.update().where(KeyGeneration.name == sa.bindparam("key"))
_CONFIRM = (
    KeyGeneration.table.update()
    .where(in_list(KeyGeneration.name), KeyGeneration.applied < _generation)
    .values(
        applied=_generation,
        applied_at=_now,
        pending_since=sa.case(
            (KeyGeneration.wanted == _generation, None), else_=KeyGeneration.pending_since
        ),
        gone_since=sa.bindparam("gone"),
    )
)
_PENDING = (
    sa.select(KeyGeneration.name)
    .where(
        KeyGeneration.pending_since <= sa.bindparam("before"), KeyGeneration.frozen_since.is_(None)
    )
    .order_by(KeyGeneration.pending_since)
    .limit(sa.bindparam("most"))
)
_AFTER = (
    sa.select(KeyGeneration.name)
    .where(KeyGeneration.name > sa.bindparam("after"))
    .order_by(KeyGeneration.name)
    .limit(sa.bindparam("most"))
)
_LIVE_AFTER = _AFTER.where(KeyGeneration.gone_since.is_(None))

_STARTING_WITH = sa.select(KeyGeneration.name).where(
    KeyGeneration.name >= sa.bindparam("low"), KeyGeneration.name < sa.bindparam("high")
)

_TIMES = (
    sa.select(KeyGeneration.pending_since)
    .where(KeyGeneration.pending_since.between(sa.bindparam("after"), sa.bindparam("before")))
    .distinct()
)

_WITH_TIMES = sa.select(KeyGeneration.pending_since, KeyGeneration.name).where(
    KeyGeneration.frozen_since.is_(None)
)

_PENDING_SINCE = _WITH_TIMES.where(in_list(KeyGeneration.pending_since))

_since = sa.bindparam("since", type_=sa.Double)

_PAGE = (
    _WITH_TIMES.where(
        KeyGeneration.pending_since.between(_since, sa.bindparam("before")),
        (KeyGeneration.pending_since > _since) | (KeyGeneration.name > sa.bindparam("after")),
    )
    .order_by(KeyGeneration.pending_since, KeyGeneration.name)
    .limit(sa.bindparam("most"))
)

# A position among the pending keys: since when, and which.
Cursor = tuple[float, str]

FIRST_PAGE: Cursor = (0.0, "")


_FREEZE = _THE_KEY.where(KeyGeneration.applied < _generation).values(frozen_since=_now)
_THAW = _THE_KEY.values(
    frozen_since=None,
    wanted=sa.case((KeyGeneration.wanted < _generation, _generation), else_=KeyGeneration.wanted),
)
_FROZEN = (
    sa.select(KeyGeneration.name)
    .where(KeyGeneration.frozen_since.is_not(None))
    .limit(sa.bindparam("most"))
)


class Generation(NamedTuple):
    wanted: int
    applied: int
    is_frozen: bool

    @property
    def is_pending(self) -> bool:
        return self.applied != self.wanted

    @property
    def has_been_written(self) -> bool:
        return bool(self.applied) or not self.is_pending


def store_marks(tx: Tx) -> None:
    # One order for all writers spares them deadlocks.
    names, since = sorted(map(str, tx.marked)), tx.now - ABANDONED_AFTER * tx.leaves_keys_to_servers
    if names:
        tx.add_to(KeyGeneration.wanted, *(_new(name, 1, since) for name in names))


def inherit(tx: Tx, in_nb: Mapping[Key, int]) -> None:
    """These new keys are as NB has them. Rows that Neutron wrote have generation 0."""
    tx.insert(*(KeyGeneration(name=str(key), wanted=n, applied=n) for key, n in in_nb.items()))


def unchanged_since_adoption(tx: Tx) -> list[Key]:
    return _keys(tx.values(sa.select(KeyGeneration.name).where(KeyGeneration.wanted == 0)))


def read(tx: Tx, keys: Iterable[Key]) -> dict[Key, Generation]:
    """Of each key that SQL has heard of."""
    named = {str(key): key for key in keys}
    return {
        named[name]: Generation(wanted, applied, frozen_since is not None)
        for name, wanted, applied, frozen_since in tx.all_in(_GENERATIONS, named)
    }


def confirm(tx: Tx, applied: Mapping[Key, tuple[int, bool]]) -> None:
    """These generations are in NB, some of resources that are gone. Later ones stay pending."""
    # In the order of their names, as `store_marks` locks them. Neighbours are mostly alike.
    ordered = sorted(applied, key=str)
    for (generation, is_gone), alike in groupby(ordered, applied.__getitem__):
        times = {"now": tx.now, "gone": tx.now if is_gone else None}
        for names in chunks(map(str, alike)):
            tx.run(_CONFIRM, in_list=names, generation=generation, **times)


def freeze(tx: Tx, in_nb: Mapping[Key, int]) -> None:
    """Unless SQL has meanwhile got as far."""
    rows = [{"key": str(key), "generation": in_nb[key], "now": tx.now} for key in sorted(in_nb)]
    tx.run_each(_FREEZE, rows)


def overrule(tx: Tx, in_nb: Mapping[Key, int]) -> None:
    """SQL's state is to replace whatever NB has. A key that SQL lacks becomes a tombstone."""
    tx.add_to(KeyGeneration.wanted, *(_new(str(key), 0, tx.now) for key in sorted(in_nb)))
    tx.run_each(_THAW, [{"key": str(key), "generation": in_nb[key]} for key in sorted(in_nb)])
    tx.marked.update(in_nb)


def pending_keys(tx: Tx, older_than: float = 0.0, most: int = 2**31 - 1) -> list[Key]:
    """The oldest first, and none that is frozen."""
    # Another host's clock may be ahead of ours.
    before = tx.now - older_than if older_than else sys.float_info.max
    return _keys(tx.values(_PENDING, before=before, most=most))


def frozen_keys(tx: Tx, most: int = 2**31 - 1) -> list[Key]:
    return _keys(tx.values(_FROZEN, most=most))


def times_of_abandoned(tx: Tx, seconds: float) -> set[float]:
    """Since when keys are pending that have become abandoned within the last seconds."""
    before = tx.now - ABANDONED_AFTER
    return set(filter(None, tx.values(_TIMES, after=before - seconds, before=before)))


def keys_pending_since(tx: Tx, times: Iterable[float]) -> dict[float, list[Key]]:
    found: dict[float, list[Key]] = {}
    for since, name in tx.all_in(_PENDING_SINCE, times):
        found.setdefault(since or 0.0, []).append(Key.parse(name))
    return found


def page_of_abandoned(tx: Tx, after: Cursor, most: int) -> tuple[list[Key], Cursor]:
    """With the next page's cursor. The first follows the last."""
    rows = tx.all(_PAGE, since=after[0], after=after[1], before=tx.now - ABANDONED_AFTER, most=most)
    cursor = (rows[-1][0] or 0.0, rows[-1][1]) if len(rows) == most else FIRST_PAGE
    return _keys(name for _, name in rows), cursor


def keys_starting_with(tx: Tx, prefixes: Iterable[str]) -> list[Key]:
    # No name has a character after the tilde.
    ranges = (tx.values(_STARTING_WITH, low=each, high=f"{each}\x7f") for each in prefixes)
    return _keys(name for names in ranges for name in names)


def keys_after(tx: Tx, name: str, most: int) -> list[Key]:
    return _keys(tx.values(_AFTER, after=name, most=most))


def live_keys_after(tx: Tx, name: str, most: int) -> list[Key]:
    """In the order of their names, and without tombstones."""
    return _keys(tx.values(_LIVE_AFTER, after=name, most=most))


def all_keys(tx: Tx) -> list[Key]:
    return _keys(tx.values(sa.select(KeyGeneration.name)))


def _new(name: str, wanted: int, since: float) -> KeyGeneration:
    return KeyGeneration(name=name, wanted=wanted, pending_since=since)


def _keys(names: Iterable[str]) -> list[Key]:
    return [Key.parse(name) for name in names]
