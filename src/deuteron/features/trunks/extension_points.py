from collections.abc import Callable
from dataclasses import dataclass

from deuteron.core.resources.context import Context
from deuteron.features.ports.tables import Port


@dataclass(frozen=True, kw_only=True)
class TrunkHooks:
    # The port has become a parent, is none any more, or has other subports. It may refuse.
    after_change: Callable[[Context, Port], None]
