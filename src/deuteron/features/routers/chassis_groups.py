"""The chassis that may carry something, by priority. OVN picks the best one that lives."""

from collections.abc import Mapping

from deuteron.core import names
from deuteron.core.keys import Key, RowId
from deuteron.core.ovn.rows import DesiredRow

GROUP = "HA_Chassis_Group"
MEMBER = "HA_Chassis"


def group_of(key: Key) -> RowId:
    return RowId(GROUP, key, "chassis")


def member_part(chassis: str) -> str:
    return f"chassis {chassis}"


def group_rows(
    key: Key,
    priorities: Mapping[str, int],
    ids: Mapping[str, str],
    prefix: str = names.SWITCH_PREFIX,
) -> list[DesiredRow]:
    members = (
        DesiredRow(
            RowId(MEMBER, key, member_part(chassis)),
            {"chassis_name": chassis, "priority": priority},
            ((group_of(key), "ha_chassis"),),
        )
        for chassis, priority in priorities.items()
    )
    return [DesiredRow(group_of(key), {"name": prefix + key.id, "external_ids": ids}), *members]
