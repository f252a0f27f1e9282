"""Routers remember which MAC answered for an address. These messages make them forget."""

from deuteron.core import outbox
from deuteron.core.keys import Key
from deuteron.core.resources.context import Context

RECIPIENT = "southbound"


def forget(ctx: Context, after: Key, **match: str) -> None:
    """Once the key's rows are in NB, so that the old answer cannot be learnt again."""
    outbox.post(ctx.tx, RECIPIENT, str(after), match)
