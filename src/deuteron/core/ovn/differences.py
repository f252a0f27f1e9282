"""One way in which NB differs from what SQL wants, and how to say it."""

from collections.abc import Sequence, Set
from typing import Any, NamedTuple


class Difference(NamedTuple):
    table: str
    row: str
    # A column, `column:key`, or the set that holds the row. Empty: the whole row.
    where: str
    # None: absent.
    actual: Any
    wanted: Any


_MOST_IN_A_LOG_LINE = 3


def sentence(difference: Difference) -> str:
    table, row, where, actual, wanted = difference
    if not where:
        return f"{table} {row} {'is missing' if actual is None else 'should not exist'}"
    if isinstance(wanted, bool) and where.startswith("in "):
        return f"{table} {row} should {'' if wanted else 'not '}be {where}"
    return f"{table} {row} has {where} {plain(actual)!r}, and should have {plain(wanted)!r}"


def summary(differences: Sequence[Difference]) -> str:
    more = len(differences) - _MOST_IN_A_LOG_LINE
    told = map(sentence, differences[:_MOST_IN_A_LOG_LINE])
    return "; ".join([*told, *([f"{more} more"] if more > 0 else [])])


def plain(value: Any) -> Any:
    """As JSON can hold it."""
    return sorted(value) if isinstance(value, Set) else value
