"""Ties floating IPs to ports and routers."""

from collections.abc import Collection
from dataclasses import replace

import sqlalchemy as sa

from deuteron.core import names
from deuteron.core.resources import lifecycle, records
from deuteron.core.resources.context import Context
from deuteron.core.resources.lifecycle import RowChange
from deuteron.features.floating_ips.tables import FLOATING_IP, FLOATING_IP_KEY, FloatingIp
from deuteron.features.ids import NetworkId, PortId, RouterId
from deuteron.features.ports import nova_events
from deuteron.features.ports.tables import PORT, Port
from deuteron.features.routers import mac_bindings
from deuteron.features.routers.options import LogicalRouterOptions
from deuteron.features.routers.tables import ROUTER
from deuteron.features.subnets.tables import PortAddress, Subnet

_gateway = Port.table.alias("gateway")
_ROUTERS_BETWEEN = (
    sa.select(Port.router_id, PortAddress.ip_address)
    .join_from(Port.table, PortAddress.table)
    .join(_gateway, _gateway.c.router_id == Port.router_id)
    .where(
        Port.network_id == sa.bindparam("inside"),
        Port.device_owner != names.ROUTER_GATEWAY_OWNER,
        PortAddress.subnet_id == sa.bindparam("subnet"),
        _gateway.c.network_id == sa.bindparam("outside"),
        _gateway.c.device_owner == names.ROUTER_GATEWAY_OWNER,
    )
    .order_by(Port.created_at, Port.router_id)
)


def router_between(ctx: Context, subnet: Subnet, network_id: NetworkId) -> RouterId | None:
    """It is then locked. The subnet's own gateway comes first."""

    def find() -> RouterId | None:
        found = ctx.tx.all(
            _ROUTERS_BETWEEN, inside=subnet.network_id, subnet=subnet.id, outside=network_id
        )
        own = [router_id for router_id, address in found if address == subnet.gateway_ip]
        return next(iter(own or [router_id for router_id, _ in found]), None)

    locked = None
    while (router_id := find()) and router_id != locked:
        locked = records.lock(ctx.elevated(), ROUTER, router_id).id
    return router_id


def detached(floating_ip: FloatingIp) -> FloatingIp:
    return replace(
        floating_ip, port_id=None, fixed_ip_address=None, router_id=None, port_was_up=False
    )


def store(ctx: Context, change: RowChange[FloatingIp]) -> None:
    """Stores a change to a locked floating IP, and tells whoever must know."""
    assert change.before
    changed = records.change(ctx, FLOATING_IP, change.before, change.after, also=change.also)
    if change.alters(FloatingIp.port_id, FloatingIp.router_id):
        announce(ctx, change.before, changed.port_id)
    lifecycle.after_write(ctx, FLOATING_IP, replace(change, after=changed))


def announce(ctx: Context, floating_ip: FloatingIp, *other_port_ids: PortId | None) -> None:
    """The address has moved, come or gone."""
    key = FLOATING_IP_KEY.key(floating_ip.id)
    mac_bindings.forget(ctx, key, ip=floating_ip.floating_ip_address)
    port_ids = filter(None, {floating_ip.port_id, *other_port_ids})
    for port in records.find(ctx.elevated(), PORT, port_ids):
        nova_events.data_changed(ctx, port)


def is_up(port: Port) -> bool:
    """A virtual port has no host of its own. It is up while one of its parents has its address."""
    return bool(port.up_on_host or port.vif_details.get("parent_hostname"))


def note_ports_up(ctx: Context, port_ids: Collection[PortId]) -> None:
    for floating_ip in ctx.tx.select(FloatingIp.port_id, port_ids):
        if not floating_ip.port_was_up:
            ctx.tx.set_value(FloatingIp.port_was_up, floating_ip.id, True)
            records.touch(ctx, FLOATING_IP, floating_ip)
            if ctx.options(LogicalRouterOptions).enable_distributed_floating_ip:
                key = FLOATING_IP_KEY.key(floating_ip.id)
                mac_bindings.forget(ctx, key, ip=floating_ip.floating_ip_address)


def touch_behind(ctx: Context, addresses: Collection[tuple[str, str]]) -> None:
    """Marks the floating IPs of these subnets' addresses."""
    held = ctx.tx.select(PortAddress.ip_address, {address for _, address in addresses})
    port_ids = {row.port_id for row in held if (row.subnet_id, row.ip_address) in addresses}
    for floating_ip in ctx.tx.select(FloatingIp.port_id, port_ids):
        records.touch(ctx, FLOATING_IP, floating_ip)
