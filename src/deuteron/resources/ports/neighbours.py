"""Routers remember which MAC answered for an address. These messages make them forget."""

from deuteron.model.keys import Key
from deuteron.resources.machinery.context import Context
from deuteron.store import outbox

PEER = "southbound"


def forget(ctx: Context, after: Key, **match: str) -> None:
    """Once the key's rows are in NB, so that the old answer cannot be learnt again."""
    outbox.post(ctx.tx, PEER, str(after), match)
