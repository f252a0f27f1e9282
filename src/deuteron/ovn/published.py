"""The settings that shape rows live in SQL, so workers with different files never fight over one.

The files that were saved last win. Whoever changes the settings marks every key.
"""

import logging
from functools import lru_cache

import msgspec
import sqlalchemy as sa

from deuteron.config.settings import RowSettings
from deuteron.model.keys import GLOBAL_KEY
from deuteron.ovn.rows.row import PROJECTION_VERSION
from deuteron.store import clock, pending
from deuteron.store.tables import ROW_SETTINGS, published_settings
from deuteron.store.transaction import Contended, Record, Tx

log = logging.getLogger(__name__)

_NAME = ROW_SETTINGS
# This row only says when those settings were published.
_WHEN = "rows published"
_c = published_settings.c
_CURRENT = sa.select(_c.projection_version, sa.cast(_c.body, sa.String)).where(_c.name == _NAME)


class Outdated(Exception):
    """A newer release runs on this database. It will write the rows."""


def publish(tx: Tx, settings: RowSettings, saved_at: float) -> bool:
    """Returns whether these files are the newest."""
    body = msgspec.json.decode(msgspec.json.encode(settings))
    ours = {"projection_version": PROJECTION_VERSION, "saved_at": saved_at, "body": body}
    current = next(iter(tx.select(_c.name, [_NAME])), None)
    if current is None:
        tx.insert(published_settings, {"name": _NAME, **ours})
        tx.marked.add(GLOBAL_KEY)
        _note_time(tx)
        return True
    if current.projection_version > PROJECTION_VERSION:
        log.warning("A newer release has run on this database; this one leaves OVN to it")
        return False
    is_newest = saved_at >= current.saved_at or _has_clock_stepped_back(tx)
    if is_newest and saved_at != current.saved_at:
        _note_time(tx)
    if not is_newest:
        differing = [name for name, value in current.body.items() if body.get(name) != value]
        if differing:
            log.warning(
                "Newer files have set %s, and their values stay; touch this server's file and "
                "restart to use its own",
                ", ".join(differing),
            )
        ours |= {"saved_at": current.saved_at, "body": body | current.body}
    unchanged = published_settings.update().where(
        _c.name == _NAME,
        _c.saved_at == current.saved_at,
        _c.projection_version == current.projection_version,
    )
    if not tx.count(unchanged.values(ours)):
        raise Contended
    if (ours["body"], PROJECTION_VERSION) != (current.body, current.projection_version):
        pending.mark_all(tx)
    return bool(is_newest)


def _note_time(tx: Tx) -> None:
    tx.delete(_c.name, [_WHEN])
    row = {"name": _WHEN, "projection_version": 0, "saved_at": tx.now, "body": {}}
    tx.insert(published_settings, row)


def _has_clock_stepped_back(tx: Tx) -> bool:
    """Then a file that was saved later has the earlier time."""
    return any(row.saved_at > tx.now + clock.TOLERANCE for row in tx.select(_c.name, [_WHEN]))


def is_published(tx: Tx) -> bool:
    return bool(tx.select(_c.name, [_NAME]))


def expect(tx: Tx) -> None:
    tx.expect(_CURRENT)


def load(tx: Tx) -> RowSettings:
    ((_, body),) = require_ours(tx)
    return _decode(body)


def require_ours(tx: Tx) -> list[Record]:
    found = tx.all(_CURRENT)
    if any(version > PROJECTION_VERSION for version, _ in found):
        raise Outdated("a newer release writes the rows")
    return found


@lru_cache(maxsize=1)
def _decode(body: str) -> RowSettings:
    return msgspec.json.decode(body, type=RowSettings)
