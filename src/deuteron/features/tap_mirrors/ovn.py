"""Each direction of a tap mirror is a Mirror, which the mirrored switch port refers to."""

import re
from typing import NamedTuple

from deuteron.core.config.feature_options import RowSettings
from deuteron.core.keys import RowId
from deuteron.core.ovn import tables as nb_tables
from deuteron.core.ovn.capabilities import Capability
from deuteron.core.ovn.ownership import Owned, external_ids, words
from deuteron.core.ovn.rows import DesiredRow
from deuteron.core.ovsdb.replica import Row
from deuteron.features.ports.tables import PORT_KEY
from deuteron.features.tap_mirrors.tables import MIRROR_KEY, TO_A_PORT, TapMirror

_MIRROR = MIRROR_KEY.anchor_table
_NAME = re.compile(r"tm_(in|out|both)_[0-9a-f]{6}")

FILTERS = {"IN": "to-lport", "OUT": "from-lport", "BOTH": "both"}
BOTH_DIRECTIONS = Capability("tap mirrors with the direction BOTH", _MIRROR, "filter", "both")
MIRRORS_TO_PORTS = Capability("tap mirrors to a port", _MIRROR, "type", TO_A_PORT)


class MirrorState(NamedTuple):
    mirror: TapMirror
    direction: str


def mirror_rows(state: MirrorState, _settings: RowSettings) -> list[DesiredRow]:
    mirror, direction = state
    name = mirror.row_names()[direction]
    columns = {
        "name": name,
        "filter": FILTERS[direction],
        "type": mirror.mirror_type.removesuffix("v1"),
        "sink": mirror.remote_port_id or mirror.remote_ip,
        "index": int(mirror.directions[direction] or 0),
    }
    holder = PORT_KEY.anchor(mirror.port_id), "mirror_rules"
    return [DesiredRow(MIRROR_KEY.anchor(name), columns, (holder,))]


def _identify(row: Row) -> RowId | None:
    return MIRROR_KEY.anchor(row["name"]) if _NAME.fullmatch(row["name"]) else None


OWNERSHIP = (
    Owned(
        _MIRROR,
        identify=_identify,
        columns=words("name filter type sink index"),
        maps={"external_ids": external_ids("")},
    ),
    Owned(nb_tables.SWITCH_PORT, containers={"mirror_rules": _MIRROR}),
)
