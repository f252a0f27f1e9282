"""Delivers the outbox's events about bare metal ports to Ironic."""

import asyncio
import logging
from collections.abc import Sequence

from keystoneauth1.adapter import Adapter
from keystoneauth1.exceptions import ClientException

from deuteron.core.db.database import Database
from deuteron.core.db.tables import OutboxMessage
from deuteron.core.outbox.sender import OutboxSender
from deuteron.features.ports import ironic_events
from deuteron.integrations.throttled_log import ThrottledLog

log = logging.getLogger(__name__)

_HEADERS = {"X-OpenStack-Ironic-API-Version": "1.54"}


def sender(database: Database, api: Adapter) -> OutboxSender:
    sender = _Sender(api)
    return OutboxSender(
        database, ironic_events.RECIPIENT, lambda some: asyncio.to_thread(sender.send, some)
    )


class _Sender:
    def __init__(self, api: Adapter) -> None:
        self._api = api
        self._failures = ThrottledLog(log, "Cannot tell Ironic, so its events wait")

    def send(self, messages: Sequence[OutboxMessage]) -> list[int]:
        """One at a time: they are few, and Ironic refuses a whole batch over one."""
        settled = []
        for message in messages:
            if failure := self._post(message):
                self._failures.report(failure)
                break
            self._failures.clear()
            settled.append(message.id)
        return settled

    def _post(self, message: OutboxMessage) -> str:
        try:
            # Catalogs list it with and without its version.
            root = (self._api.get_endpoint() or "").rstrip("/").removesuffix("/v1")
            reply = self._api.post(
                f"{root}/v1/events",
                json={"events": [message.body]},
                headers=dict(_HEADERS),
                raise_exc=False,
            )
        except ClientException as error:
            return str(error)
        # A proxy's 400 says nothing about the event.
        if reply.status_code == 400 and '"error_message"' in reply.text:
            log.error("Ironic refuses %s, so it is dropped: %.200s", message.body, reply.text)
            return ""
        return "" if reply.ok else f"it answers {reply.status_code}"
