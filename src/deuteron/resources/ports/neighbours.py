"""Routers remember which MAC answered for an address. These messages make them forget."""

from collections.abc import Mapping

from deuteron.model.keys import Key
from deuteron.resources.machinery.context import Context
from deuteron.store import outbox
from deuteron.store.transaction import Tx

PEER = "southbound"


def forget(ctx: Context, after: Key, **match: str) -> None:
    """Once the key's rows are in NB, so that the old answer cannot be learnt again."""
    outbox.post(ctx.tx, PEER, str(after), match)


def forget_addresses(tx: Tx, addresses: Mapping[Key, str]) -> None:
    """Each once its key's rows are in NB."""
    for key, address in addresses.items():
        outbox.post(tx, PEER, str(key), {"ip": address})
