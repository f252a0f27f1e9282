from collections.abc import Callable
from dataclasses import dataclass

from deuteron.agent_protocol.monitor import Batch
from deuteron.core.resources.context import Context


@dataclass(frozen=True)
class TrafficListener:
    # Gets a host's name and its batch, once, in the transaction that stores it.
    on_batch: Callable[[Context, str, Batch], None]
