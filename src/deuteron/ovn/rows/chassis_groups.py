"""The chassis that may carry something, by priority. OVN picks the best one that lives."""

from collections.abc import Mapping, Sequence

from deuteron.config.settings import RowSettings
from deuteron.model import names
from deuteron.model.keys import Key, KeyKind
from deuteron.ovn.rows.row import CHASSIS_GROUP, GROUPED_CHASSIS, DesiredRow, RowId

ZONES = "neutron:availability_zone_hints"


def zone_hints(hints: Sequence[str], settings: RowSettings) -> str:
    return ",".join(hints or settings.default_availability_zones)


def group_of(key: Key) -> RowId:
    return RowId(CHASSIS_GROUP, key, "chassis")


def member_part(chassis: str) -> str:
    return f"chassis {chassis}"


def group_rows(
    key: Key, priorities: Mapping[str, int], external_ids: Mapping[str, str]
) -> list[DesiredRow]:
    members = (
        DesiredRow(
            RowId(GROUPED_CHASSIS, key, member_part(chassis)),
            {"chassis_name": chassis, "priority": priority},
            ((group_of(key), "ha_chassis"),),
        )
        for chassis, priority in priorities.items()
    )
    prefix = names.EXTERNAL_PORT_PREFIX if key.kind is KeyKind.PORT else names.SWITCH_PREFIX
    columns = {"name": prefix + key.id, "external_ids": external_ids}
    return [DesiredRow(group_of(key), columns), *members]
