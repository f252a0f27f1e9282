"""Gives each key its generation, and finds the NB rows that are not what we would write.

A key whose rows are right keeps the generation that they have. That is 0 for Neutron's, which
`ovn/inherited.py` then leaves as they are. Any other key is pending for the first server.
"""

from collections.abc import Iterator

import sqlalchemy as sa

from deuteron.model.keys import GLOBAL_KEY, Key, KeyKind
from deuteron.ops.adopt.inventory import CARRIED
from deuteron.ops.adopt.report import Progress, Report
from deuteron.ovn import lineage, targets
from deuteron.ovn.diff import diff
from deuteron.ovn.northbound import Northbound
from deuteron.ovn.projections import Foreign
from deuteron.ovn.sync import PENDING, UNKNOWN, Finding
from deuteron.resources.machinery import fanout
from deuteron.store import pending
from deuteron.store import tables as t
from deuteron.store.transaction import Tx, chunks

_BATCH = 500


def settle(tx: Tx, nb: Northbound, report: Report, progress: Progress) -> None:
    in_nb = nb.keys()
    keys, foreign = sorted(set(_keys(tx, in_nb))), Foreign(nb.balancers_by_member.keys())
    generations = {key: nb.generation(key) for key in keys}
    pending.inherit(tx, {key: generation or 0 for key, generation in generations.items()})
    tx.marked = {key for key in keys if generations[key] is None}
    for number, batch in enumerate(chunks(keys, _BATCH)):
        snapshot = targets.load(tx, batch, foreign)
        for key, reason in snapshot.failures.items():
            report.lose(f"{key.kind} rows", reason, key.id)
        for key, edits in diff(nb, snapshot.targets).items():
            if edits.differences:
                report.rows.append(Finding(key, PENDING, edits.differences))
                tx.marked.add(key)
        progress("Comparing with OVN", number * _BATCH + len(batch), len(keys))
    strays = sorted(in_nb - set(keys))
    report.rows += (Finding(key, UNKNOWN, [], "Neutron has no such resource") for key in strays)
    lineage.inherit(tx, nb, strays)


def _keys(tx: Tx, in_nb: set[Key]) -> Iterator[Key]:
    yield GLOBAL_KEY
    for kind in (resource.kind for resource in CARRIED.values()):
        if kind.key_kind:
            yield from (Key(kind.key_kind, id_) for id_ in tx.values(sa.select(kind.table.c.id)))
    for row in tx.all(sa.select(t.port_forwardings)):
        yield from (Key(KeyKind.FORWARDING, id_) for id_ in fanout.forwarding_ids(row))
    named = set(tx.values(sa.select(t.ports.c.network_id).where(t.ports.c.dns_name != "")))
    for key in (Key(KeyKind.DNS, id_) for id_ in tx.values(sa.select(t.networks.c.id))):
        if key.id in named or key in in_nb:
            yield key
