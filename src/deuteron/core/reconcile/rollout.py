"""After new settings or a new projection version, checks every key once, a page at a time.

No key gets a new generation for it, so only the rows that differ are written.
"""

import asyncio
import contextlib
from functools import partial
from typing import NoReturn

from deuteron.core import loops
from deuteron.core.db import pending
from deuteron.core.db.database import Database
from deuteron.core.db.tables import SharedSettings
from deuteron.core.db.transaction import Tx
from deuteron.core.keys import Key
from deuteron.core.reconcile import shared_settings
from deuteron.core.reconcile.reconciler import Reconciler

_PAGE = 500
_POLL_INTERVAL = 1.0


def current(tx: Tx) -> SharedSettings | None:
    return tx.find(SharedSettings.name, shared_settings.ROLLOUT)


async def run(database: Database, reconciler: Reconciler) -> NoReturn:
    async def step() -> None:
        if (page := await database.read(_next_page)) is None:
            await asyncio.sleep(_POLL_INTERVAL)
            return
        rollout, keys = page
        failed = await reconciler.enqueue_urgent(keys, "rollout")
        await database.write(partial(_advance, rollout=rollout, keys=keys, failed=failed))

    await loops.forever("Rolling out new settings", step)


def _next_page(tx: Tx) -> tuple[SharedSettings, list[Key]] | None:
    with contextlib.suppress(shared_settings.Outdated):
        if rollout := current(tx):
            shared_settings.load(tx)
            return rollout, pending.live_keys_after(tx, rollout.body["after"], _PAGE)
    return None


def _advance(tx: Tx, rollout: SharedSettings, keys: list[Key], failed: set[Key]) -> None:
    # Still newer settings start another rollout, with another time.
    same = (SharedSettings.name == rollout.name) & (SharedSettings.saved_at == rollout.saved_at)
    table = SharedSettings.table
    if len(keys) < _PAGE:
        is_current = tx.count(table.delete().where(same))
    else:
        is_current = tx.count(table.update().where(same), body={"after": str(keys[-1])})
    if is_current:
        # As pending keys they are tried again, and `doctor` shows them.
        tx.marked.update(key for key, its in pending.read(tx, failed).items() if not its.is_frozen)
