"""The steps of an adoption, in their order."""

import asyncio
import contextlib
import tempfile
from collections.abc import Iterator
from functools import partial

import sqlalchemy as sa

from deuteron.config.database import Database
from deuteron.config.settings import ServerSettings
from deuteron.model.errors import CannotStart, Unavailable
from deuteron.model.keys import KeyKind
from deuteron.model.text import harmless
from deuteron.ops.adopt import changes, fabric, filling, inventory, keys, readback, support
from deuteron.ops.adopt.fabric import Fabric
from deuteron.ops.adopt.inventory import Inventory
from deuteron.ops.adopt.report import Progress, Report
from deuteron.ops.adopt.source import Neutron
from deuteron.ovn import published
from deuteron.resources.machinery.context import Context
from deuteron.store import schema
from deuteron.store import tables as t
from deuteron.store.database import transact
from deuteron.store.engines import create_engine
from deuteron.store.transaction import Tx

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
        _rehearse(scratch, settings, neutron, report, progress, may_change=dry_run)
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
    if published.is_published(tx):
        raise CannotStart(
            "The database in [database] connection has been used already; adopt into an empty one"
        )


def _rehearse(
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
    support.check(neutron, cloud, settings, report)
    _check_fabric(cloud, ovn, report)
    default_quotas, agents = neutron.default_quotas(), neutron.listed("agents") or []

    def rehearse(tx: Tx) -> None:
        ctx = Context(tx, settings, ovn.hosts)
        progress("Reading it back", 0, None)
        if filling.fill(ctx, cloud, default_quotas, ovn, report):
            filling.keep_agents(ctx, agents, report)
            ours = dict(inventory.of_database(ctx))
            readback.compare(cloud, ours, report)
            changes.remember(tx, ours)
            progress("Reading it back", 1, 1)
            keys.settle(tx, ovn.nb, report, progress)

    transact(scratch, rehearse)


def _read(
    settings: ServerSettings, neutron: Neutron, report: Report, progress: Progress, may_change: bool
) -> tuple[Inventory, Fabric]:
    """Two equal readings, with OVN's between them, show one state."""
    first = neutron.read("Reading Neutron")
    ovn = asyncio.run(fabric.look(settings.ovsdb))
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


def _check_fabric(cloud: Inventory, ovn: Fabric, report: Report) -> None:
    in_nb = ovn.ids(KeyKind.NETWORK)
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
            f"The database failed: {harmless(str(cause))}. Nothing was adopted, "
            "unless the commit itself was cut off; running this again will tell"
        ) from None


def _copy(tx: Tx, source: sa.Connection, progress: Progress) -> None:
    """It never pauses for long: servers end a transaction that does."""
    tx.run(t.lineage.delete())
    _require_unused(tx)
    tx.run(t.rule_templates.delete())
    for done, table in enumerate(tables := t.metadata.sorted_tables, 1):
        for rows in source.execute(sa.select(table)).mappings().partitions(_ROWS_AT_A_TIME):
            tx.insert(table, *map(dict, rows))
        progress("Writing the database", done, len(tables))
