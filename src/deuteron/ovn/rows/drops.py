from typing import Any

from deuteron.ovn.rows.row import ACL, DesiredRow, RowId


def drop_of(group: RowId, direction: str) -> RowId:
    return RowId(ACL, group.owner, f"{group.part} {direction}".strip())


def drop_rows(group: RowId, name: str, priority: int, /, **columns: Any) -> list[DesiredRow]:
    """The two ACLs that drop all IP traffic of a group's ports."""
    common = {"priority": priority, "action": "drop"}
    return [
        DesiredRow(
            drop_of(group, direction),
            {"direction": direction, "match": f"{port} == @{name} && ip", **common, **columns},
            ((group, "acls"),),
        )
        for direction, port in (("to-lport", "outport"), ("from-lport", "inport"))
    ]
