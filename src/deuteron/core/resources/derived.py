"""Finds and repairs SQL state that follows from other SQL state, or from the config files.

Requests keep it up to date. But a user can delete a port that we have made, a subnet can be full
when it needs an address, and an option or a release can change what follows.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from deuteron.core.config.feature_options import RowSettings
from deuteron.core.keys import Key
from deuteron.core.resources.context import Context


class Gap(NamedTuple):
    key: Key
    reason: str


@dataclass(frozen=True)
class DerivedState:
    gaps: Callable[[Context], Iterable[Gap]]
    # Only for the ids that start with the given text.
    repair: Callable[[Context, str], None]


@dataclass(frozen=True)
class AfterNewFiles:
    """Runs when a server starts with the newest config files. It gets the former row settings."""

    run: Callable[[Context, RowSettings], None]


def gaps(ctx: Context, id_prefix: str = "") -> list[Gap]:
    found = (gap for each in ctx.registered(DerivedState) for gap in each.gaps(ctx))
    return sorted(gap for gap in found if gap.key.id.startswith(id_prefix))


def repair(ctx: Context, id_prefix: str = "") -> None:
    for each in ctx.registered(DerivedState):
        each.repair(ctx, id_prefix)
