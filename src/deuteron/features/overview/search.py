"""Finds resources by an id, an address, a MAC, a server's id or the start of a name."""

import contextlib
from collections.abc import Iterator
from ipaddress import ip_address
from typing import Any

import sqlalchemy as sa

from deuteron.core.json import Json
from deuteron.core.resources.context import Context
from deuteron.core.resources.kind import Kind
from deuteron.features.floating_ips.tables import FLOATING_IP
from deuteron.features.networks.tables import NETWORK
from deuteron.features.ports.tables import PORT, Port
from deuteron.features.routers.tables import ROUTER
from deuteron.features.security_groups.tables import SECURITY_GROUP
from deuteron.features.subnets.tables import SUBNET, PortAddress

_KINDS: tuple[Kind[Any, Any], ...] = (PORT, FLOATING_IP, NETWORK, SUBNET, ROUTER, SECURITY_GROUP)
_MOST_OF_A_KIND = 20


def find(ctx: Context, text: str) -> list[Json]:
    address = text
    with contextlib.suppress(ValueError):
        address = str(ip_address(text))
    found = [result for kind in _KINDS for result in _of_a_kind(ctx, kind, text, address)]
    if ctx.caller.sees_all:
        hosts = sorted({host.name for host in ctx.hosts.all() if host.name.startswith(text)})
        found += (_result("host", name, name, None, "name") for name in hosts[:_MOST_OF_A_KIND])
    return sorted(found, key=lambda result: result["match"] == "name" and result["name"] != text)


def _of_a_kind(ctx: Context, kind: Kind[Any, Any], text: str, address: str) -> Iterator[Json]:
    columns = kind.table.c
    name = columns[kind.named_by]
    base = sa.select(columns.id, name, columns.project_id).limit(_MOST_OF_A_KIND)
    if not ctx.caller.sees_all:
        base = base.where(columns.project_id == ctx.caller.project_id)
    queries = {"id": base.where(columns.id == text.lower())}
    if kind is PORT:
        holders = sa.select(PortAddress.port_id).where(PortAddress.ip_address == address)
        queries["address"] = base.where(Port.id.in_(holders))
        queries["mac_address"] = base.where(Port.mac_address == text.lower().replace("-", ":"))
        queries["device_id"] = base.where(Port.device_id == text)
    # Unlike LIKE, a range uses the index on every database.
    start = address if kind is FLOATING_IP else text
    queries["name"] = base.where(name >= start, name < f"{start}\U0010ffff").order_by(name)
    seen = set()
    for match, query in queries.items():
        for id_, its_name, project_id in ctx.tx.all(query):
            if id_ not in seen:
                seen.add(id_)
                yield _result(kind.name, id_, its_name, project_id, match)


def _result(kind: str, id_: str, name: str, project_id: str | None, match: str) -> Json:
    return {"kind": kind, "id": id_, "name": name, "project_id": project_id, "match": match}
