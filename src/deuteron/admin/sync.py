"""Compares NB with SQL, and in repair mode makes SQL win."""

import asyncio
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeVar

import uvloop

from deuteron.admin.database import AdminDatabase
from deuteron.core import loops
from deuteron.core.config.settings import ServerSettings
from deuteron.core.errors import CannotStart
from deuteron.core.keys import Key
from deuteron.core.reconcile import shared_settings
from deuteron.core.reconcile.sync import Finding, Progress
from deuteron.core.reconcile.writer import NorthWriter
from deuteron.core.resources import derived
from deuteron.core.resources.context import Context
from deuteron.core.text import escape_control
from deuteron.features.ports import ovs_migration

T = TypeVar("T")

_SECONDS_TO_CONNECT = 60


# Shows the progress of the step with this title.
Steps = Callable[[str], AbstractContextManager[Progress]]


class SyncResult(NamedTuple):
    found: list[Finding]
    left: list[Finding]
    # Why SQL may not be the right one.
    doubt: str
    # How many of each kind came from ML2/OVS. Only in the mode `migrate`.
    converted: dict[str, int] | None = None


def synchronise(database: AdminDatabase, mode: str, resource: str, steps: Steps) -> SyncResult:
    """`resource`: the start of the ids to look at."""
    if not database.read(lambda ctx: shared_settings.is_published(ctx.tx)):
        raise CannotStart("No server has run on this database yet; start `deuteron serve` first")
    converted = _migrate(database) if mode == "migrate" else None
    gaps = gaps_left = _gaps(database, resource)
    if gaps and mode != "log":
        database.commit(partial(derived.repair, id_prefix=resource))
        gaps_left = _gaps(database, resource)
    result = uvloop.run(_sync(database.settings, mode, resource, steps))
    return SyncResult(gaps + result.found, gaps_left + result.left, result.doubt, converted)


def _gaps(database: AdminDatabase, resource: str) -> list[Finding]:
    """What SQL itself lacks."""
    gaps = database.read(partial(derived.gaps, id_prefix=resource))
    return [Finding(gap.key, "incomplete", [], gap.reason) for gap in gaps]


def _migrate(database: AdminDatabase) -> dict[str, int]:
    async def write(work: Callable[[Context], T]) -> T:
        return database.commit(work).result

    return uvloop.run(ovs_migration.migrate(write))


async def _sync(settings: ServerSettings, mode: str, resource: str, steps: Steps) -> SyncResult:
    writer = NorthWriter(settings)
    # Unlike a server, it has no requests to leave time for.
    writer.sync = replace(writer.sync, lanes=2)
    tasks = [asyncio.create_task(writer.north.run())]
    try:
        if not await loops.wait(writer.north.connected, _SECONDS_TO_CONNECT):
            raise CannotStart(
                f"No Northbound database at {', '.join(settings.ovsdb.ovn_nb_connection)}"
            )
        await writer.restore_guard.judge()
        keys = _chosen(await writer.sync.all_keys(), resource)
        with steps("Comparing") as progress:
            found = left = await writer.sync.compare(keys, progress)
        if mode != "log":
            # The operator has judged.
            writer.restore_guard.is_judged.set()
            writer.north.on_load.append(writer.restore_guard.is_judged.set)
            tasks.append(asyncio.create_task(writer.reconciler.run()))
            with steps("Repairing") as progress:
                await writer.sync.repair([finding.key for finding in found], progress)
            left = await writer.sync.compare([finding.key for finding in found])
            if not (resource or left):
                await writer.restore_guard.claim()
        return SyncResult(found, left, writer.restore_guard.doubt)
    except shared_settings.Outdated:
        raise CannotStart("A newer release has run on this database; sync with that one") from None
    finally:
        for task in tasks:
            task.cancel()
        writer.database.close()


def _chosen(keys: set[Key], resource: str) -> set[Key]:
    if resource and not (keys := {key for key in keys if key.id.startswith(resource)}):
        raise CannotStart(
            f"Neither SQL nor NB knows a resource with the id {escape_control(resource)}"
        )
    return keys
