"""An ACL logs under the name of a log that covers it, as fast as a fair meter lets it."""

import zlib
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from deuteron.core import names
from deuteron.core.config.feature_options import RowSettings
from deuteron.core.keys import CLOUD, RowId
from deuteron.core.ovn import tables as nb_tables
from deuteron.core.ovn.ownership import Owned, external_ids, words
from deuteron.core.ovn.rows import DesiredRow
from deuteron.core.ovsdb.replica import Row
from deuteron.features.logs.options import LogOptions
from deuteron.features.security_groups import drops
from deuteron.features.security_groups.ovn import (
    DROP_GROUP,
    DROP_GROUP_NAME,
    RuleState,
    group_named,
    port_group_name,
)
from deuteron.features.security_groups.tables import (
    SECURITY_GROUP_KEY,
    SECURITY_GROUP_RULE_KEY,
    SecurityGroup,
)

_METER = "Meter"
_METER_BAND = "Meter_Band"
# Between a group's rules and default deny.
_DROP_PRIORITY = 1001
_METER_IDS = {"neutron:device_owner": "logging-plugin"}
_STATELESS = "_stateless"


class Logged(NamedTuple):
    """The ids of the logs under which a group's packets appear."""

    accepts: str | None = None
    drops: str | None = None


def global_rows(_state: None, logged: Logged, settings: RowSettings) -> Iterator[DesiredRow]:
    config = settings.of(LogOptions)
    if logged.drops:
        columns = _columns(logged.drops, config) | _with_replies(DROP_GROUP_NAME)
        yield from (
            DesiredRow(drops.drop_of(DROP_GROUP, each), columns) for each in drops.DIRECTIONS
        )
    # A stateless group logs each direction apart, so it gets half for each.
    for suffix, share in ("", 1), (_STATELESS, 2):
        rate, burst = config.log_rate_limit // share, config.log_burst_limit // share
        band = {"action": "drop", "rate": rate, "burst_size": burst}
        band_id, name = RowId(_METER_BAND, CLOUD, _band_part(band)), config.log_meter + suffix
        meter = {"name": name, "unit": "pktps", "fair": True, "bands": [band_id]}
        yield DesiredRow(band_id, band)
        yield DesiredRow(_meter_id(name), {**meter, "external_ids": _METER_IDS})


def group_rows(group: SecurityGroup, logged: Logged, settings: RowSettings) -> list[DesiredRow]:
    """Default deny is shared by all projects, so a group drops its own packets to log them."""
    if not logged.drops:
        return []
    anchor, columns = (
        SECURITY_GROUP_KEY.anchor(group.id),
        _columns(logged.drops, settings.of(LogOptions)),
    )
    return drops.drop_rows(anchor, port_group_name(group.id), _DROP_PRIORITY, **columns)


def rule_rows(state: RuleState, logged: Logged, settings: RowSettings) -> list[DesiredRow]:
    if not logged.accepts:
        return []
    columns = _columns(logged.accepts, settings.of(LogOptions), stateful=state.stateful)
    return [
        DesiredRow(
            SECURITY_GROUP_RULE_KEY.anchor(state.rule.id), columns | _with_replies(state.rule.id)
        )
    ]


def _columns(log_id: str, config: LogOptions, *, stateful: bool = True) -> dict[str, Any]:
    meter = config.log_meter + ("" if stateful else _STATELESS)
    return {"log": True, "name": names.SWITCH_PREFIX + log_id, "severity": "info", "meter": meter}


def _with_replies(acl_name: str) -> dict[str, Any]:
    """OVN finds the ACL of a connection's replies by its label."""
    return {"label": zlib.crc32(acl_name.encode()) or 1, "options": {"log-related": "true"}}


def _band_part(columns: Mapping[str, Any]) -> str:
    return f"band {columns['rate']}"


def _meter_id(name: str) -> RowId:
    return RowId(_METER, CLOUD, f"meter {name}")


def _identify_meter(row: Row) -> RowId | None:
    return _meter_id(row["name"]) if row["external_ids"].items() >= _METER_IDS.items() else None


def _identify_drop(row: Row) -> RowId | None:
    name = drops.dropped_group(row) if row["priority"] == _DROP_PRIORITY else None
    group = group_named(name) if name else None
    return group and drops.drop_of(group, row["direction"])


OWNERSHIP = (
    Owned(
        nb_tables.ACL,
        identify=_identify_drop,
        columns=words("log name severity meter label"),
        maps={"options": ["log-related"]},
        # Neutron draws it at random.
        equivalent={("label", ""): lambda theirs, ours: bool(theirs) == bool(ours)},
    ),
    Owned(
        _METER,
        identify=_identify_meter,
        columns=words("name unit fair bands"),
        maps={"external_ids": external_ids("", *_METER_IDS)},
        children={"bands": _METER_BAND},
    ),
    Owned(_METER_BAND, as_child=_band_part, columns=words("action rate burst_size")),
)
