from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa

from deuteron.model import names
from deuteron.resources import zones
from deuteron.resources.kinds import ROUTER
from deuteron.resources.machinery import values as v
from deuteron.resources.machinery.context import Context, Json
from deuteron.resources.machinery.declaration import (
    ALWAYS,
    ON_CREATE,
    Action,
    Field,
    Resource,
    Write,
    constant,
)
from deuteron.resources.machinery.standard import standard
from deuteron.resources.ports.declaration import FIXED_IPS
from deuteron.resources.routers import gateways, interfaces, rules
from deuteron.resources.subnets.declaration import ROUTE_MEMBERS, ROUTES, routes_of
from deuteron.store import tables as t
from deuteron.store.transaction import among

_GATEWAY_OPTIONS = {
    "enable_snat": v.BOOLEAN,
    "external_fixed_ips": FIXED_IPS,
    "qos_policy_id": v.optional(v.UUID),
}
_INTERFACE = v.open_object_of({}, {"subnet_id": v.UUID, "port_id": v.UUID})
_GATEWAY_PORTS = (
    sa.select(
        *t.ports.c["id", "router_id", "network_id"],
        *t.routers.c["gw_port_id", "enable_snat", "qos_policy_id"],
        t.networks.c.qos_policy_id.label("networks_policy_id"),
    )
    .join_from(t.ports, t.routers)
    .join(t.networks, t.networks.c.id == t.ports.c.network_id)
    .where(among(t.ports.c.router_id), t.ports.c.device_owner == names.ROUTER_GATEWAY_OWNER)
    .order_by(t.ports.c.created_at, t.ports.c.id)
)


def _or_empty(gateway: v.Type) -> v.Type:
    return v.Type(lambda value: None if value == {} else gateway.parse(value), gateway.schema)


def _gateways(value: Any) -> Any:
    # The `openstack` client says "none" with an empty object.
    return [] if value in ({}, None) else _GATEWAY_LIST.parse(value)


def _fill_gateways(ctx: Context, routers: Mapping[str, Json]) -> None:
    for router in routers.values():
        router.update(external_gateway_info=None, external_gateways=[])
    ports = ctx.tx.all_in(_GATEWAY_PORTS, routers)
    addresses = ctx.tx.grouped(t.port_addresses.c.port_id, [port.id for port in ports])
    for port in sorted(ports, key=lambda port: port.id != port.gw_port_id):
        fixed_ips = [
            {"subnet_id": row.subnet_id, "ip_address": row.ip_address}
            for row in sorted(addresses[port.id], key=t.address_order)
        ]
        router = routers[port.router_id]
        shown = {"network_id": port.network_id, "external_fixed_ips": fixed_ips}
        router["external_gateways"].append(shown)
        if port.id == port.gw_port_id:
            router["external_gateway_info"] = {**shown, "enable_snat": port.enable_snat}
            if port.qos_policy_id or port.networks_policy_id:
                router["external_gateway_info"]["qos_policy_id"] = port.qos_policy_id


_GATEWAY = _or_empty(v.object_of({"network_id": v.UUID}, _GATEWAY_OPTIONS))
_GATEWAY_LIST = v.list_of(
    _or_empty(v.open_object_of({"network_id": v.UUID}, _GATEWAY_OPTIONS)),
    repeated=None,
    max_length=gateways.MOST_GATEWAYS,
)
_SOME_GATEWAYS = v.open_object_of(
    {"router": v.open_object_of({"external_gateways": v.Type(_gateways, _GATEWAY_LIST.schema)})}
)
_SOME_ROUTES = v.open_object_of(
    {"router": v.open_object_of({"routes": routes_of(v.open_object_of(ROUTE_MEMBERS))})}
)

ROUTERS = Resource(
    ROUTER,
    "routers",
    "routers",
    (
        *standard(ROUTER),
        *zones.fields(ROUTER),
        Field("name", v.NAME, ALWAYS, ""),
        Field("admin_state_up", v.BOOLEAN, ALWAYS, True),
        Field("external_gateway_info", v.optional(_GATEWAY), ALWAYS, None, fill=_fill_gateways),
        Field("external_gateways", _GATEWAY_LIST, fill=_fill_gateways),
        Field("enable_snat", v.BOOLEAN),
        Field("enable_default_route_ecmp", v.optional(v.BOOLEAN), ALWAYS, None),
        Field("enable_default_route_bfd", v.optional(v.BOOLEAN), ALWAYS, None),
        Field("routes", v.optional(ROUTES, list), Write.ON_UPDATE),
        Field("flavor_id", v.optional(v.UUID), ON_CREATE, None),
        # Every gateway has standbys, whatever is asked for.
        Field("ha", v.optional(v.BOOLEAN), ALWAYS, source=sa.literal(True, sa.Boolean())),
        constant("status", v.TEXT, "ACTIVE"),
    ),
    create=rules.create,
    update=rules.update,
    delete=rules.delete,
    actions=(
        Action("add_router_interface", _INTERFACE, interfaces.add),
        Action("remove_router_interface", _INTERFACE, interfaces.remove),
        Action("add_extraroutes", _SOME_ROUTES, rules.add_routes),
        Action("remove_extraroutes", _SOME_ROUTES, rules.remove_routes),
        Action("add_external_gateways", _SOME_GATEWAYS, gateways.add),
        Action("update_external_gateways", _SOME_GATEWAYS, gateways.update),
        Action("remove_external_gateways", _SOME_GATEWAYS, gateways.remove),
    ),
)
