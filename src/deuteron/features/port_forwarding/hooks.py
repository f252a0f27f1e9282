"""What port forwardings do when their floating IP, port or router changes."""

from collections.abc import Collection

import sqlalchemy as sa

from deuteron.core.errors import Conflict
from deuteron.core.resources.context import Context
from deuteron.core.resources.lifecycle import Lifecycle, RowChange
from deuteron.features.floating_ips.tables import FLOATING_IP, FloatingIp
from deuteron.features.port_forwarding import service
from deuteron.features.port_forwarding.tables import PortForwarding
from deuteron.features.ports import related
from deuteron.features.ports.tables import FIXED_IP_LIST, PORT, Port
from deuteron.features.routers.checks import interface_in_use
from deuteron.features.routers.extension_points import RouterHooks
from deuteron.features.routers.tables import Router
from deuteron.features.subnets.tables import PortAddress, Subnet

_INTO_SUBNET = (
    sa.select(PortForwarding.id)
    .join(FloatingIp.table)
    .join(
        PortAddress.table,
        (PortAddress.port_id == PortForwarding.internal_port_id)
        & (PortAddress.ip_address == PortForwarding.internal_ip_address),
    )
    .where(
        FloatingIp.router_id == sa.bindparam("router"),
        PortAddress.subnet_id == sa.bindparam("subnet"),
    )
    .limit(1)
)


def _require_no_forwardings(ctx: Context, floating_ip: FloatingIp) -> None:
    if ctx.tx.select(PortForwarding.floatingip_id, [floating_ip.id]):
        raise Conflict(
            "FipInUseByPortForwarding",
            f"Floating IP {floating_ip.id} in use by Port Forwarding resources.",
        )


def _check_association(ctx: Context, change: RowChange[FloatingIp]) -> FloatingIp:
    if change.before and change.after.port_id and change.alters(FloatingIp.port_id):
        _require_no_forwardings(ctx, change.after)
    return change.after


def _follow_addresses(ctx: Context, change: RowChange[Port]) -> None:
    if FIXED_IP_LIST in change.also:
        held = {row.ip_address for row in related.addresses_of(ctx, change.after)}
        _delete_those_to(ctx, change.after, kept=held)


def _delete_those_to(ctx: Context, port: Port, kept: Collection[str] = ()) -> None:
    for forwarding in ctx.tx.select(PortForwarding.internal_port_id, [port.id]):
        if forwarding.internal_ip_address not in kept:
            service.delete(ctx, forwarding)


def _check_subnet_removal(ctx: Context, router: Router, subnet: Subnet) -> None:
    if ctx.tx.first(_INTO_SUBNET, router=router.id, subnet=subnet.id):
        raise interface_in_use(router, subnet, "FloatingIP", "floating IPs")


HOOKS = (
    Lifecycle(FLOATING_IP, prepare=_check_association, before_delete=_require_no_forwardings),
    Lifecycle(PORT, after_write=_follow_addresses, before_delete=_delete_those_to),
    RouterHooks(check_subnet_removal=_check_subnet_removal),
)
