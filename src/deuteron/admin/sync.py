"""Compares NB with SQL, and in repair mode makes SQL win."""

import asyncio
import contextlib
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeVar

import uvloop

from deuteron.admin.database import AdminDatabase
from deuteron.core import loops
from deuteron.core.cluster import jobs
from deuteron.core.config.settings import ServerSettings
from deuteron.core.db.database import Database
from deuteron.core.errors import CannotStart, Unavailable
from deuteron.core.ovsdb.session import Disconnected
from deuteron.core.reconcile import shared_settings, sync_job
from deuteron.core.reconcile.sync import Finding
from deuteron.core.reconcile.writer import NorthWriter
from deuteron.core.resources import derived
from deuteron.core.resources.context import Context
from deuteron.features.ports import ovs_migration

T = TypeVar("T")

_SECONDS_TO_CONNECT = 60


class SyncResult(NamedTuple):
    found: list[Finding]
    left: list[Finding]
    # Why SQL may not be the right one.
    doubt: str
    # How many of each kind came from ML2/OVS. Only in the mode `migrate`.
    converted: dict[str, int] | None = None


def synchronise(
    database: AdminDatabase, mode: str, resource: str, progress: jobs.Progress
) -> SyncResult:
    """`resource`: the start of the ids to look at."""
    if not database.read(lambda ctx: shared_settings.is_published(ctx.tx)):
        raise CannotStart("No server has run on this database yet; start `deuteron serve` first")
    converted = _migrate(database) if mode == "migrate" else None
    gaps = gaps_left = _gaps(database, resource)
    if gaps and mode != "log":
        database.commit(partial(derived.repair, id_prefix=resource))
        gaps_left = _gaps(database, resource)
    result = uvloop.run(_sync(database.settings, mode, resource, progress))
    return SyncResult(gaps + result.found, gaps_left + result.left, result.doubt, converted)


def _gaps(database: AdminDatabase, resource: str) -> list[Finding]:
    """What SQL itself lacks."""
    gaps = database.read(partial(derived.gaps, id_prefix=resource))
    return [Finding(gap.key, "incomplete", [], gap.reason) for gap in gaps]


def _migrate(database: AdminDatabase) -> dict[str, int]:
    async def write(work: Callable[[Context], T]) -> T:
        return database.commit(work).result

    return uvloop.run(ovs_migration.migrate(write))


async def _sync(
    settings: ServerSettings, mode: str, resource: str, progress: jobs.Progress
) -> sync_job.Outcome:
    request = {"job": "sync", "mode": mode, "id": resource}
    with (
        contextlib.closing(Database(settings.database)) as database,
        contextlib.suppress(jobs.NoWorker, Unavailable),
    ):
        return await jobs.ask(
            database, jobs.label_of(settings), request, sync_job.Outcome, progress
        )
    return await _sync_alone(settings, mode, resource, progress)


async def _sync_alone(
    settings: ServerSettings, mode: str, resource: str, progress: jobs.Progress
) -> sync_job.Outcome:
    writer = NorthWriter(settings)
    tasks = [asyncio.create_task(writer.north.run())]
    try:
        if not await loops.wait(writer.north.connected, _SECONDS_TO_CONNECT):
            raise CannotStart(
                f"No Northbound database at {', '.join(settings.ovsdb.ovn_nb_connection)}"
            )
        if mode != "log":
            # The operator has judged.
            writer.restore_guard.is_judged.set()
            writer.north.on_load.append(writer.restore_guard.is_judged.set)
            tasks.append(asyncio.create_task(writer.reconciler.run()))
        return await sync_job.run(writer, mode, resource, progress)
    except shared_settings.Outdated:
        raise CannotStart("A newer release has run on this database; sync with that one") from None
    except Disconnected as error:
        raise CannotStart(f"The Northbound database has gone away: {error}") from None
    finally:
        for task in tasks:
            task.cancel()
        writer.database.close()
