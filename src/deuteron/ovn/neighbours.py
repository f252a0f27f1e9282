"""Deletes stale rows of SB's `MAC_Binding`, a table far too large to replicate."""

from collections.abc import Sequence

from deuteron.model.keys import Key
from deuteron.ovn.reconciler import Reconciler
from deuteron.ovsdb import operations as ops
from deuteron.ovsdb.client import Client
from deuteron.ovsdb.session import Disconnected
from deuteron.resources.ports.neighbours import PEER
from deuteron.store.courier import Courier
from deuteron.store.database import Database
from deuteron.store.transaction import Record

# A key that is stuck does not keep the other messages back for longer.
_PATIENCE = 10.0


def courier(database: Database, south: Client, reconciler: Reconciler) -> Courier:
    async def send(messages: Sequence[Record]) -> list[int]:
        await reconciler.land({Key.parse(message.subject) for message in messages}, _PATIENCE)
        matches = {match for message in messages for match in message.body.items()}
        try:
            await south.transact([ops.delete_where("MAC_Binding", *match) for match in matches])
        except Disconnected:
            return []
        return [message.id for message in messages]

    return Courier(database, PEER, send)
