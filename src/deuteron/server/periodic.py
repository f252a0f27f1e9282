"""The tasks of the one worker that is the leader. Each is safe to run twice."""

import asyncio
from collections.abc import Callable, Collection
from functools import partial

from deuteron.core import housekeeping
from deuteron.core.cluster import leader
from deuteron.core.db import pending
from deuteron.core.history import expiry
from deuteron.core.reconcile.writer import NorthWriter
from deuteron.core.resources import derived
from deuteron.core.resources.context import SYSTEM, Context
from deuteron.core.runner import TransactionRunner
from deuteron.features.ports import ovs_migration
from deuteron.integrations import backlog

_SECONDS_BETWEEN_ROUNDS = 300.0


def tasks(
    runner: TransactionRunner, writer: NorthWriter, recipients: Collection[str]
) -> list[leader.Task]:
    """`recipients`: the services to which the files let the outbox deliver."""
    options, database, guard = runner.settings.reconciling, writer.database, writer.restore_guard

    is_first = True

    async def repair_derived() -> None:
        nonlocal is_first
        await guard.is_judged.wait()
        # SQL from a backup does not know which addresses newer ports have.
        if (is_first or options.heal_drift) and not (guard.doubt or guard.has_frozen_keys):
            await runner.write(SYSTEM, derived.repair)
        is_first = False

    async def sweep() -> None:
        """In case a worker is alive, but does not do its share."""
        await asyncio.sleep(_SECONDS_BETWEEN_ROUNDS)
        if writer.north.has_lock.is_set():
            writer.reconciler.recheck(await database.read(pending.pending_keys))

    async def clean_up() -> None:
        delete = partial(housekeeping.delete_tombstones, lifetime=options.tombstone_lifetime)
        key_lifetime = runner.settings.retention.idempotency_key_lifetime
        for step in (
            delete,
            housekeeping.delete_unused_rows,
            partial(housekeeping.delete_idempotency_keys, lifetime=key_lifetime),
            partial(expiry.delete_expired, settings=runner.settings),
        ):
            while (await database.write(step)).result:
                pass
        await backlog.trim(database, recipients)

    async def write(work: Callable[[Context], object]) -> object:
        return (await runner.write(SYSTEM, work)).result

    async def first_sync() -> None:
        if options.neutron_sync_mode == "migrate":
            await ovs_migration.migrate(write)
        await writer.sync.at_start("log" if options.neutron_sync_mode == "log" else "repair")

    found = [
        leader.Task("Repairing derived state", _SECONDS_BETWEEN_ROUNDS, repair_derived),
        leader.Task("Sweeping pending keys", 0, sweep),
        leader.Task(
            "Cleaning up", min(options.tombstone_lifetime, _SECONDS_BETWEEN_ROUNDS), clean_up
        ),
    ]
    if options.neutron_sync_mode != "off":
        found.append(leader.Task("The first sync", None, first_sync))
    return found
