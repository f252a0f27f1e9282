"""Reads a router's ports."""

import sqlalchemy as sa

from deuteron.core.resources.context import Context
from deuteron.features.ids import NetworkId
from deuteron.features.ports.tables import Port
from deuteron.features.routers.tables import Router, is_gateway, is_interface
from deuteron.features.subnets.tables import Subnet


def interfaces(ctx: Context, router: Router) -> list[Port]:
    return [*filter(is_interface, ctx.tx.select(Port.router_id, [router.id]))]


def gateways(ctx: Context, router: Router) -> list[Port]:
    """The one of `external_gateway_info` comes first."""
    found = filter(is_gateway, ctx.tx.select(Port.router_id, [router.id]))
    return sorted(found, key=lambda port: (port.id != router.gw_port_id, port.created_at))


def external_subnets(ctx: Context, router: Router) -> list[Subnet]:
    network_ids = {port.network_id for port in gateways(ctx, router)}
    return ctx.tx.select(Subnet.network_id, network_ids)


def routed_networks(ctx: Context, network_id: NetworkId) -> set[NetworkId]:
    """That network, and those with which it shares a router."""
    here = sa.select(Port.router_id).where(
        Port.network_id == network_id, Port.router_id.is_not(None)
    )
    ports = ctx.tx.select(Port.router_id, ctx.tx.values(here))
    return {network_id, *(port.network_id for port in ports)}
