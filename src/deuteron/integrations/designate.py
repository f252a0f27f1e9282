"""Delivers names to Designate. A name's zone is looked up, and written, as the name's project."""

import asyncio
import contextlib
import logging
from collections.abc import Mapping, Sequence
from typing import Any

from keystoneauth1.adapter import Adapter
from keystoneauth1.exceptions import ClientException

from deuteron.core.config.services import Designate
from deuteron.core.db.database import Database
from deuteron.core.db.tables import OutboxMessage
from deuteron.core.outbox.sender import OutboxSender
from deuteron.features.dns import hostnames
from deuteron.features.dns.publishing import RECIPIENT
from deuteron.integrations.throttled_log import ThrottledLog

log = logging.getLogger(__name__)

# These say that the request will never do. Anything else is tried again.
_REFUSALS = (400, 404, 409, 413)
# These may be about one zone, so other names go on meanwhile.
_FAULTS = (403, 500)


class _Refused(Exception):
    pass


class _Fault(Exception):
    pass


def sender(database: Database, api: Adapter, settings: Designate) -> OutboxSender:
    sender = _Sender(api, settings)
    return OutboxSender(
        database, RECIPIENT, lambda messages: asyncio.to_thread(sender.send, messages)
    )


class _Zones:
    """Those of one project; without one, our own."""

    def __init__(self, api: Adapter, project_id: str | None) -> None:
        self._api = api
        own = {"X-Designate-Edit-Managed-Records": "true"}
        self._headers = {"X-Auth-Sudo-Project-ID": project_id} if project_id else own

    def call(self, method: str, path: str, **options: Any) -> Any:
        reply = self._api.request(
            path, method, headers=dict(self._headers), raise_exc=False, **options
        )
        if reply.status_code in _REFUSALS:
            raise _Refused(f"it answers {reply.status_code}: {reply.text:.200}")
        if not reply.ok:
            error = _Fault if reply.status_code in _FAULTS else ClientException
            raise error(f"it answers {reply.status_code}")
        return reply.json() if reply.content else None

    def find(self, zone: str) -> str | None:
        found = self.call("GET", "/zones", params={"name": zone})["zones"]
        return next(
            (f"/zones/{each['id']}/recordsets" for each in found if each["name"] == zone), None
        )

    def put(self, path: str, name: str, type_: str, values: list[str], *, is_present: bool) -> None:
        """Only a set with just these values is ours. A repeated message changes nothing."""
        found = self.call("GET", path, params={"name": name, "type": type_})["recordsets"]
        ours = [each for each in found if set(each["records"]) == set(values)]
        if is_present and not ours:
            self.call("POST", path, json={"name": name, "type": type_, "records": values})
        for each in () if is_present else ours:
            self.call("DELETE", f"{path}/{each['id']}")


class _Sender:
    def __init__(self, api: Adapter, settings: Designate) -> None:
        self._api = api
        self._settings = settings
        self._failures = ThrottledLog(log, "Cannot tell Designate, so its names wait")

    def send(self, messages: Sequence[OutboxMessage]) -> list[int]:
        settled, waiting = [], set()
        for message in messages:
            if message.subject in waiting:
                continue
            try:
                self._apply(message.body)
            except _Refused as error:
                log.warning("Designate does not take %s: %s", message.subject, error)
            except (_Fault, ClientException, ValueError, KeyError) as error:
                self._failures.report(str(error))
                waiting.add(message.subject)
                if isinstance(error, _Fault):
                    continue
                break
            settled.append(message.id)
        if not waiting:
            self._failures.clear()
        return settled

    def _apply(self, entry: Mapping[str, Any]) -> None:
        zones = _Zones(self._api, entry["project_id"])
        name, path = hostnames.full_name(entry["name"], entry["zone"]), zones.find(entry["zone"])
        if path is None and entry["is_present"]:
            raise _Refused(f"project {entry['project_id']} has no zone {entry['zone']}")
        if address := entry.get("pointer_for"):
            self._point_back(address, name, entry)
        elif path:
            for type_ in ("A", "AAAA"):
                if addresses := [a for a in entry["addresses"] if (":" in a) == (type_ == "AAAA")]:
                    zones.put(path, name, type_, addresses, is_present=entry["is_present"])

    def _point_back(self, address: str, name: str, entry: Mapping[str, Any]) -> None:
        settings = self._settings
        zones = _Zones(self._api, None)
        pointer = f"{hostnames.reverse_name(address)}."
        labels = (32 - settings.ipv4_ptr_zone_prefix_size) // 8
        if ":" in address:
            labels = (128 - settings.ipv6_ptr_zone_prefix_size) // 4
        zone = pointer.split(".", labels)[-1]
        if (path := zones.find(zone)) is None and entry["is_present"]:
            email = settings.ptr_zone_email or f"admin@{entry['zone'].removesuffix('.')}"
            with contextlib.suppress(_Refused):
                zones.call("POST", "/zones", json={"name": zone, "email": email})
            path = zones.find(zone)
        if path:
            zones.put(path, pointer, "PTR", [name], is_present=entry["is_present"])
        elif entry["is_present"]:
            raise _Refused(f"it does not create the zone {zone}")
