"""What NB should hold for some keys, according to one snapshot of SQL."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

from deuteron.model.keys import Key, KeyKind
from deuteron.ovn import published
from deuteron.ovn.diff import Target
from deuteron.ovn.projections import PROJECTIONS, Foreign
from deuteron.store import pending
from deuteron.store.pending import Generation
from deuteron.store.transaction import Tx


@dataclass
class Snapshot:
    """A key that SQL has never heard of is in neither."""

    targets: dict[Key, Target] = field(default_factory=dict)
    # Why a key's rows could not be computed.
    failures: dict[Key, str] = field(default_factory=dict)
    generations: dict[Key, Generation] = field(default_factory=dict)


def load(tx: Tx, keys: Collection[Key], foreign: Foreign) -> Snapshot:
    settings = published.load(tx)
    generations = pending.read(tx, keys)
    by_kind: dict[KeyKind, list[str]] = defaultdict(list)
    for kind, id_ in generations:
        by_kind[kind].append(id_)
    snapshot = Snapshot(generations=generations)
    for kind, ids in by_kind.items():
        projection = PROJECTIONS[kind]
        states = projection.load(tx, ids)
        for id_ in ids:
            key = Key(kind, id_)
            try:
                rows = []
                if id_ in states:
                    rows = projection.project(projection.inform(states[id_], foreign), settings)
            except Exception as error:
                snapshot.failures[key] = f"its projection failed: {error!r}"
            else:
                snapshot.targets[key] = Target(
                    rows, generations[key].wanted, generations[key].is_pending, id_ not in states
                )
    return snapshot
