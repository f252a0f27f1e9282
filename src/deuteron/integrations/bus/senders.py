"""Delivers the outbox's notifications, and its news for SR-IOV and BGP agents."""

import logging
import uuid
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import partial

import oslo_messaging

from deuteron.core.config.integrations import Bus
from deuteron.core.db.database import Database
from deuteron.core.db.tables import OutboxMessage
from deuteron.core.outbox.sender import Filter, OutboxSender
from deuteron.core.resources import notifications
from deuteron.features.bgp_speakers import news
from deuteron.features.sriov import devices
from deuteron.integrations.bus.threads import in_daemon_thread
from deuteron.integrations.throttled_log import ThrottledLog

log = logging.getLogger(__name__)

# With any limit, oslo.messaging would log a notification that it cannot send, and drop it.
_FOREVER = -1


class _Swallowed(logging.Filter):
    """A notifier that the broker refuses returns as if it had sent. Only its log tells."""

    def __init__(self) -> None:
        super().__init__()
        self._error: BaseException | None = None

    def filter(self, record: logging.LogRecord) -> bool:
        if record.exc_info:
            self._error = record.exc_info[1]
        return not record.exc_info

    def raise_if_any(self) -> None:
        error, self._error = self._error, None
        if error:
            raise error


_swallowed = _Swallowed()
logging.getLogger("oslo_messaging.notify.messaging").addFilter(_swallowed)


def notifier(database: Database, bus: Bus) -> OutboxSender:
    transport = oslo_messaging.get_notification_transport(bus.conf)
    client = oslo_messaging.Notifier(transport, f"network.{bus.host}", retry=_FOREVER)

    def send(stored: OutboxMessage) -> None:
        body = stored.body
        # The first release stored neither an id nor a time.
        stand_in = uuid.uuid5(uuid.NAMESPACE_OID, f"{stored.id} {body['context']}")
        at = datetime.fromtimestamp(body.get("at", stored.created_at), UTC)
        message = {
            "message_id": body.get("id", str(stand_in)),
            "publisher_id": client.publisher_id,
            "event_type": body["type"],
            "priority": "INFO",
            "payload": body["payload"],
            "timestamp": at.strftime("%Y-%m-%d %H:%M:%S.%f"),
        }
        # The notifier's own methods would give each delivery a new id and time.
        for driver in client._driver_mgr:
            driver.obj.notify(body["context"], message, "INFO", _FOREVER)
            _swallowed.raise_if_any()

    return _sender(database, notifications.RECIPIENT, send)


def caster(database: Database, bus: Bus) -> OutboxSender:
    target = oslo_messaging.Target(topic="q-agent-notifier-port-update", version="1.0", fanout=True)
    client = oslo_messaging.get_rpc_client(oslo_messaging.get_rpc_transport(bus.conf), target)

    def send(stored: OutboxMessage) -> None:
        client.cast({"is_admin": True}, "port_update", port=stored.body)

    return _sender(database, devices.RECIPIENT, send)


def dragent_caster(database: Database, bus: Bus) -> OutboxSender:
    target = oslo_messaging.Target(topic="bgp_dragent", version="1.0")
    client = oslo_messaging.get_rpc_client(oslo_messaging.get_rpc_transport(bus.conf), target)

    def send(stored: OutboxMessage) -> None:
        for host, method, payload in stored.body["casts"]:
            client.prepare(server=host).cast({"is_admin": True}, method, payload=payload)

    return _sender(database, news.RECIPIENT, send, news.with_casts)


def _sender(
    database: Database,
    recipient: str,
    send: Callable[[OutboxMessage], None],
    prepare: Filter | None = None,
) -> OutboxSender:
    failure_log = ThrottledLog(log, f"Cannot send on the bus, so messages for {recipient} wait")

    def send_all(messages: Sequence[OutboxMessage]) -> list[int]:
        settled = []
        try:
            for message in messages:
                send(message)
                settled.append(message.id)
                failure_log.clear()
        except Exception as error:
            failure_log.report(str(error))
        return settled

    return OutboxSender(
        database, recipient, lambda messages: in_daemon_thread(partial(send_all, messages)), prepare
    )
