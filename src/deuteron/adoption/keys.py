"""Gives each key its generation, and finds the NB rows that are not what we would write.

A key whose rows are right keeps the generation that they have. That is 0 for Neutron's, which
`adopted_rows.py` then leaves as they are. Any other key is pending for the first server.
"""

from collections.abc import Iterator

import sqlalchemy as sa

from deuteron.adoption.inventory import CARRIED
from deuteron.core.adoption.importer import Adopter
from deuteron.core.adoption.report import Progress, Report
from deuteron.core.db import pending
from deuteron.core.db.transaction import Tx, chunks
from deuteron.core.keys import CLOUD, Key
from deuteron.core.reconcile import restore_guard, targets
from deuteron.core.reconcile.diff import diff
from deuteron.core.reconcile.northbound import Northbound
from deuteron.core.reconcile.sync import PENDING, UNKNOWN, Finding
from deuteron.registry import REGISTRY

_BATCH = 500


def settle(tx: Tx, nb: Northbound, report: Report, progress: Progress) -> None:
    in_nb = nb.keys()
    keys = sorted(set(_keys(tx, in_nb)))
    generations = {key: nb.generation(key) for key in keys}
    pending.inherit(tx, {key: generation or 0 for key, generation in generations.items()})
    tx.marked = {key for key in keys if generations[key] is None}
    for number, batch in enumerate(chunks(keys, _BATCH)):
        snapshot = targets.load(tx, nb, batch)
        for key, reason in snapshot.failures.items():
            report.lose(f"{key.kind} rows", reason, key.id)
        for key, edits in diff(nb, snapshot.targets).items():
            if edits.differences:
                report.rows.append(Finding(key, PENDING, edits.differences))
                tx.marked.add(key)
        progress("Comparing with OVN", number * _BATCH + len(batch), len(keys))
    leftovers = sorted(in_nb - set(keys))
    report.rows += (Finding(key, UNKNOWN, [], "Neutron has no such resource") for key in leftovers)
    restore_guard.inherit(tx, nb, leftovers)


def _keys(tx: Tx, in_nb: set[Key]) -> Iterator[Key]:
    yield CLOUD
    for kind in (resource.kind for resource in CARRIED.values()):
        if kind.key_kind:
            yield from map(kind.key_kind.key, tx.values(sa.select(kind.id)))
    for adopter in REGISTRY.all(Adopter):
        yield from adopter.keys(tx, in_nb)
