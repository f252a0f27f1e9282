"""Leaves Neutron's rows as they are where they differ from ours only in spelling. Pure.

An adopted key has generation 0 until it first changes. Until then such a difference is none, so
taking a cloud over rewrites no row. The first change brings all of the key's rows to our form.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from deuteron.model import dhcp
from deuteron.ovn.northbound import Northbound
from deuteron.ovn.rows import row as r
from deuteron.ovn.rows.networks import PHYSNET
from deuteron.ovn.rows.ports import PARENT_HOST, UP_ON_HOST
from deuteron.ovn.rows.row import DesiredRow
from deuteron.ovsdb.replica import Row

_REQUESTED = "requested-chassis"
_Same = Callable[[Any, Any], bool]


def _always(_theirs: Any, _ours: Any) -> bool:
    return True


def _unless_set(_theirs: str | None, ours: str | None) -> bool:
    return not ours


def _words(text: str | None) -> list[str]:
    return sorted(re.findall(r"[^ ,]+", text or ""))


def _same_words(theirs: str | None, ours: str | None) -> bool:
    return _words(theirs) == _words(ours)


def _same_lists(theirs: set[str], ours: set[str]) -> bool:
    """Each member is a MAC and then addresses."""
    theirs_, ours_ = (sorted((m.split()[:1], _words(m)) for m in each) for each in (theirs, ours))
    return theirs_ == ours_


def _same_routes(theirs: str | None, ours: str | None) -> bool:
    theirs_, ours_ = (sorted((each or "").strip("{}").split(", ")) for each in (theirs, ours))
    return theirs_ == ours_


# By table, column and map key. An empty table or key stands for any.
_SAME: dict[tuple[str, str, str], _Same] = {
    # Neutron brings these labels up to date only now and then.
    ("", "external_ids", r.REVISION): _always,
    (r.SWITCH_PORT, "external_ids", UP_ON_HOST): _always,
    # It keeps those of a network's first segment when a second one comes.
    (r.SWITCH, "external_ids", PHYSNET): _unless_set,
    (r.SWITCH, "external_ids", "neutron:provnet-network-type"): _unless_set,
    (r.SWITCH, "other_config", "fdb_age_threshold"): _unless_set,
    (r.SWITCH_PORT, "external_ids", PARENT_HOST): _same_words,
    (r.SWITCH_PORT, "external_ids", "neutron:cidrs"): _same_words,
    (r.SWITCH_PORT, "external_ids", "neutron:security_group_ids"): _same_words,
    (r.SWITCH_PORT, "options", "virtual-parents"): _same_words,
    (r.SWITCH_PORT, "addresses", ""): _same_lists,
    (r.SWITCH_PORT, "port_security", ""): _same_lists,
    (r.ROUTER_PORT, "external_ids", "neutron:subnet_ids"): _same_words,
    (r.DHCP_OPTIONS, "options", dhcp.ROUTES): _same_routes,
    (r.DNS, "records", ""): _same_words,
    # Neutron draws it at random.
    (r.ACL, "label", ""): lambda theirs, ours: bool(theirs) == bool(ours),
}


def as_neutron_spelt_them(nb: Northbound, rows: Sequence[DesiredRow]) -> list[DesiredRow]:
    pairs = [(row, nb.find(row.id)) for row in rows]
    ranked = [(row, actual) for row, actual in pairs if row.id.table == r.GROUPED_CHASSIS]
    # Only the order of a group's priorities means anything.
    ranked.sort(key=lambda pair: pair[0].columns["priority"])
    theirs = [actual["priority"] for _, actual in ranked if actual]
    is_in_order = len(theirs) == len(ranked) and theirs == sorted(set(theirs))
    return [
        replace(row, columns=_columns(row, actual, is_in_order)) if actual else row
        for row, actual in pairs
    ]


def _columns(row: DesiredRow, actual: Row, is_in_order: bool) -> dict[str, Any]:
    table, columns = row.id.table, dict(row.columns)
    if table == r.GROUPED_CHASSIS and is_in_order:
        columns["priority"] = actual["priority"]
    if columns.get("type") == "router" and _REQUESTED not in actual["options"]:
        # It has no effect on such a port, and Neutron adds it only with the port's next update.
        columns["options"] = {k: v for k, v in columns["options"].items() if k != _REQUESTED}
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


def _choose(table: str, column: str, key: str, theirs: Any, ours: Any) -> Any:
    places = (table, column, key), ("", column, key), (table, column, "")
    is_same = next((_SAME[place] for place in places if place in _SAME), None)
    return theirs if is_same and is_same(theirs, ours) else ours
