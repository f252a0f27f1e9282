"""Delivers the outbox's notifications, and its news for SR-IOV agents."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import oslo_messaging

from deuteron.config.peers import Bus
from deuteron.peers.bus.threads import aside
from deuteron.resources.machinery import notifications
from deuteron.resources.machinery.context import Json
from deuteron.resources.ports import peer_events
from deuteron.store.courier import Courier
from deuteron.store.database import Database
from deuteron.store.transaction import Record

# With any limit, oslo.messaging would log a notification that it cannot send, and drop it.
_FOREVER = -1


class _Context(NamedTuple):
    values: Json

    def redacted_copy(self) -> Json:
        """oslo.messaging sends only what this returns. It holds no token."""
        return self.values


def notifier(database: Database, bus: Bus) -> Courier:
    transport = oslo_messaging.get_notification_transport(bus.conf)
    client = oslo_messaging.Notifier(transport, f"network.{bus.host}", retry=_FOREVER)

    def send(body: Json) -> None:
        client.info(_Context(body["context"]), body["type"], body["payload"])

    return _courier(database, notifications.PEER, send)


def caster(database: Database, bus: Bus) -> Courier:
    target = oslo_messaging.Target(topic="q-agent-notifier-port-update", version="1.0", fanout=True)
    client = oslo_messaging.get_rpc_client(oslo_messaging.get_rpc_transport(bus.conf), target)

    def send(port: Json) -> None:
        client.cast({"is_admin": True}, "port_update", port=port)

    return _courier(database, peer_events.AGENTS, send)


def _courier(database: Database, peer: str, send: Callable[[Json], None]) -> Courier:
    def send_all(messages: Sequence[Record]) -> list[int]:
        for message in messages:
            send(message.body)
        return [message.id for message in messages]

    return Courier(database, peer, lambda messages: aside(partial(send_all, messages)))
