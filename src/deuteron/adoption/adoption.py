"""The steps of an adoption, in their order."""

import asyncio
import contextlib
import tempfile
from collections.abc import Iterator
from functools import partial

import sqlalchemy as sa

from deuteron.adoption import changes, importing, inventory, keys, readback, support
from deuteron.adoption.source import Neutron
from deuteron.core.adoption import ovn_snapshot
from deuteron.core.adoption.importer import Importer, Inventory
from deuteron.core.adoption.ovn_snapshot import OvnSnapshot
from deuteron.core.adoption.report import Progress, Report
from deuteron.core.config.database import Database
from deuteron.core.config.settings import ServerSettings
from deuteron.core.db import schema
from deuteron.core.db.database import transact
from deuteron.core.db.engines import create_engine
from deuteron.core.db.rows import metadata
from deuteron.core.db.tables import DatabaseIdentity
from deuteron.core.db.transaction import Tx
from deuteron.core.errors import CannotStart, Unavailable
from deuteron.core.reconcile import shared_settings
from deuteron.core.resources.context import Context
from deuteron.core.text import escape_control
from deuteron.features.networks.tables import NETWORK_KEY
from deuteron.features.security_groups.tables import RuleTemplate

# Servers start and stop, and gateways move, while nobody can write to the API.
_RESTLESS = {"status", "revision_number", "updated_at"}
_OF_ROUTER_PORTS = {"binding:host_id", "binding:vif_type", "binding:vif_details"}
_ROWS_AT_A_TIME = 1000


def adopt(
    settings: ServerSettings, neutron: Neutron, report: Report, progress: Progress, *, dry_run: bool
) -> None:
    with contextlib.ExitStack() as stack:
        if not dry_run:
            real = stack.enter_context(_opened(settings.database))
            transact(real, _require_unused)
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="deuteron-adopt-"))
        scratch = stack.enter_context(_opened(Database(f"sqlite:///{folder}/scratch.db")))
        _trial_import(scratch, settings, neutron, report, progress, may_change=dry_run)
        if not (dry_run or report.obstacles):
            _commit(scratch, real, progress)
            report.is_adopted = True


@contextlib.contextmanager
def _opened(options: Database) -> Iterator[sa.Engine]:
    engine = create_engine(options, writes=True)
    try:
        schema.upgrade(engine)
        yield engine
    finally:
        engine.dispose()


def _require_unused(tx: Tx) -> None:
    if shared_settings.is_published(tx):
        raise CannotStart(
            "The database in [database] connection has been used already; adopt into an empty one"
        )


def _trial_import(
    scratch: sa.Engine,
    settings: ServerSettings,
    neutron: Neutron,
    report: Report,
    progress: Progress,
    *,
    may_change: bool,
) -> None:
    cloud, ovn = _read(settings, neutron, report, progress, may_change)
    report.counts = {collection: len(items) for collection, items in cloud.items() if items}
    support.check(neutron, cloud, settings, ovn.nb.replica.schema, report)
    _check_northbound(cloud, ovn, report)
    default_quotas = neutron.default_quotas()

    def trial_import(tx: Tx) -> None:
        ctx = Context(tx, settings, ovn.hosts)
        progress("Reading it back", 0, None)
        if importing.fill(
            ctx, Importer(settings, cloud, neutron.listed, ovn, report), default_quotas
        ):
            ours = dict(inventory.of_database(ctx))
            readback.compare(cloud, ours, report)
            changes.remember(tx, ours)
            progress("Reading it back", 1, 1)
            keys.settle(tx, ovn.nb, report, progress)

    transact(scratch, trial_import)


def _read(
    settings: ServerSettings, neutron: Neutron, report: Report, progress: Progress, may_change: bool
) -> tuple[Inventory, OvnSnapshot]:
    """Two equal readings, with OVN's between them, show one state."""
    first = neutron.read("Reading Neutron")
    ovn = asyncio.run(ovn_snapshot.take(settings))
    second = neutron.read("Reading Neutron again")
    tell = report.note if may_change else report.refuse
    for collection, id_, what in _changes(first, second):
        reason = "Neutron changed while it was being read; close its API to writers first"
        tell(collection, reason, f"{id_}: {what}")
    return second, ovn


def _changes(first: Inventory, second: Inventory) -> Iterator[tuple[str, str, str]]:
    for collection in first.keys() | second.keys():
        before, after = first.get(collection, {}), second.get(collection, {})
        for id_ in sorted(before.keys() | after.keys()):
            if id_ not in before or id_ not in after:
                yield collection, id_, "created" if id_ in after else "deleted"
                continue
            fields = set(inventory.differing(before[id_], after[id_])) - _RESTLESS
            if after[id_].get("device_owner", "").startswith("network:router"):
                fields -= _OF_ROUTER_PORTS
            if fields:
                yield collection, id_, ", ".join(sorted(fields))


def _check_northbound(cloud: Inventory, ovn: OvnSnapshot, report: Report) -> None:
    in_nb = ovn.ids(NETWORK_KEY)
    if in_nb and in_nb.isdisjoint(cloud["networks"]):
        reason = "NB has networks, and none is Neutron's; is [ovn] ovn_nb_connection this cloud's?"
        report.lose("northbound", reason)
    elif cloud["networks"] and not in_nb:
        reason = "NB has no network. That is right only for a cloud that still runs on ML2/OVS"
        report.lose("northbound", reason)


def _commit(scratch: sa.Engine, real: sa.Engine, progress: Progress) -> None:
    try:
        with scratch.connect() as source:
            transact(real, partial(_copy, source=source, progress=progress))
    except (Unavailable, sa.exc.DataError) as error:
        cause = getattr(error.__cause__ or error, "orig", error.__cause__)
        raise CannotStart(
            f"The database failed: {escape_control(str(cause))}. Nothing was adopted, "
            "unless the commit itself was cut off; running this again will tell"
        ) from None


def _copy(tx: Tx, source: sa.Connection, progress: Progress) -> None:
    """It never pauses for long: servers end a transaction that does."""
    tx.run(DatabaseIdentity.table.delete())
    _require_unused(tx)
    tx.run(RuleTemplate.table.delete())
    for done, table in enumerate(tables := metadata.sorted_tables, 1):
        for rows in source.execute(sa.select(table)).partitions(_ROWS_AT_A_TIME):
            tx.insert(*map(table.info["row_type"].from_values, rows))
        progress("Writing the database", done, len(tables))
