"""Delivers names to Designate. A name's zone is looked up, and written, as the name's project."""

import asyncio
import contextlib
import logging
from collections.abc import Mapping, Sequence
from typing import Any

from keystoneauth1.adapter import Adapter
from keystoneauth1.exceptions import ClientException

from deuteron.config.settings import Designate
from deuteron.model import dns
from deuteron.resources.dns.publishing import PEER
from deuteron.store.courier import Courier
from deuteron.store.database import Database
from deuteron.store.transaction import Record

log = logging.getLogger(__name__)

# These say that the request will never do. Anything else is tried again.
_REFUSALS = (400, 404, 409, 413)


class _Refused(Exception):
    pass


def courier(database: Database, api: Adapter, settings: Designate) -> Courier:
    sender = _Sender(api, settings)
    return Courier(database, PEER, lambda messages: asyncio.to_thread(sender.send, messages))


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
            raise ClientException(f"it answers {reply.status_code}")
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
        self._last_trouble = ""

    def send(self, messages: Sequence[Record]) -> list[int]:
        settled = []
        for message in messages:
            try:
                self._apply(message.body)
            except _Refused as error:
                log.warning("Designate does not take %s: %s", message.subject, error)
            except (ClientException, ValueError, KeyError) as error:
                if str(error) != self._last_trouble:
                    log.warning("Cannot tell Designate, so its names wait: %s", error)
                self._last_trouble = str(error)
                break
            self._last_trouble = ""
            settled.append(message.id)
        return settled

    def _apply(self, entry: Mapping[str, Any]) -> None:
        zones, name = (
            _Zones(self._api, entry["project_id"]),
            dns.full_name(entry["name"], entry["zone"]),
        )
        if path := zones.find(entry["zone"]):
            for type_ in ("A", "AAAA"):
                if addresses := [a for a in entry["addresses"] if (":" in a) == (type_ == "AAAA")]:
                    zones.put(path, name, type_, addresses, is_present=entry["is_present"])
        elif entry["is_present"]:
            raise _Refused(f"project {entry['project_id']} has no zone {entry['zone']}")
        for address in entry["addresses"] if self._settings.allow_reverse_dns_lookup else ():
            self._point_back(address, name, entry)

    def _point_back(self, address: str, name: str, entry: Mapping[str, Any]) -> None:
        settings, zones, pointer = (
            self._settings,
            _Zones(self._api, None),
            f"{dns.reverse_name(address)}.",
        )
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
