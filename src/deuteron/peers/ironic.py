"""Delivers the outbox's events about bare metal ports to Ironic."""

import asyncio
import logging
from collections.abc import Sequence

from keystoneauth1.adapter import Adapter
from keystoneauth1.exceptions import ClientException

from deuteron.peers.trouble import Trouble
from deuteron.resources.ports import peer_events
from deuteron.store.courier import Courier
from deuteron.store.database import Database
from deuteron.store.transaction import Record

log = logging.getLogger(__name__)

_HEADERS = {"X-OpenStack-Ironic-API-Version": "1.54"}


def courier(database: Database, api: Adapter) -> Courier:
    sender = _Sender(api)
    return Courier(database, peer_events.IRONIC, lambda some: asyncio.to_thread(sender.send, some))


class _Sender:
    def __init__(self, api: Adapter) -> None:
        self._api = api
        self._trouble = Trouble(log, "Cannot tell Ironic, so its events wait")

    def send(self, messages: Sequence[Record]) -> list[int]:
        """One at a time: they are few, and Ironic refuses a whole batch over one."""
        settled = []
        for message in messages:
            if trouble := self._post(message):
                self._trouble.report(trouble)
                break
            self._trouble.clear()
            settled.append(message.id)
        return settled

    def _post(self, message: Record) -> str:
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
