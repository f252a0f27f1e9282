"""Deletes stale rows of SB's `MAC_Binding`, a table far too large to replicate."""

from collections.abc import Sequence

from deuteron.core.db.database import Database
from deuteron.core.db.tables import OutboxMessage
from deuteron.core.keys import Key
from deuteron.core.outbox.sender import OutboxSender
from deuteron.core.ovsdb import operations as ops
from deuteron.core.ovsdb.client import Client
from deuteron.core.ovsdb.session import Disconnected
from deuteron.core.reconcile.reconciler import Reconciler
from deuteron.features.routers.mac_bindings import RECIPIENT

# A key that is stuck does not keep the other messages back for longer.
_TIMEOUT = 10.0


def sender(database: Database, south: Client, reconciler: Reconciler) -> OutboxSender:
    async def send(messages: Sequence[OutboxMessage]) -> list[int]:
        await reconciler.wait_for_ovn(
            {Key.parse(message.subject) for message in messages}, _TIMEOUT
        )
        matches = {match for message in messages for match in message.body.items()}
        try:
            await south.transact([ops.delete_where("MAC_Binding", *match) for match in matches])
        except Disconnected:
            return []
        return [message.id for message in messages]

    return OutboxSender(database, RECIPIENT, send)
