"""What floating IPs do when their ports, routers or networks change."""

from collections.abc import Collection, Iterator
from dataclasses import replace

import sqlalchemy as sa

from deuteron.core import names
from deuteron.core.errors import BadRequest, Conflict, bad_request
from deuteron.core.resources import records
from deuteron.core.resources.context import Context
from deuteron.core.resources.derived import DerivedState, Gap
from deuteron.core.resources.lifecycle import Lifecycle, RowChange
from deuteron.features.floating_ips import attachments, service
from deuteron.features.floating_ips.tables import FLOATING_IP, FLOATING_IP_KEY, FloatingIp
from deuteron.features.ids import NetworkId
from deuteron.features.networks.tables import NETWORK, Network
from deuteron.features.ports import related
from deuteron.features.ports import service as port_service
from deuteron.features.ports.extension_points import PortHooks
from deuteron.features.ports.tables import FIXED_IP_LIST, PORT, Port
from deuteron.features.routers.checks import interface_in_use
from deuteron.features.routers.extension_points import RouterHooks
from deuteron.features.routers.tables import Router
from deuteron.features.subnets.tables import PortAddress, Subnet

_WAITING_FOR_PORTS = sa.select(FloatingIp.table).where(
    FloatingIp.port_id.is_not(None), ~FloatingIp.port_was_up
)
_INTO_SUBNET = (
    sa.select(FloatingIp.id)
    .join(
        PortAddress.table,
        (PortAddress.port_id == FloatingIp.port_id)
        & (PortAddress.ip_address == FloatingIp.fixed_ip_address),
    )
    .where(
        FloatingIp.router_id == sa.bindparam("router"),
        PortAddress.subnet_id == sa.bindparam("subnet"),
    )
    .limit(1)
)


def _holds(ctx: Context, port: Port) -> bool:
    is_marked = port.device_owner == names.FLOATING_IP_OWNER
    return is_marked and bool(ctx.tx.select(FloatingIp.floating_port_id, [port.id]))


def _prepare_port(ctx: Context, change: RowChange[Port]) -> Port:
    before, port = change.before, change.after
    if before is None:
        return replace(port, status="N/A") if port.device_owner == names.FLOATING_IP_OWNER else port
    owners = {before.device_owner, port.device_owner}
    if len(owners) > 1 and names.FLOATING_IP_OWNER in owners:
        raise BadRequest(
            "OVNPortUpdateError",
            f"Port {port.id} cannot gain or lose the device_owner {names.FLOATING_IP_OWNER}.",
        )
    if "fixed_ips" in change.requested and _holds(ctx, port):
        raise port_service.in_service(port, "readdressed")
    return port


def _require_fixed_ip_kept(ctx: Context, change: RowChange[Port]) -> None:
    if FIXED_IP_LIST not in change.also:
        return
    port = change.after
    held = {row.ip_address for row in related.addresses_of(ctx, port)}
    if any(ip.fixed_ip_address not in held for ip in ctx.tx.select(FloatingIp.port_id, [port.id])):
        raise bad_request(
            "port",
            f"Cannot update the fixed_ips of the port {port.id}, because its original fixed_ip "
            "has been associated to a floating ip",
        )


def _release_port(ctx: Context, port: Port) -> None:
    for listed in ctx.tx.select(FloatingIp.port_id, [port.id]):
        if not records.find(ctx, FLOATING_IP, [listed.id]):
            raise Conflict(
                "FipAssociated",
                f"Unable to complete the operation on port {port.id} because the port still has "
                "an associated floating IP.",
            )
        floating_ip = records.lock(ctx, FLOATING_IP, listed.id)
        attachments.store(ctx, RowChange(floating_ip, attachments.detached(floating_ip)))


def _delete_unused(ctx: Context, network: Network) -> None:
    for floating_ip in ctx.tx.select(FloatingIp.floating_network_id, [network.id]):
        if floating_ip.router_id is None:
            service.delete(ctx, records.lock(ctx.elevated(), FLOATING_IP, floating_ip.id))


def _check_subnet_removal(ctx: Context, router: Router, subnet: Subnet) -> None:
    if ctx.tx.first(_INTO_SUBNET, router=router.id, subnet=subnet.id):
        raise interface_in_use(router, subnet, "FloatingIP", "floating IPs")


def _check_gateway_removal(ctx: Context, router: Router, networks: Collection[NetworkId]) -> None:
    for floating_ip in ctx.tx.select(FloatingIp.router_id, [router.id]):
        if floating_ip.floating_network_id not in networks:
            raise Conflict(
                "RouterExternalGatewayInUseByFloatingIp",
                f"Gateway cannot be updated for router {router.id}, since a gateway to external "
                f"network {floating_ip.floating_network_id} is required by one or more "
                "floating IPs.",
            )


def _unaware_of_ports(ctx: Context) -> list[FloatingIp]:
    """Those whose port is up, though they have not noted it."""
    waiting = ctx.tx.rows(FloatingIp, _WAITING_FOR_PORTS)
    ports = ctx.tx.select(Port.id, {each.port_id for each in waiting if each.port_id})
    up = {port.id for port in ports if attachments.is_up(port)}
    return [floating_ip for floating_ip in waiting if floating_ip.port_id in up]


def _gaps(ctx: Context) -> Iterator[Gap]:
    for floating_ip in _unaware_of_ports(ctx):
        yield Gap(FLOATING_IP_KEY.key(floating_ip.id), "it has not noted that its port is up")


def _repair(ctx: Context, id_prefix: str) -> None:
    port_ids = {
        f.port_id for f in _unaware_of_ports(ctx) if f.port_id and f.id.startswith(id_prefix)
    }
    attachments.note_ports_up(ctx, records.lock_at_once(ctx, PORT, port_ids))


HOOKS = (
    PortHooks(holds=_holds, after_up=attachments.note_ports_up),
    Lifecycle(
        PORT, prepare=_prepare_port, after_write=_require_fixed_ip_kept, before_delete=_release_port
    ),
    Lifecycle(NETWORK, before_delete=_delete_unused),
    RouterHooks(
        check_subnet_removal=_check_subnet_removal, check_gateway_removal=_check_gateway_removal
    ),
    DerivedState(_gaps, _repair),
)
