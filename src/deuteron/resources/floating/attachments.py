"""Ties floating IPs to ports and routers, and follows those as they change."""

from collections.abc import Collection

import sqlalchemy as sa

from deuteron.model import names
from deuteron.model.errors import Conflict, bad_request
from deuteron.model.keys import Key, KeyKind
from deuteron.resources.dns import publishing
from deuteron.resources.kinds import FLOATING_IP, FORWARDING, PORT, ROUTER
from deuteron.resources.machinery import records
from deuteron.resources.machinery.context import Context, Json
from deuteron.resources.ports import neighbours, nova_events
from deuteron.store import tables as t
from deuteron.store.transaction import Record

UNATTACHED: Json = {
    "port_id": None,
    "fixed_ip_address": None,
    "router_id": None,
    "port_was_up": False,
}

_floating, _forwarded, _addresses = t.floatingips.c, t.port_forwardings.c, t.port_addresses.c
_router, _subnet = sa.bindparam("router", type_=t.ID), sa.bindparam("subnet", type_=t.ID)
_gateway = t.ports.alias("gateway")
_WAYS_OUT = (
    sa.select(t.ports.c.router_id, _addresses.ip_address)
    .join_from(t.ports, t.port_addresses)
    .join(_gateway, _gateway.c.router_id == t.ports.c.router_id)
    .where(
        t.ports.c.network_id == sa.bindparam("inside"),
        t.ports.c.device_owner != names.ROUTER_GATEWAY_OWNER,
        _addresses.subnet_id == _subnet,
        _gateway.c.network_id == sa.bindparam("outside"),
        _gateway.c.device_owner == names.ROUTER_GATEWAY_OWNER,
    )
    .order_by(t.ports.c.created_at, t.ports.c.router_id)
)
_WAITING_FOR_PORTS = sa.select(t.floatingips).where(
    _floating.port_id.is_not(None), ~_floating.port_was_up
)


def _into_subnet(
    source: sa.FromClause, port: sa.Column[str], address: sa.Column[str]
) -> sa.Select[str]:
    held = sa.and_(_addresses.port_id == port, _addresses.ip_address == address)
    found = sa.select(_floating.id).select_from(source.join(t.port_addresses, held))
    return found.where(_floating.router_id == _router, _addresses.subnet_id == _subnet)


_INTO_SUBNET = sa.union(
    _into_subnet(t.floatingips, _floating.port_id, _floating.fixed_ip_address),
    _into_subnet(
        t.floatingips.join(t.port_forwardings),
        _forwarded.internal_port_id,
        _forwarded.internal_ip_address,
    ),
)


def way_out(ctx: Context, subnet: Record, network_id: str) -> str | None:
    """The router between the two, locked. The subnet's own gateway comes first."""

    def find() -> str | None:
        found = ctx.tx.all(
            _WAYS_OUT, inside=subnet.network_id, subnet=subnet.id, outside=network_id
        )
        ranked = sorted(found, key=lambda row: row.ip_address != subnet.gateway_ip)
        return next((str(row.router_id) for row in ranked), None)

    locked = None
    while (router_id := find()) and router_id != locked:
        locked = records.lock(ctx.elevated(), ROUTER, router_id).id
    return router_id


def reach_into(ctx: Context, router_id: str, subnet_id: str) -> bool:
    return ctx.tx.first(_INTO_SUBNET, router=router_id, subnet=subnet_id) is not None


def attach(ctx: Context, floating_ip: Record, values: Json, also: Collection[str] = ()) -> Record:
    changed = records.change(ctx, FLOATING_IP, floating_ip, values, also=also)
    if (changed.port_id, changed.router_id) != (floating_ip.port_id, floating_ip.router_id):
        announce(ctx, floating_ip, changed.port_id)
        publishing.follow_floating_ip(ctx, changed)
    return changed


def announce(ctx: Context, floating_ip: Record, *other_port_ids: str | None) -> None:
    """The address has moved, come or gone."""
    key = Key(KeyKind.FLOATING_IP, floating_ip.id)
    neighbours.forget(ctx, key, ip=floating_ip.floating_ip_address)
    port_ids = filter(None, {floating_ip.port_id, *other_port_ids})
    for port in records.find(ctx.elevated(), PORT, port_ids):
        nova_events.data_changed(ctx, port)


def is_up(port: Record) -> bool:
    """A virtual port has no host of its own. It is up while one of its parents has its address."""
    return bool(port.up_on_host or port.vif_details.get("parent_hostname"))


def note_ports_up(ctx: Context, port_ids: Collection[str]) -> None:
    for floating_ip in ctx.tx.select(_floating.port_id, port_ids):
        if not floating_ip.port_was_up:
            ctx.tx.update(t.floatingips, floating_ip.id, port_was_up=True)
            records.touch(ctx, FLOATING_IP, floating_ip, "port_was_up")
            if ctx.settings.rows.enable_distributed_floating_ip:
                key = Key(KeyKind.FLOATING_IP, floating_ip.id)
                neighbours.forget(ctx, key, ip=floating_ip.floating_ip_address)


def unaware_of_ports(ctx: Context) -> list[Record]:
    """The floating IPs whose port is up, though they have not noted it."""
    waiting = ctx.tx.all(_WAITING_FOR_PORTS)
    ports = ctx.tx.select(t.ports.c.id, {floating_ip.port_id for floating_ip in waiting})
    up = {port.id for port in ports if is_up(port)}
    return [floating_ip for floating_ip in waiting if floating_ip.port_id in up]


def touch_behind(ctx: Context, addresses: Collection[tuple[str, str]]) -> None:
    """Marks the floating IPs of these subnets' addresses."""
    held = ctx.tx.select(_addresses.ip_address, {address for _, address in addresses})
    port_ids = {row.port_id for row in held if (row.subnet_id, row.ip_address) in addresses}
    for floating_ip in ctx.tx.select(_floating.port_id, port_ids):
        records.touch(ctx, FLOATING_IP, floating_ip)


def release_port(ctx: Context, port: Record) -> None:
    for floating_ip in ctx.tx.select(_floating.port_id, [port.id]):
        if not records.find(ctx, FLOATING_IP, [floating_ip.id]):
            raise Conflict(
                "FipAssociated",
                f"Unable to complete the operation on port {port.id} because the port still has "
                "an associated floating IP.",
            )
        attach(ctx, records.lock(ctx, FLOATING_IP, floating_ip.id), UNATTACHED)
    for forwarding in ctx.tx.select(_forwarded.internal_port_id, [port.id]):
        remove_forwarding(ctx, forwarding)


def follow_addresses(ctx: Context, port: Record) -> None:
    held = {row.ip_address for row in ctx.tx.select(_addresses.port_id, [port.id])}
    if any(ip.fixed_ip_address not in held for ip in ctx.tx.select(_floating.port_id, [port.id])):
        raise bad_request(
            "port",
            f"Cannot update the fixed_ips of the port {port.id}, because its original fixed_ip "
            "has been associated to a floating ip",
        )
    for forwarding in ctx.tx.select(_forwarded.internal_port_id, [port.id]):
        if forwarding.internal_ip_address not in held:
            remove_forwarding(ctx, forwarding)


def remove_forwarding(ctx: Context, forwarding: Record) -> None:
    floating_ip = records.lock(ctx.elevated(), FLOATING_IP, forwarding.floatingip_id)
    records.remove(ctx, FORWARDING, forwarding)
    is_last = not ctx.tx.select(_forwarded.floatingip_id, [floating_ip.id])
    attach(ctx, floating_ip, UNATTACHED if is_last else {}, ["port_forwardings"])
