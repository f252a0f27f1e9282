"""Remembers which rows of a large key were right, so that the next diff looks only at the others.

Otherwise the diff is 40% of the cost of one more route among 900. Nothing has to report a change,
since the replica replaces a row's dict whenever the row changes.
"""

from collections import OrderedDict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from deuteron.core.keys import Key, RowId
from deuteron.core.ovn.rows import DesiredRow
from deuteron.core.ovsdb.replica import Index, Row

# A smaller key is always compared whole.
_FEWEST_ROWS = 16
_MOST_KEYS = 32


class Match(NamedTuple):
    """Of a row that refers to no other, and that only its key's anchor holds."""

    desired: DesiredRow
    actual: Row
    # The replica's rows of its table, and its index of the anchor's column.
    table: Mapping[str, Row]
    holders: Index[str]


class MatchedRows:
    def __init__(self) -> None:
        self._by_key: OrderedDict[Key, dict[RowId, Match]] = OrderedDict()

    def take(self, key: Key, anchor: Row, rows: Sequence[DesiredRow]) -> dict[RowId, Match]:
        """Those of the rows that are still as they were, on both sides."""
        known, anchor_uuid = self._by_key.pop(key, {}), anchor["_uuid"]
        return {
            row.id: match
            for row in rows
            if (match := known.get(row.id))
            and (match.desired is row or match.desired == row)
            and match.table.get(uuid := match.actual["_uuid"]) is match.actual
            and match.holders.has_only(uuid, anchor_uuid)
        }

    def keep(self, key: Key, matches: dict[RowId, Match]) -> None:
        if len(matches) >= _FEWEST_ROWS:
            self._by_key[key] = matches
            if len(self._by_key) > _MOST_KEYS:
                self._by_key.popitem(last=False)
