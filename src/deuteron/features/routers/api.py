from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa

from deuteron.core import names
from deuteron.core.db.common_statements import in_list
from deuteron.core.json import Json
from deuteron.core.resources import values as v
from deuteron.core.resources.context import Context
from deuteron.core.resources.declaration import (
    ALWAYS,
    ON_CREATE,
    Action,
    Field,
    Resource,
    Write,
    constant,
)
from deuteron.core.resources.extensions import Extension
from deuteron.core.resources.standard import standard
from deuteron.features.networks import zones
from deuteron.features.networks.tables import Network
from deuteron.features.ports.api import FIXED_IPS
from deuteron.features.ports.tables import Port
from deuteron.features.routers import gateways, interfaces, service
from deuteron.features.routers.tables import ROUTER, Router
from deuteron.features.subnets.api import ROUTE_MEMBERS, ROUTES, routes_of
from deuteron.features.subnets.tables import PortAddress, address_order

_GATEWAY_OPTIONS = {
    "enable_snat": v.BOOLEAN,
    "external_fixed_ips": FIXED_IPS,
    "qos_policy_id": v.optional(v.UUID),
}
_INTERFACE = v.open_object_of({}, {"subnet_id": v.UUID, "port_id": v.UUID})
_NEW_INTERFACE = v.open_object_of(
    {}, {"subnet_id": v.UUID, "port_id": v.UUID, "advertise_host": v.optional(v.BOOLEAN)}
)
_GATEWAY_PORTS = (
    sa.select(Router.table, Port.id, Port.network_id, Network.qos_policy_id)
    .join_from(Port.table, Router.table)
    .join(Network.table, Network.id == Port.network_id)
    .where(in_list(Port.router_id), Port.device_owner == names.ROUTER_GATEWAY_OWNER)
    .order_by(Port.id != Router.gw_port_id, Port.created_at, Port.id)
)


def _or_empty(gateway: v.Type) -> v.Type:
    return v.Type(lambda value: None if value == {} else gateway.parse(value), gateway.schema)


def _gateways(value: Any) -> Any:
    # The `openstack` client says "none" with an empty object.
    return [] if value in ({}, None) else _GATEWAY_LIST.parse(value)


def _fill_gateways(ctx: Context, items: Mapping[Any, Json]) -> None:
    for item in items.values():
        item.update(external_gateway_info=None, external_gateways=[])
    found = [(Router.from_values(row), row[-3:]) for row in ctx.tx.all_in(_GATEWAY_PORTS, items)]
    addresses = ctx.tx.grouped(PortAddress.port_id, [port_id for _, (port_id, _, _) in found])
    for router, (port_id, network_id, networks_policy_id) in found:
        fixed_ips = [
            {"subnet_id": row.subnet_id, "ip_address": row.ip_address}
            for row in sorted(addresses[port_id], key=address_order)
        ]
        item, shown = items[router.id], {"network_id": network_id, "external_fixed_ips": fixed_ips}
        item["external_gateways"].append(shown)
        if port_id == router.gw_port_id:
            item["external_gateway_info"] = {**shown, "enable_snat": router.enable_snat}
            if router.qos_policy_id or networks_policy_id:
                item["external_gateway_info"]["qos_policy_id"] = router.qos_policy_id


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
    create=service.create,
    update=service.update,
    delete=service.delete,
    actions=(
        Action("add_router_interface", _NEW_INTERFACE, interfaces.add),
        Action("remove_router_interface", _INTERFACE, interfaces.remove),
        Action("add_extraroutes", _SOME_ROUTES, service.add_routes),
        Action("remove_extraroutes", _SOME_ROUTES, service.remove_routes),
        Action("add_external_gateways", _SOME_GATEWAYS, gateways.add),
        Action("update_external_gateways", _SOME_GATEWAYS, gateways.update),
        Action("remove_external_gateways", _SOME_GATEWAYS, gateways.remove),
    ),
)

EXTENSIONS = (
    Extension("enable-default-route-bfd", "Enable Default Route BFD", "Next hops are watched"),
    Extension(
        "enable-default-route-ecmp",
        "Enable Default Route ECMP",
        "Every gateway has a default route",
    ),
    Extension(
        "ext-gw-mode", "Neutron L3 Configurable external gateway mode", "SNAT can be turned off"
    ),
    Extension(
        "external-gateway-multihoming",
        "Neutron L3 External Gateway Multihoming",
        "Several gateways",
    ),
    Extension("extraroute", "Neutron Extra Route", "A router's static routes"),
    Extension(
        "extraroute-atomic",
        "Atomically add/remove extra routes",
        "Routes are added and removed singly",
    ),
    Extension("flavors", "Neutron Service Flavors", "Flavors and service profiles"),
    Extension(
        "l3-agent-scheduler-ha-chassis-priority",
        "L3 agent scheduler priority",
        "Priorities of chassis",
    ),
    Extension("l3-flavors", "Router Flavor Extension", "Routers can have a flavor"),
    Extension("l3-ha", "HA Router extension", "Every router is highly available"),
    Extension("l3_agent_scheduler", "L3 Agent Scheduler", "Which chassis carry a router"),
    Extension("router", "Neutron L3 Router", "Routers and floating IPs"),
    Extension("router-enable-snat", "Router enable_snat", "A router shows whether it does SNAT"),
    Extension("router_availability_zone", "Router Availability Zone", "Routers can name zones"),
    Extension("service-type", "Neutron Service Type Management", "The providers of routers"),
)
