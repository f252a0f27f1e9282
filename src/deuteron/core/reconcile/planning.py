"""Decides what one NB transaction should do for some keys: read NB, then SQL, then diff."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import partial

from deuteron.core.db import pending
from deuteron.core.db.database import Database
from deuteron.core.keys import Key
from deuteron.core.reconcile import targets
from deuteron.core.reconcile.diff import Edits, Target, diff
from deuteron.core.reconcile.northbound import Northbound


@dataclass
class Plan:
    targets: dict[Key, Target]
    edits: dict[Key, Edits]
    # Keys that cannot be written, and why.
    stuck: dict[Key, str]
    # Keys that someone else wrote while we read SQL, so that what we read may be older.
    overtaken: set[Key] = field(default_factory=set)
    # Keys that SQL has never heard of. Their rows stay.
    unknown: set[Key] = field(default_factory=set)
    # SQL was restored from a backup. Its older state must not cut running servers off.
    frozen: set[Key] = field(default_factory=set)
    # Those that SQL has yet to record as frozen, and NB's generation.
    ahead: dict[Key, int] = field(default_factory=dict)


async def plan(database: Database, nb: Northbound, keys: Collection[Key]) -> Plan:
    """The plan also covers the keys whose missing rows these refer to."""
    batch = {key for key in keys if key.kind in nb.kinds}
    while True:
        seen = {key: nb.generation(key) for key in batch}
        snapshot = await database.read(partial(targets.load, nb=nb, keys=batch))
        result = _judge(nb, seen, snapshot)
        result.edits = diff(nb, result.targets)
        needed = {key for edits in result.edits.values() for key in edits.needs}
        if needed <= batch:
            break
        batch |= needed
    while blocked := {key: edits.needs for key, edits in result.edits.items() if edits.needs}:
        for key, needs in blocked.items():
            del result.targets[key]
            if needs <= result.overtaken:
                result.overtaken.add(key)
            else:
                result.stuck[key] = f"it needs the rows of {', '.join(sorted(map(str, needs)))}"
        result.edits = diff(nb, result.targets)
    return result


async def plan_everything(database: Database, nb: Northbound) -> Plan:
    """What a full sync would do."""
    return await plan(database, nb, {*await database.read(pending.all_keys), *nb.keys()})


def _judge(nb: Northbound, seen: dict[Key, int | None], snapshot: targets.Snapshot) -> Plan:
    result = Plan({}, {}, dict(snapshot.failures))
    for key, generation in seen.items():
        target = snapshot.targets.get(key)
        if key in snapshot.failures:
            continue
        if target is None:
            result.unknown.add(key)
        elif nb.generation(key) != generation:
            result.overtaken.add(key)
        elif snapshot.generations[key].is_frozen:
            result.frozen.add(key)
        elif generation and generation > target.generation:
            result.frozen.add(key)
            result.ahead[key] = generation
        else:
            result.targets[key] = target
    return result
