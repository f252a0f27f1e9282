"""What NB should hold for some keys, according to one snapshot of SQL."""

from collections import defaultdict
from collections.abc import Collection, Container, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from deuteron.core.config.feature_options import RowSettings
from deuteron.core.db import pending
from deuteron.core.db.pending import Generation
from deuteron.core.db.transaction import Tx
from deuteron.core.keys import Key
from deuteron.core.ovn.rows import DesiredRow
from deuteron.core.reconcile import shared_settings
from deuteron.core.reconcile.diff import Target
from deuteron.core.reconcile.northbound import Northbound
from deuteron.core.reconcile.projection import Contribution, Derivation, Projection


@dataclass
class Snapshot:
    """A key that SQL has never heard of is in neither."""

    targets: dict[Key, Target] = field(default_factory=dict)
    # Why a key's rows could not be computed.
    failures: dict[Key, str] = field(default_factory=dict)
    generations: dict[Key, Generation] = field(default_factory=dict)


class _Loaded(NamedTuple):
    """For the keys of one kind."""

    projection: Projection[Any]
    states: Mapping[str, Any]
    contributions: list[tuple[Contribution[Any, Any], Mapping[str, Any]]]
    derivations: list[tuple[Derivation[Any], Container[str]]]


def load(tx: Tx, nb: Northbound, keys: Collection[Key]) -> Snapshot:
    by_kind: dict[str, list[str]] = defaultdict(list)
    for kind, id_ in keys:
        by_kind[kind].append(id_)
    # This comes first, because a newer release may have changed what the loaders read.
    published = shared_settings.load(tx)
    ours = [key for key in keys if key.kind in nb.kinds]
    tx.start_routine(frozenset(by_kind), {**by_kind, "keys": [*map(str, ours)]})
    loaded = {
        projection.kind.name: _load(tx, nb, projection, ids)
        for projection in nb.registry.all(Projection)
        if (ids := by_kind.get(projection.kind.name))
    }
    # A key of any other kind comes from a newer release, which will see to it.
    snapshot = Snapshot(generations=pending.read(tx, ours))
    for key, generation in snapshot.generations.items():
        is_gone = key.id not in loaded[key.kind].states
        try:
            rows = [] if is_gone else _project(loaded[key.kind], key.id, published.settings)
            for row in rows:
                nb.tables[row.id.table].for_kind(key.kind).require_declared(row)
        except Exception as error:
            snapshot.failures[key] = f"its projection failed: {error!r}"
        else:
            is_pending = generation.is_pending or published.has_yet_to_reach(key)
            snapshot.targets[key] = Target(rows, generation.wanted, is_pending, is_gone)
    return snapshot


def _load(tx: Tx, nb: Northbound, projection: Projection[Any], ids: Collection[str]) -> _Loaded:
    found = projection.load(tx, ids)
    states = {id_: projection.inform(state, nb.foreign) for id_, state in found.items()}
    contributions = [
        (each, each.load(tx, states))
        for each in nb.registry.all(Contribution)
        if each.to is projection
    ]
    derivations = [
        (each, each.choose(tx, states))
        for each in nb.registry.all(Derivation)
        if each.to is projection
    ]
    return _Loaded(projection, states, contributions, derivations)


def _project(loaded: _Loaded, id_: str, settings: RowSettings) -> list[DesiredRow]:
    state = loaded.states[id_]
    rows = {row.id: row for row in loaded.projection.project(state, settings)}
    for contribution, extras in loaded.contributions:
        for row in contribution.project(state, extras[id_], settings) if id_ in extras else ():
            rows[row.id] = rows[row.id].merged_with(row) if row.id in rows else row
    own = list(rows.values())
    return own + [row for each, ids in loaded.derivations if id_ in ids for row in each.derive(own)]
