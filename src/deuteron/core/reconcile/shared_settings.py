"""The settings that shape rows live in SQL, so workers with different files never fight over one.

The files that were saved last win. Whoever changes the settings starts a rollout.
"""

import logging
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import msgspec
import sqlalchemy as sa

from deuteron.core import clock
from deuteron.core.config.feature_options import RowSettings
from deuteron.core.db.tables import SharedSettings
from deuteron.core.db.transaction import Contended, Tx
from deuteron.core.keys import CLOUD, Key
from deuteron.core.ovn.rows import PROJECTION_VERSION

log = logging.getLogger(__name__)

_NAME = "rows"
_WHEN = "rows published"

# This row exists during a rollout, and names the last key that has been checked.
ROLLOUT = "rollout"

_CURRENT = sa.select(
    SharedSettings.name, SharedSettings.projection_version, sa.cast(SharedSettings.body, sa.String)
).where(SharedSettings.name.in_([sa.literal(_NAME), sa.literal(ROLLOUT)]))


class Published(NamedTuple):
    settings: RowSettings
    # None: there is no rollout.
    rolled_out_to: str | None

    def has_yet_to_reach(self, key: Key) -> bool:
        return self.rolled_out_to is not None and str(key) > self.rolled_out_to


class Outdated(Exception):
    """A newer release runs on this database. It will write the rows."""


def publish(tx: Tx, settings: RowSettings, saved_at: float) -> bool:
    """Returns whether these files are the newest."""
    ours = SharedSettings(
        name=_NAME, projection_version=PROJECTION_VERSION, saved_at=saved_at, body=settings.values
    )
    if (current := tx.find(SharedSettings.name, _NAME)) is None:
        tx.insert(ours)
        tx.marked.add(CLOUD)
        _note_time(tx)
        return True
    if current.projection_version > PROJECTION_VERSION:
        log.warning("A newer release has run on this database; this one leaves OVN to it")
        return False
    is_newest = saved_at >= current.saved_at or _has_clock_stepped_back(tx)
    if is_newest and saved_at != current.saved_at:
        _note_time(tx)
    if not is_newest:
        if differing := [n for n, value in current.body.items() if ours.body.get(n) != value]:
            log.warning(
                "Newer files have set %s, and their values stay; touch this server's file and "
                "restart to use its own",
                ", ".join(differing),
            )
        ours = replace(ours, saved_at=current.saved_at, body=ours.body | current.body)
    unchanged = SharedSettings.table.update().where(
        SharedSettings.name == _NAME,
        SharedSettings.saved_at == current.saved_at,
        SharedSettings.projection_version == current.projection_version,
    )
    if not tx.count(unchanged.values(vars(ours))):
        raise Contended
    if (ours.body, PROJECTION_VERSION) != (current.body, current.projection_version):
        tx.delete(SharedSettings.name, [ROLLOUT])
        tx.insert(SharedSettings(name=ROLLOUT, saved_at=tx.now, body={"after": ""}))
    return is_newest


def _note_time(tx: Tx) -> None:
    tx.delete(SharedSettings.name, [_WHEN])
    tx.insert(SharedSettings(name=_WHEN, saved_at=tx.now))


def stored(tx: Tx) -> RowSettings | None:
    """Whichever release has published them."""
    return next((_decode(body) for name, _, body in tx.all(_CURRENT) if name == _NAME), None)


def _has_clock_stepped_back(tx: Tx) -> bool:
    """Then a file that was saved later has the earlier time."""
    return any(
        row.saved_at > tx.now + clock.TOLERANCE for row in tx.select(SharedSettings.name, [_WHEN])
    )


def is_published(tx: Tx) -> bool:
    return bool(stored_version(tx))


def stored_version(tx: Tx) -> int:
    """Of the projections. 0 before the first server has run."""
    return next((row.projection_version for row in tx.select(SharedSettings.name, [_NAME])), 0)


def load(tx: Tx) -> Published:
    rows = {name: (version, body) for name, version, body in tx.all(_CURRENT)}
    version, body = rows[_NAME]
    if version > PROJECTION_VERSION:
        raise Outdated("a newer release writes the rows")
    after = msgspec.json.decode(rows[ROLLOUT][1])["after"] if ROLLOUT in rows else None
    return Published(_decode(body), after)


@lru_cache(maxsize=1)
def _decode(body: str) -> RowSettings:
    return RowSettings(msgspec.json.decode(body))
