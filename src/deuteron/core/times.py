"""Moments, as operators type and read them."""

import re
from datetime import UTC, datetime

from deuteron.core.errors import invalid_input

_AGO = re.compile(r"([0-9]{1,6})([smhd])")
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 24 * 3600}


def parse(text: str, now: float) -> float:
    """ISO 8601, in UTC unless it has an offset, or so long ago as `90m`."""
    if ago := _AGO.fullmatch(text):
        at = now - int(ago[1]) * _SECONDS[ago[2]]
    else:
        try:
            moment = datetime.fromisoformat(text)
            at = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        except (ValueError, OverflowError):
            raise invalid_input(
                f"'{text}' is not a time such as 2026-05-01T13:45:00Z, or an age such as 90m"
            ) from None
    if at < 0:
        raise invalid_input(f"'{text}' is before 1970")
    return at


def shown(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
