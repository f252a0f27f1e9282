"""Reads a router's ports."""

from typing import NamedTuple

import sqlalchemy as sa

from deuteron.core import names
from deuteron.core.resources.context import Context
from deuteron.features.ids import NetworkId, PortId, SubnetId
from deuteron.features.ports.tables import Port
from deuteron.features.routers.tables import Router, is_interface
from deuteron.features.subnets.tables import PortAddress, Subnet

_OF_ROUTER = Port.router_id == sa.bindparam("router")
_IS_GATEWAY = Port.device_owner == names.ROUTER_GATEWAY_OWNER
_GATEWAYS = sa.select(Port.table).where(_OF_ROUTER, _IS_GATEWAY)
_INTERFACES_ON = sa.select(Port.table).where(
    _OF_ROUTER, ~_IS_GATEWAY, Port.network_id == sa.bindparam("network")
)
_PREFIXES = (
    sa.select(Subnet.id, Subnet.cidr)
    .join_from(Subnet.table, PortAddress.table)
    .join_from(PortAddress.table, Port.table)
    .where(_OF_ROUTER, ~_IS_GATEWAY, Port.id != sa.bindparam("but"))
)


class Prefix(NamedTuple):
    subnet_id: SubnetId
    cidr: str


def interfaces(ctx: Context, router: Router) -> list[Port]:
    return [*filter(is_interface, ctx.tx.select(Port.router_id, [router.id]))]


def interfaces_on(ctx: Context, router: Router, network_id: NetworkId) -> list[Port]:
    found = ctx.tx.rows(Port, _INTERFACES_ON, router=router.id, network=network_id)
    return sorted(found, key=lambda port: port.id)


def internal_prefixes(ctx: Context, router: Router, but: PortId | None = None) -> list[Prefix]:
    """Those of its interfaces, without one."""
    return sorted(map(Prefix._make, ctx.tx.all(_PREFIXES, router=router.id, but=but or "")))


def gateways(ctx: Context, router: Router) -> list[Port]:
    """The one of `external_gateway_info` comes first."""
    found = ctx.tx.rows(Port, _GATEWAYS, router=router.id)
    return sorted(found, key=lambda port: (port.id != router.gw_port_id, port.created_at, port.id))


def external_prefixes(ctx: Context, router: Router, but: NetworkId | None = None) -> list[Prefix]:
    """All those of its gateways' networks, without one network."""
    network_ids = {port.network_id for port in gateways(ctx, router) if port.network_id != but}
    return [Prefix(each.id, each.cidr) for each in ctx.tx.select(Subnet.network_id, network_ids)]


def routed_networks(ctx: Context, network_id: NetworkId) -> set[NetworkId]:
    """That network, and those with which it shares a router."""
    here = sa.select(Port.router_id).where(
        Port.network_id == network_id, Port.router_id.is_not(None)
    )
    ports = ctx.tx.select(Port.router_id, ctx.tx.values(here))
    return {network_id, *(port.network_id for port in ports)}
