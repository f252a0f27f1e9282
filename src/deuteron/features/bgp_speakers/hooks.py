"""Tells the agents of the routes that other resources' changes may have altered."""

from collections.abc import Sequence

from deuteron.core.resources.context import Context
from deuteron.core.resources.lifecycle import Lifecycle, RowChange
from deuteron.features.bgp_speakers import news
from deuteron.features.floating_ips.tables import FLOATING_IP, FloatingIp
from deuteron.features.ids import RouterId
from deuteron.features.ports import related
from deuteron.features.ports.tables import FIXED_IP_LIST, PORT, Port
from deuteron.features.routers.extension_points import RouterHooks
from deuteron.features.routers.tables import GATEWAYS, ROUTER, Router, is_gateway, is_interface
from deuteron.features.subnets.tables import Subnet


def _follow_floating_ip(ctx: Context, change: RowChange[FloatingIp]) -> None:
    if (change.before and change.before.router_id) != change.after.router_id:
        _announce(ctx, change.after)


def _announce(ctx: Context, floating_ip: FloatingIp) -> None:
    if news.has_listeners(ctx):
        news.may_have_changed(ctx, [f"{floating_ip.floating_ip_address}/32"])


def _follow_router(ctx: Context, change: RowChange[Router]) -> None:
    if change.before and (GATEWAYS in change.also or change.alters(Router.admin_state_up)):
        _announce_all_behind(ctx, change.after.id)


def _follow_gateway(ctx: Context, change: RowChange[Port]) -> None:
    if change.after.router_id and is_gateway(change.after) and FIXED_IP_LIST in change.also:
        _announce_all_behind(ctx, change.after.router_id)


def _announce_all_behind(ctx: Context, router_id: RouterId) -> None:
    if news.has_listeners(ctx):
        subnets = related.subnets_of(
            ctx, *filter(is_interface, ctx.tx.select(Port.router_id, [router_id]))
        )
        hosts = (
            f"{each.floating_ip_address}/32"
            for each in ctx.tx.select(FloatingIp.router_id, [router_id])
        )
        news.may_have_changed(
            ctx, [*hosts, *(subnet.cidr for subnet in subnets if subnet.subnetpool_id)]
        )


def _follow_interface(ctx: Context, subnets: Sequence[Subnet]) -> None:
    if news.has_listeners(ctx):
        news.may_have_changed(ctx, (subnet.cidr for subnet in subnets if subnet.subnetpool_id))


HOOKS = (
    Lifecycle(FLOATING_IP, after_write=_follow_floating_ip, before_delete=_announce),
    Lifecycle(ROUTER, after_write=_follow_router),
    Lifecycle(PORT, after_write=_follow_gateway),
    RouterHooks(after_interface_change=_follow_interface),
)
