"""An ACL logs under the name of a log that covers it, as fast as a fair meter lets it."""

import zlib
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from deuteron.config.settings import RowSettings
from deuteron.model import names
from deuteron.model.keys import GLOBAL_KEY
from deuteron.ovn.rows.row import METER, METER_BAND, DesiredRow, RowId

# Between a group's rules and default deny.
DROP_PRIORITY = 1001
METER_IDS = {"neutron:device_owner": "logging-plugin"}

_STATELESS = "_stateless"


class Logged(NamedTuple):
    """The ids of the logs under which a group's packets appear."""

    accepts: str | None = None
    drops: str | None = None


def band_part(columns: Mapping[str, Any]) -> str:
    return f"band {columns['rate']}"


def meter_rows(settings: RowSettings) -> Iterator[DesiredRow]:
    # A stateless group logs each direction apart, so it gets half for each.
    for suffix, share in ("", 1), (_STATELESS, 2):
        rate, burst = settings.log_rate_limit // share, settings.log_burst_limit // share
        band = {"action": "drop", "rate": rate, "burst_size": burst}
        band_id, name = RowId(METER_BAND, GLOBAL_KEY, band_part(band)), settings.log_meter + suffix
        columns = {"name": name, "unit": "pktps", "fair": True, "bands": [band_id]}
        yield DesiredRow(band_id, band)
        yield DesiredRow(
            RowId(METER, GLOBAL_KEY, f"meter {name}"), {**columns, "external_ids": METER_IDS}
        )


def columns(log_id: str | None, settings: RowSettings, *, stateful: bool = True) -> dict[str, Any]:
    if log_id is None:
        return {}
    meter = settings.log_meter + ("" if stateful else _STATELESS)
    return {"log": True, "name": names.SWITCH_PREFIX + log_id, "severity": "info", "meter": meter}


def with_replies(acl_name: str) -> dict[str, Any]:
    """OVN finds the ACL of a connection's replies by its label."""
    return {"label": zlib.crc32(acl_name.encode()) or 1, "options": {"log-related": "true"}}
