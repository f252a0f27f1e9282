"""The two ACLs that drop all IP traffic of a port group's members."""

import re
from typing import Any

from deuteron.core.keys import RowId
from deuteron.core.ovn import tables as nb_tables
from deuteron.core.ovn.rows import DesiredRow
from deuteron.core.ovsdb.replica import Row

_MATCH = re.compile(r"(?:in|out)port == @(\w+) && ip")
DIRECTIONS = {"to-lport": "outport", "from-lport": "inport"}


def drop_of(group: RowId, direction: str) -> RowId:
    return RowId(nb_tables.ACL, group.owner, f"{group.part} {direction}".strip())


def drop_rows(group: RowId, name: str, priority: int, /, **columns: Any) -> list[DesiredRow]:
    common = {"priority": priority, "action": "drop"}
    return [
        DesiredRow(
            drop_of(group, direction),
            {"direction": direction, "match": f"{port} == @{name} && ip", **common, **columns},
            ((group, "acls"),),
        )
        for direction, port in DIRECTIONS.items()
    ]


def dropped_group(acl: Row) -> str | None:
    """The port group's name, if the ACL is one of these."""
    match = _MATCH.fullmatch(acl["match"]) if acl["action"] == "drop" else None
    return match[1] if match else None
