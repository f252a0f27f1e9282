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
    by_kind: dict[KeyKind, list[str]] = defaultdict(list)
    for kind, id_ in keys:
        by_kind[kind].append(id_)
    published.expect(tx)
    pending.expect(tx, keys)
    try:
        found = {kind: PROJECTIONS[kind].load(tx, ids) for kind, ids in by_kind.items()}
    except Exception:
        # A newer release may have changed what the loaders read.
        published.require_ours(tx)
        raise
    settings, generations = published.load(tx), pending.read(tx, keys)
    snapshot = Snapshot(generations=generations)
    for key, generation in generations.items():
        projection, states = PROJECTIONS[key.kind], found[key.kind]
        try:
            rows = []
            if key.id in states:
                rows = projection.project(projection.inform(states[key.id], foreign), settings)
        except Exception as error:
            snapshot.failures[key] = f"its projection failed: {error!r}"
        else:
            snapshot.targets[key] = Target(
                rows, generation.wanted, generation.is_pending, is_gone=key.id not in states
            )
    return snapshot
