"""Leaves Neutron's rows as they are where they differ from ours only in spelling. Pure.

An adopted key has generation 0 until it first changes. Until then such a difference is none, so
taking a cloud over rewrites no row. The first change brings all of the key's rows to our form.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from deuteron.core.ovn.ownership import Table
from deuteron.core.ovn.rows import REVISION, DesiredRow
from deuteron.core.ovsdb.replica import Row
from deuteron.core.reconcile.northbound import Northbound


def always(_theirs: Any, _ours: Any) -> bool:
    return True


def words_of(text: str | None) -> list[str]:
    return sorted(re.findall(r"[^ ,]+", text or ""))


def same_words(theirs: str | None, ours: str | None) -> bool:
    return words_of(theirs) == words_of(ours)


def as_neutron_spelt_them(nb: Northbound, rows: Sequence[DesiredRow]) -> list[DesiredRow]:
    by_id = {row.id: row for row in rows}
    for name in {row.id.table for row in rows}:
        for respell in filter(None, (share.respell for share in nb.tables[name].shares)):
            pairs = [(row, nb.find(row.id)) for row in by_id.values() if row.id.table == name]
            by_id |= {row.id: row for row in respell(pairs)}
    return [
        replace(row, columns=_columns(nb.tables[row.id.table], row, actual)) if actual else row
        for row, actual in ((row, nb.find(row.id)) for row in by_id.values())
    ]


def _columns(table: Table, row: DesiredRow, actual: Row) -> dict[str, Any]:
    columns = dict(row.columns)
    for name, theirs in actual.items():
        if isinstance(theirs, Mapping):
            ours = columns.get(name, {})
            chosen = {
                key: _choose(table, name, key, theirs.get(key), ours.get(key))
                for key in theirs.keys() | ours.keys()
            }
            columns[name] = {key: value for key, value in chosen.items() if value is not None}
        elif name in columns:
            columns[name] = _choose(table, name, "", theirs, columns[name])
    return columns


def _choose(table: Table, column: str, key: str, theirs: Any, ours: Any) -> Any:
    # Neutron brings this label up to date only now and then.
    if (column, key) == ("external_ids", REVISION):
        return theirs
    is_same = table.equivalent.get((column, key)) or table.equivalent.get((column, ""))
    return theirs if is_same and is_same(theirs, ours) else ours
