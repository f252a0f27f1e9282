"""Computes the operations that turn what NB holds into what SQL wants. Pure.

Each key has one anchor row, which carries the key's generation. Every write of a key is guarded
by the generation that the writer saw there, so a writer with old knowledge fails and looks again.

OVSDB drops a weak reference to a missing row, and lets a `mutate` match nothing, both silently.
So each row that we refer to or mutate is inserted in the same transaction, or guarded.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from deuteron.core.keys import Key, RowId
from deuteron.core.ovn.differences import Difference
from deuteron.core.ovn.rows import GENERATION, DesiredRow
from deuteron.core.ovsdb import operations as ops
from deuteron.core.ovsdb.operations import Operation
from deuteron.core.ovsdb.replica import Row
from deuteron.core.reconcile.adopted_rows import as_neutron_spelt_them
from deuteron.core.reconcile.matched_rows import Match
from deuteron.core.reconcile.northbound import Northbound

_NAMING_COLUMNS = ("name", "match", "cidr", "ip_prefix", "external_ip", "chassis_name")


class Target(NamedTuple):
    rows: Sequence[DesiredRow]
    generation: int
    is_pending: bool
    is_gone: bool


class Membership(NamedTuple):
    table: str
    holder: str
    column: str
    mutator: str
    member: str


@dataclass
class Edits:
    """One key's share of a transaction."""

    # What must still be true of the key's own anchor.
    guard: Operation
    # The table and UUID of other keys' rows that must still exist.
    relies_on: set[tuple[str, str]] = field(default_factory=set)
    writes: list[Operation] = field(default_factory=list)
    memberships: list[Membership] = field(default_factory=list)
    deletes: list[Operation] = field(default_factory=list)
    # Keys with rows that this one refers to, and that are neither in NB nor in this batch.
    needs: set[Key] = field(default_factory=set)
    # It writes while the key has no anchor, so no generation keeps a stale writer out.
    is_unguarded: bool = False
    # For people. The generation is none.
    differences: list[Difference] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.writes or self.memberships or self.deletes)


def diff(nb: Northbound, targets: Mapping[Key, Target]) -> dict[Key, Edits]:
    in_batch = {row.id for target in targets.values() for row in target.rows}
    return {key: _KeyDiff(nb, in_batch, key, target).edits for key, target in targets.items()}


def transaction(batch: Iterable[Edits]) -> list[Operation]:
    """One `mutate` serves all who join a set: its cost on the server grows with the set."""
    batch = list(batch)
    members: dict[tuple[str, str, str, str], list[str]] = defaultdict(list)
    for edits in batch:
        for table, holder, column, mutator, member in edits.memberships:
            members[table, holder, column, mutator].append(member)
    relied_on = sorted({row for edits in batch for row in edits.relies_on})
    return [
        *(edits.guard for edits in batch),
        *(ops.require_row(table, uuid) for table, uuid in relied_on),
        *(write for edits in batch for write in edits.writes),
        *(
            ops.mutate(table, holder, ops.members(column, mutator, uuids))
            for (table, holder, column, mutator), uuids in members.items()
        ),
        *(delete for edits in batch for delete in edits.deletes),
    ]


class _KeyDiff:
    def __init__(self, nb: Northbound, in_batch: set[RowId], key: Key, target: Target) -> None:
        self._nb = nb
        self._in_batch = in_batch
        self._anchor = nb.anchor(key)
        self._generation = target.generation
        old_anchor = nb.find(self._anchor)
        self.edits = Edits(self._guard(old_anchor))
        is_inherited = target.generation == 0
        rows = as_neutron_spelt_them(nb, target.rows) if is_inherited else target.rows
        self._matches = matches = nb.matched.take(key, old_anchor, rows) if old_anchor else {}
        owned = [*nb.owned_by(key, but={match.actual["_uuid"] for match in matches.values()})]
        if any(row_id in matches for row_id, _ in owned):
            # Of two rows with one id, every writer must keep the same.
            matches.clear()
            owned = [*nb.owned_by(key)]
        self._unmatched = dict(reversed(owned))
        leftovers = {row["_uuid"]: id_.table for id_, row in owned}
        if old_anchor:
            leftovers[old_anchor["_uuid"]] = self._anchor.table
        for desired in [row for row in rows if row.id not in matches]:
            leftovers.pop(self._converge(desired), None)
        nb.matched.keep(key, matches)
        for uuid, table in leftovers.items():
            self._set_memberships(table, uuid, set())
            self._note(table, uuid, "", "present", None)
            self.edits.deletes.append(ops.delete(table, uuid))
        if is_inherited and not self.edits.differences:
            self.edits.writes.clear()
        self.edits.is_unguarded = old_anchor is None and bool(self.edits)

    def _guard(self, row: Row | None) -> Operation:
        table = self._anchor.table
        if row is None:
            return ops.require_no_row(table, self._anchor.uuid)
        ids = row["external_ids"]
        # An anchor that Neutron wrote has no generation, so all of its ids stand in for one.
        test, pairs = (
            ("includes", {GENERATION: ids[GENERATION]}) if GENERATION in ids else ("==", ids)
        )
        return ops.require_row(
            table, row["_uuid"], ("external_ids", test, ["map", list(pairs.items())])
        )

    def _converge(self, desired: DesiredRow) -> str:
        table, differences = desired.id.table, len(self.edits.differences)
        # The UUID that we would give it comes first: it finds a row whose name was damaged.
        actual = self._nb.replica.tables[table].get(desired.id.uuid)
        actual, schema = actual or self._unmatched.get(desired.id), self._nb.replica.schema[table]
        values: dict[str, Any] = {
            name: self._references(value) if isinstance(value, (RowId, list)) else value
            for name, value in desired.columns.items()
            if name in schema
        }
        if desired.id == self._anchor:
            ids = values.get("external_ids", {})
            values["external_ids"] = {**ids, GENERATION: str(self._generation)}
        if actual is None:
            uuid = desired.id.uuid
            self.edits.writes.append(ops.insert(table, uuid, self._encode(table, values)))
            self.edits.differences.append(
                Difference(table, _label(values, uuid), "", None, "present")
            )
        else:
            uuid = actual["_uuid"]
            self._update(table, actual, values)
        holders = {(row.table, self._resolve(row), column) for row, column in desired.member_of}
        for name, holder, column, mutator, _ in self._set_memberships(table, uuid, holders):
            if actual is not None:
                label = _label(self._nb.replica.tables[name].get(holder, {}), holder)
                where = f"in {name} {label} {column}"
                self._note(table, uuid, where, mutator == "delete", mutator == "insert")
        if actual and len(self.edits.differences) == differences:
            self._remember(desired, actual)
        return uuid

    def _remember(self, desired: DesiredRow, actual: Row) -> None:
        """Only a row that stays right whatever happens to the others."""
        name = desired.id.table
        if (
            [holder for holder, _ in desired.member_of] == [self._anchor]
            and not any(isinstance(value, (RowId, list)) for value in desired.columns.values())
            and not any(actual[column] for column in self._nb.tables[name].children)
            and (holders := self._nb.only_index_of_holders(name))
        ):
            rows = self._nb.replica.tables[name]
            self._matches[desired.id] = Match(desired, actual, rows, holders)

    def _update(self, table: str, actual: Row, values: Mapping[str, Any]) -> None:
        owned, schema, uuid = (
            self._nb.tables[table].for_kind(self._anchor.owner.kind),
            self._nb.replica.schema[table],
            actual["_uuid"],
        )
        wanted = {
            name: values.get(name, schema[name].default) for name in owned.columns if name in schema
        }
        if differing := {name: value for name, value in wanted.items() if actual[name] != value}:
            self.edits.writes.append(ops.update(table, uuid, self._encode(table, differing)))
            for name, value in differing.items():
                self._note(table, uuid, name, actual[name], value)
        mutations: list[ops.Clause] = []
        for name, our_keys in owned.maps.items():
            if (old := actual.get(name, {})) == (new := values.get(name, {})):
                continue
            edits = {k: value for k, value in new.items() if old.get(k) != value}
            edits |= {
                k: None
                for k in old.keys() - new.keys()
                if (k in our_keys or not our_keys) and (name, k) not in owned.never_removed
            }
            if edits:
                mutations += ops.map_edits(name, edits)
                for key in sorted(edits.keys() - {GENERATION}):
                    self._note(table, uuid, f"{name}:{key}", old.get(key), edits[key])
        if mutations:
            self.edits.writes.append(ops.mutate(table, uuid, *mutations))
        if differing or mutations:
            self.edits.relies_on.add((table, uuid))

    def _set_memberships(
        self, table: str, uuid: str, wanted: set[tuple[str, str, str]]
    ) -> list[Membership]:
        actual = self._nb.holders_of(table, uuid)
        changes = (("insert", wanted - actual), ("delete", actual - wanted))
        edits = [
            Membership(*holder, verb, uuid)
            for verb, holders in changes
            for holder in sorted(holders)
        ]
        self.edits.memberships += edits
        return edits

    def _note(self, table: str, uuid: str, where: str, actual: Any, wanted: Any) -> None:
        label = _label(self._nb.replica.tables[table][uuid], uuid)
        self.edits.differences.append(Difference(table, label, where, actual, wanted))

    def _references(self, value: RowId | list[RowId]) -> str | set[str]:
        return self._resolve(value) if isinstance(value, RowId) else set(map(self._resolve, value))

    def _resolve(self, row_id: RowId) -> str:
        if row := self._nb.find(row_id):
            self.edits.relies_on.add((row_id.table, row["_uuid"]))
            return str(row["_uuid"])
        if row_id not in self._in_batch:
            self.edits.needs.add(row_id.owner)
        return row_id.uuid

    def _encode(self, table: str, values: Mapping[str, Any]) -> dict[str, Any]:
        schema = self._nb.replica.schema[table]
        return {name: schema[name].encode(value) for name, value in values.items()}


def _label(columns: Mapping[str, Any], uuid: str) -> str:
    return next((str(columns[name]) for name in _NAMING_COLUMNS if columns.get(name)), uuid)
