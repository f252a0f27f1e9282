"""Delivers the outbox's port events to Nova, at least once and in each port's order."""

import asyncio
import logging
import time
from collections.abc import Sequence

from keystoneauth1.adapter import Adapter
from keystoneauth1.exceptions import ClientException

from deuteron.core import metrics
from deuteron.core.db.database import Database
from deuteron.core.db.tables import OutboxMessage
from deuteron.core.db.transaction import Tx
from deuteron.core.outbox.sender import OutboxSender
from deuteron.features.ids import PortId
from deuteron.features.ports import nova_events
from deuteron.features.ports.tables import Port
from deuteron.integrations.throttled_log import ThrottledLog

log = logging.getLogger(__name__)

# A server gets its host within moments of its port, or never.
_WAIT_FOR_A_HOST = 60.0
# After these, a 500 may well be about one server, which must not hold up the others.
_ATTEMPTS_TOGETHER = 2
_OBJECTIONS = {200: "", 404: "it has no such server", 422: "the server has no host yet"}
_HEADERS = {"OpenStack-API-Version": "compute 2.1", "X-OpenStack-Nova-API-Version": "2.1"}


def sender(database: Database, compute_api: Adapter) -> OutboxSender:
    sender = _Sender(compute_api)
    return OutboxSender(database, nova_events.RECIPIENT, sender.send, _still_news, sender.note)


class _Sender:
    def __init__(self, compute_api: Adapter) -> None:
        self._compute_api = compute_api
        self._failures = ThrottledLog(log, "Cannot tell Nova, so its events wait")
        # By port, for `explain`. An empty one: Nova has taken its `network-vif-plugged`.
        self._objections: dict[str, str] = {}

    async def send(self, messages: Sequence[OutboxMessage]) -> list[int]:
        self._objections = {}
        return await asyncio.to_thread(self._send, messages)

    def note(self, tx: Tx) -> None:
        nova_events.record_answers(tx, self._objections)

    def _hear(self, message: OutboxMessage, objection: str) -> None:
        if message.body["name"] == nova_events.PLUGGED:
            self._objections[message.subject] = objection

    def _send(self, messages: Sequence[OutboxMessage]) -> list[int]:
        """Returns the ids of the messages that need not be sent again."""
        try:
            reply = self._compute_api.post(
                "/os-server-external-events",
                json={"events": [message.body for message in messages]},
                headers=dict(_HEADERS),
                raise_exc=False,
            )
        except ClientException as error:
            return self._postpone(messages, str(error))
        # A proxy's 400, as for HTTP on a port for HTTPS, says nothing about the events.
        if reply.status_code == 400 and '"badRequest"' in reply.text:
            return self._send_apart(messages, reply.text)
        keeps_failing = reply.status_code == 500 and messages[0].attempts >= _ATTEMPTS_TOGETHER
        if keeps_failing and (halves := _halves_by_port(messages)):
            return [id_ for half in halves for id_ in self._send(half)]
        if reply.status_code not in (200, 207):
            return self._postpone(messages, f"it answers {reply.status_code}")
        self._failures.clear()
        try:
            events = reply.json()["events"] if reply.status_code == 207 else []
            codes = {(event["tag"], event["name"]): event["code"] for event in events}
        except (ValueError, KeyError, TypeError):
            return self._postpone(messages, "its answer is not a list of events")
        settled = []
        for message in messages:
            code = codes.get((message.subject, message.body["name"]), 200)
            self._hear(message, _OBJECTIONS.get(code, f"it answers {code}"))
            settled += [message.id] if _is_settled(message, code) else []
        return settled

    def _send_apart(self, messages: Sequence[OutboxMessage], complaint: str) -> list[int]:
        """Nova refuses a whole batch over one event."""
        if len(messages) == 1:
            log.error("Nova refuses %s, so it is dropped: %.200s", messages[0].body, complaint)
            self._hear(messages[0], "it finds the event malformed")
            return [messages[0].id]
        first, second = messages[: len(messages) // 2], messages[len(messages) // 2 :]
        settled = self._send(first)
        return settled + self._send(second) if len(settled) == len(first) else settled

    def _postpone(self, messages: Sequence[OutboxMessage], reason: str) -> list[int]:
        for message in messages:
            self._hear(message, reason)
        self._failures.report(reason)
        return []


def _halves_by_port(messages: Sequence[OutboxMessage]) -> list[list[OutboxMessage]]:
    """Each port's events stay together, and so in order. Empty if all are of one port."""
    ports = sorted({message.subject for message in messages})
    halves = (ports[: len(ports) // 2], ports[len(ports) // 2 :]) if ports[1:] else ()
    return [[message for message in messages if message.subject in half] for half in halves]


def _is_settled(message: OutboxMessage, code: int) -> bool:
    if code == 422 and time.time() - message.created_at < _WAIT_FOR_A_HOST:
        return False
    if code == 200 and message.body["name"] == nova_events.PLUGGED:
        metrics.BOOT_STAGES.labels("announced").observe(max(0, time.time() - message.created_at))
    log.info("Nova answered %d to %s for port %s", code, message.body["name"], message.subject)
    return True


def _still_news(tx: Tx, messages: Sequence[OutboxMessage]) -> list[OutboxMessage]:
    """Without the events that are no longer true, or that a later one repeats."""
    ports = {port.id: port for port in tx.select(Port.id, {PortId(m.subject) for m in messages})}
    latest = {
        (m.subject, m.body["name"], m.body["server_uuid"]): m.id
        for m in messages
        if nova_events.is_still_true(m.body, ports.get(PortId(m.subject)))
    }
    kept = set(latest.values())
    return [message for message in messages if message.id in kept]
