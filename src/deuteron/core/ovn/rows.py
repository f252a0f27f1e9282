"""An NB row as a projection wants it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from deuteron.core.keys import CLOUD, RowId
from deuteron.core.ovn import tables as nb_tables

# Raise it with every change to what a projection returns. Older code then stops writing.
PROJECTION_VERSION = 2


REVISION = "neutron:revision_number"
GENERATION = "deuteron:generation"
# The one row of NB_Global. Features contribute their own options to it.
GLOBAL_ROW = RowId(nb_tables.GLOBAL, CLOUD, "options")


@dataclass(frozen=True, slots=True)
class DesiredRow:
    id: RowId
    # A reference is a RowId, and several are a list. An owned column that is left out is empty.
    columns: Mapping[str, Any]
    # The sets that hold this row: whose, and which column.
    member_of: tuple[tuple[RowId, str], ...] = ()

    def merged_with(self, other: "DesiredRow") -> "DesiredRow":
        columns = dict(self.columns)
        for name, value in other.columns.items():
            columns[name] = {**columns.get(name, {}), **value} if isinstance(value, dict) else value
        return DesiredRow(self.id, columns, self.member_of + other.member_of)


def flag(value: bool) -> str:
    return "true" if value else "false"
