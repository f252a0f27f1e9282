"""Who holds an address or a MAC, or held it at some time.

Every address belongs to a port, also that of a floating IP or of a router's gateway. Today's come
from the ports themselves, so they need no record. Those that were given up are `PastAddress` rows,
and the history says what their port was at that time.
"""

import contextlib
from collections.abc import Mapping
from datetime import datetime
from ipaddress import IPv6Address, ip_address
from typing import Any, NamedTuple

import sqlalchemy as sa

from deuteron.core import names, times
from deuteron.core.diagnostics.extension_points import Subject
from deuteron.core.errors import NotFound, invalid_input
from deuteron.core.history import search
from deuteron.core.history.tables import Entry
from deuteron.core.json import Json
from deuteron.core.resources import records
from deuteron.core.resources import values as v
from deuteron.core.resources.context import Context
from deuteron.core.resources.kind import Kind
from deuteron.core.resources.reading import Select
from deuteron.features.floating_ips.tables import FLOATING_IP
from deuteron.features.ports.tables import PORT, PastAddress, Port
from deuteron.features.routers.tables import ROUTER
from deuteron.features.subnets.tables import PortAddress

# Every project may have its own 10.0.0.5.
MOST_HOLDERS = 100

_END_OF_TIME = 1e12
_KINDS: Mapping[str, Kind[Any, Any]] = {each.name: each for each in (PORT, FLOATING_IP, ROUTER)}

_States = Mapping[str, Json]


class _Holding(NamedTuple):
    port_id: str
    project_id: str
    network_id: str
    subnet_id: str | None
    since: float
    until: float | None


def canonical(text: str) -> tuple[str, bool]:
    """As it is stored, and whether it is a MAC."""
    with contextlib.suppress(v.Invalid):
        address = ip_address(stored := v.ADDRESS.parse(text))
        # A server that listens on both versions logs an IPv4 client so.
        mapped = address.ipv4_mapped if isinstance(address, IPv6Address) else None
        return str(mapped or stored), False
    with contextlib.suppress(v.Invalid):
        return v.MAC.parse(text), True
    raise invalid_input(f"'{text}' is neither an IP address nor a MAC address")


def find(ctx: Context, text: str, when: str | None = None, project_id: str | None = None) -> Json:
    """With a project, only its own."""
    (address, is_mac), now = canonical(text), ctx.tx.now
    at = None if when is None else times.parse(when, now)
    if at is not None and at > now + 60:
        raise invalid_input(f"'{when}' is in the future")
    holdings = _present(ctx, address, is_mac, at, project_id)
    if at is not None:
        holdings += _past(ctx, address, at, project_id)
    is_truncated, holdings = len(holdings) > MOST_HOLDERS, holdings[:MOST_HOLDERS]
    # No change is later than the present, whatever another server's clock says.
    moment = _END_OF_TIME if at is None else at
    ports = search.states_at(ctx, PORT, (each.port_id for each in holdings), moment)
    if is_mac:
        holdings = [h for h in (_of_mac(ctx, h, ports, address, moment) for h in holdings) if h]
    holders = [
        holder
        for holder in _described(ctx, holdings, ports, moment)
        if project_id in (None, holder["project_id"])
    ]
    if project_id is not None:
        holders = [{**holder, **_without_others(holder)} for holder in holders]
    start = search.starts_at(ctx)
    return {
        "holders": sorted(holders, key=lambda holder: (holder["since"], holder["port_id"])),
        "address": address,
        "at": None if at is None else times.shown(at),
        "complete": at is None or (start is not None and start <= at),
        "truncated": is_truncated,
    }


def subjects(ctx: Context, text: str) -> list[Subject]:
    """For `explain`: the present holders that the caller can see."""
    found, project_id = [], None if ctx.caller.sees_all else ctx.caller.project_id
    for holder in find(ctx, text, None, project_id)["holders"]:
        kind = _KINDS[holder["kind"]]
        found += [Subject(kind, row) for row in records.find(ctx, kind, [holder["id"]])]
    if not found:
        raise NotFound("HTTPNotFound", f"Nothing has the address {text}.")
    return found


def _present(
    ctx: Context, address: str, is_mac: bool, at: float | None, project_id: str | None
) -> list[_Holding]:
    query: Select = sa.select(Port.id, Port.project_id, Port.network_id, Port.created_at)
    if is_mac:
        query = query.where(Port.mac_address == address)
    else:
        query = query.add_columns(PortAddress.subnet_id, PortAddress.held_since)
        query = query.join(PortAddress.table).where(PortAddress.ip_address == address)
    if at is not None:
        query = query.where(Port.created_at <= times.shown(at)[:19] + "Z")
        if not is_mac:
            query = query.where(sa.func.coalesce(PortAddress.held_since, 0.0) <= at)
    rows: list[Any] = ctx.tx.all(_narrowed(query, Port.project_id, project_id))
    found = []
    for port_id, owner, network_id, created_at, *more in rows:
        subnet_id, since = more or (None, None)
        since = since or datetime.fromisoformat(created_at).timestamp()
        found.append(_Holding(port_id, owner, network_id, subnet_id, since, None))
    return found


def _past(ctx: Context, address: str, at: float, project_id: str | None) -> list[_Holding]:
    query = sa.select(PastAddress.table).where(
        PastAddress.address == address, PastAddress.held_until > at, PastAddress.held_since <= at
    )
    return [
        _Holding(r.port_id, r.project_id, r.network_id, r.subnet_id, r.held_since, r.held_until)
        for r in ctx.tx.rows(PastAddress, _narrowed(query, PastAddress.project_id, project_id))
    ]


def _narrowed(query: Select, owner: sa.ColumnElement[str], project_id: str | None) -> Select:
    """The ports of floating IPs and of gateways have no project, so they are judged later."""
    if project_id is not None:
        query = query.where(sa.func.coalesce(owner, "", type_=sa.String).in_([project_id, ""]))
    return query.limit(MOST_HOLDERS + 1)


def _of_mac(
    ctx: Context, holding: _Holding, ports: _States, mac: str, at: float
) -> _Holding | None:
    """Its `since` is the port's creation. The port may have got this MAC later."""
    if ports.get(holding.port_id, {}).get("mac_address", mac) != mac:
        return None
    changes = sa.select(Entry.at, Entry.new).where(
        Entry.resource_id == holding.port_id, Entry.action.in_(["create", "update"])
    )
    got_at = [time for time, new in ctx.tx.all(changes) if new.get("mac_address") == mac]
    earlier = [time for time in got_at if time <= at]
    if holding.until is not None and any(at < time < holding.until for time in got_at):
        return None
    if holding.until is None and len(earlier) < len(got_at):
        return None
    return holding._replace(since=max([holding.since, *earlier]))


def _described(ctx: Context, holdings: list[_Holding], ports: _States, at: float) -> list[Json]:
    def having(states: _States, name: str) -> set[str]:
        return {state[name] for state in states.values() if state.get(name)}

    reserving = {i: p for i, p in ports.items() if p.get("device_owner") == names.FLOATING_IP_OWNER}
    floating_ips = search.states_at(ctx, FLOATING_IP, having(reserving, "device_id"), at)
    targets = search.states_at(ctx, PORT, having(floating_ips, "port_id"), at)
    routers = search.states_at(ctx, ROUTER, having(ports, "router_id"), at)
    holders = []
    for holding in holdings:
        port = ports.get(holding.port_id, {})
        holder = _as_port(holding, port)
        # Clients can write `device_id`, so only the other side's reference counts.
        floating_ip = floating_ips.get(port.get("device_id", ""), {})
        if floating_ip.get("floating_port_id") == holding.port_id:
            holder |= _as_floating_ip(port["device_id"], floating_ip, targets)
        elif router := routers.get(port.get("router_id", "")):
            holder |= _as_router(port, router)
        holders.append(holder)
    return holders


def _as_port(holding: _Holding, port: Json) -> Json:
    return {
        "use": "fixed",
        "kind": PORT.name,
        "id": holding.port_id,
        "name": port.get("name", ""),
        "project_id": holding.project_id,
        "since": times.shown(holding.since),
        "until": holding.until and times.shown(holding.until),
        "port_id": holding.port_id,
        "network_id": holding.network_id,
        "subnet_id": holding.subnet_id,
        "mac_address": port.get("mac_address"),
        "device_owner": port.get("device_owner", ""),
        "device_id": port.get("device_id", ""),
        "router_id": port.get("router_id"),
        "target": None,
    }


def _as_floating_ip(id_: str, floating_ip: Json, targets: _States) -> Json:
    port = targets.get(port_id := floating_ip.get("port_id", ""), {})
    target = {
        "port_id": port_id,
        "fixed_ip_address": floating_ip.get("fixed_ip_address"),
        **{
            name: port.get(name, "") for name in ("name", "project_id", "device_owner", "device_id")
        },
    }
    return {
        "use": "floating",
        "kind": FLOATING_IP.name,
        "id": id_,
        "name": floating_ip["floating_ip_address"],
        "project_id": floating_ip["project_id"],
        "router_id": floating_ip.get("router_id"),
        "target": target if port_id else None,
    }


def _as_router(port: Json, router: Json) -> Json:
    if port.get("device_owner") != names.ROUTER_GATEWAY_OWNER:
        return {"use": "router_interface"}
    return {
        "use": "snat" if router.get("enable_snat") else "router_gateway",
        "kind": ROUTER.name,
        "id": port["router_id"],
        "name": router.get("name", ""),
        "project_id": router["project_id"],
    }


def _without_others(holder: Json) -> Json:
    """An admin can point a project's floating IP at another project's port."""
    target = holder["target"]
    if not target or target["project_id"] == holder["project_id"]:
        return {}
    kept = ("port_id", "fixed_ip_address")
    return {"target": {name: target[name] if name in kept else "" for name in target}}
