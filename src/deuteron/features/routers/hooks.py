"""What routers do when one of their ports, or a subnet beside them, changes."""

from collections.abc import Sequence

import sqlalchemy as sa

from deuteron.core import names
from deuteron.core.config.feature_options import RowSettings
from deuteron.core.errors import Conflict
from deuteron.core.resources import records
from deuteron.core.resources.context import Context
from deuteron.core.resources.derived import AfterNewFiles
from deuteron.core.resources.lifecycle import Lifecycle, RowChange
from deuteron.features.ids import PortId, RouterId
from deuteron.features.networks.options import SwitchOptions
from deuteron.features.networks.tables import NETWORK
from deuteron.features.ports import service as port_service
from deuteron.features.ports.extension_points import PortHooks
from deuteron.features.ports.requests import PortRequest
from deuteron.features.ports.tables import FIXED_IP_LIST, PORT, Port
from deuteron.features.rbac.extension_points import OBJECT, UsedBy
from deuteron.features.rbac.tables import EXTERNAL
from deuteron.features.routers import checks, gateways, interfaces, mac_bindings, placement
from deuteron.features.routers.tables import ROUTER, ROUTER_KEY, Router
from deuteron.features.subnets import ipam
from deuteron.features.subnets.tables import SUBNET, PortAddress, Subnet

_PROJECTS_WITH_GATEWAYS = (
    sa.select(Router.project_id)
    .join(Port.table)
    .where(Port.network_id == OBJECT, Port.device_owner == names.ROUTER_GATEWAY_OWNER)
)


def _lock_router(ctx: Context, port_id: PortId, request: PortRequest) -> None:
    if "fixed_ips" in request:
        router_ids = (port.router_id for port in records.find(ctx, PORT, [port_id]))
        records.lock_all(ctx, ROUTER, filter(None, router_ids))


def _check_port(ctx: Context, change: RowChange[Port]) -> Port:
    """A port cannot pose as part of another project's router."""
    port = change.after
    is_posing = port.device_owner in names.ROUTER_INTERFACE_OWNERS and not ctx.caller.is_admin
    if is_posing and change.asks_for(Port.device_id, Port.device_owner):
        for router in ctx.tx.select(Router.id, [RouterId(port.device_id)]):
            if router.project_id != port.project_id:
                raise interfaces.foreign_device(router.id)
    return port


def _require_an_address(_ctx: Context, port: Port, request: PortRequest) -> None:
    if port.router_id and request.get("fixed_ips") == []:
        raise port_service.in_service(port, "updated", "Router port must have at least one IP")


def _check_readdressed(ctx: Context, port: Port, former: Sequence[PortAddress]) -> None:
    if port.router_id:
        checks.check_readdressed(
            ctx, records.lock(ctx.elevated(), ROUTER, port.router_id), port, former
        )


def _follow_addresses(ctx: Context, change: RowChange[Port]) -> None:
    if FIXED_IP_LIST in change.also:
        placement.follow_gateway(ctx, change.after)


def _forget_mac(ctx: Context, port: Port) -> None:
    if port.router_id:
        mac_bindings.forget(ctx, ROUTER_KEY.key(port.router_id), mac=port.mac_address)


def _require_gateway_ip_unused(ctx: Context, change: RowChange[Subnet]) -> Subnet:
    if (old := change.before) and old.gateway_ip and change.alters(Subnet.gateway_ip):
        holder = ipam.holder(ctx.tx, old.id, old.gateway_ip)
        if holder and records.get(ctx.elevated(), PORT, holder).router_id:
            raise Conflict(
                "GatewayIpInUse",
                f"Current gateway ip {old.gateway_ip} already in use by port {holder}. "
                "Unable to update.",
            )
    return change.after


def _follow_subnet(ctx: Context, change: RowChange[Subnet]) -> None:
    subnet, ctx = change.after, ctx.elevated()
    if change.before is None and records.get(ctx, NETWORK, subnet.network_id).external:
        gateways.follow_subnet(ctx, subnet)


def _follow_default_zones(ctx: Context, former: RowSettings) -> None:
    old, new = (s.of(SwitchOptions).default_availability_zones for s in (former, ctx.settings.rows))
    if set(old) != set(new):
        placement.refill_all(ctx)


HOOKS = (
    PortHooks(
        lock_first=_lock_router,
        holds=lambda _ctx, port: port.router_id is not None,
        check_update=_require_an_address,
        check_readdressed=_check_readdressed,
    ),
    Lifecycle(PORT, prepare=_check_port, after_write=_follow_addresses, before_delete=_forget_mac),
    Lifecycle(SUBNET, prepare=_require_gateway_ip_unused, after_write=_follow_subnet),
    UsedBy(NETWORK, _PROJECTS_WITH_GATEWAYS, EXTERNAL),
    AfterNewFiles(_follow_default_zones),
)
