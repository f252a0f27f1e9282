"""Gives a router its VNI, its VLAN and its chassis, and notes which interfaces are advertised."""

import hashlib
from collections.abc import Container, Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

from deuteron.core.config.plugins import Plugin
from deuteron.core.errors import Conflict, bad_request
from deuteron.core.net.macs import random_mac
from deuteron.core.resources.context import Context
from deuteron.core.resources.lifecycle import Lifecycle, RowChange
from deuteron.features.evpn.ovn import EVPN_ROUTING
from deuteron.features.evpn.tables import GROUP_KEY, LARGEST_VNI, AdvertisedInterface, EvpnRouter
from deuteron.features.ovn_bgp.options import RESERVED_TABLES, OvnBgpOptions
from deuteron.features.ports.tables import Port
from deuteron.features.routers.extension_points import RouterHooks
from deuteron.features.routers.requests import InterfaceRequest
from deuteron.features.routers.tables import MOST_CHASSIS, ROUTER, GatewayHost, Router
from deuteron.features.subnets.options import SubnetOptions

EVPN_PLUGIN = Plugin(["evpn", "EVPNPlugin"])

_LOCK = "evpn"
_LARGEST_VLAN = 4094
_CANNOT_ATTACH = "RouterInterfaceAttachmentConflict"


def _create(ctx: Context, change: RowChange[Router]) -> None:
    if change.before or "evpn_vni" not in change.requested:
        return
    EVPN_ROUTING.require(ctx.nb_schema)
    vni, reserved = cast(Mapping[str, Any], change.requested)["evpn_vni"], _reserved(ctx)
    if vni and vni in reserved:
        raise bad_request("router", f"EVPN VNI {vni} is the number of a reserved routing table")
    ctx.tx.lock_named(_LOCK)
    others = ctx.tx.rows(EvpnRouter)
    if vni in (taken := {other.vni for other in others}):
        raise Conflict("EVPNVNIInUse", f"EVPN VNI {vni} is already in use.")
    if not (vlan := _lowest_free({other.vlan for other in others}, _LARGEST_VLAN)):
        reason = f"No EVPN VLAN ID available in range [1, {_LARGEST_VLAN}]."
        raise Conflict("EVPNNoVlanAvailable", reason)
    row = EvpnRouter(
        router_id=change.after.id,
        vni=vni or _lowest_free(taken | reserved, LARGEST_VNI),
        vlan=vlan,
        mac=random_mac(ctx.options(SubnetOptions).base_mac),
    )
    ctx.tx.insert(replace(row, chassis=_ranked(row, _gateway_chassis(ctx))))
    ctx.tx.marked.update(row.keys())


def _reserved(ctx: Context) -> set[int]:
    """A VNI is also the number of its routing table on the host."""
    bgp = ctx.options(OvnBgpOptions)
    of_bgp = (bgp.main_router_vrf_id, bgp.chassis_router_vrf_id) if bgp.has_ovn_bgp else ()
    return {*RESERVED_TABLES, *of_bgp}


def _lowest_free(taken: Container[int], largest: int) -> int:
    return next((number for number in range(1, largest + 1) if number not in taken), 0)


def _delete(ctx: Context, router: Router) -> None:
    """The row goes with the router's."""
    if row := ctx.tx.find(EvpnRouter.router_id, router.id):
        ctx.tx.marked.update(row.keys())


def _gateway_chassis(ctx: Context) -> list[str]:
    return [host.chassis for host in ctx.tx.rows(GatewayHost) if host.is_gateway]


def _ranked(row: EvpnRouter, usable: Sequence[str]) -> list[str]:
    """New chassis come last, so that none takes traffic over. A hash spreads the routers."""
    kept = [chassis for chassis in row.chassis if chassis in usable]
    new = sorted(
        set(usable) - set(kept),
        key=lambda chassis: hashlib.sha256(f"{row.router_id} {chassis}".encode()).digest(),
    )
    return [*kept, *new[: max(MOST_CHASSIS - len(kept), 0)]]


def _follow_hosts(ctx: Context) -> None:
    if ctx.has(EVPN_PLUGIN):
        ctx.tx.lock_named(_LOCK)
        usable = _gateway_chassis(ctx)
        for row in ctx.tx.rows(EvpnRouter):
            if (chassis := _ranked(row, usable)) != row.chassis:
                ctx.tx.set_value(EvpnRouter.chassis, row.id, chassis)
                ctx.tx.marked.add(GROUP_KEY.key(row.router_id))


def _advertise(ctx: Context, router: Router, port: Port, body: InterfaceRequest) -> None:
    if not (body.get("advertise_host") and ctx.has(EVPN_PLUGIN)):
        return
    if not ctx.tx.find(EvpnRouter.router_id, router.id):
        raise Conflict(_CANNOT_ATTACH, f"EVPN VNI not found for router {router.id}.")
    if ctx.tx.find(AdvertisedInterface.network_id, port.network_id):
        raise Conflict(
            _CANNOT_ATTACH,
            f"Network {port.network_id} already has an advertised subnet on EVPN router "
            f"{router.id}. Only one subnet per network can be advertised with advertise_host.",
        )
    ctx.tx.insert(AdvertisedInterface(port_id=port.id, network_id=port.network_id))


HOOKS = (
    Lifecycle(ROUTER, after_write=_create, before_delete=_delete),
    RouterHooks(after_hosts_change=_follow_hosts, after_interface_added=_advertise),
)
