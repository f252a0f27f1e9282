from typing import NewType

import sqlalchemy as sa

from deuteron.core import names
from deuteron.core.db.rows import (
    ID,
    NAME,
    WORD,
    Column,
    LockableRow,
    StandardRow,
    TableRow,
    column,
    json_list,
    primary_id,
    reference,
    tag_table,
)
from deuteron.core.keys import KeyKind
from deuteron.core.ovn import tables as nb_tables
from deuteron.core.reconcile.fanout import Aspect
from deuteron.core.resources.kind import Kind, is_own
from deuteron.features.ids import FlavorId, PortId, QosPolicyId, RouterId
from deuteron.features.ports.tables import Port
from deuteron.store.columns import text

ServiceProfileId = NewType("ServiceProfileId", str)

# Of the chassis in one group.
MOST_CHASSIS = 5
HIGHEST_PRIORITY = 32767


class Flavor(LockableRow, table="flavors"):
    id: Column[FlavorId] = primary_id()
    name: Column[str] = column(NAME)
    description: Column[str | None] = column(text(1024), null=True)
    service_type: Column[str] = column(WORD)
    enabled: Column[bool] = column(sa.Boolean)


class ServiceProfile(LockableRow, table="service_profiles"):
    id: Column[ServiceProfileId] = primary_id()
    description: Column[str | None] = column(text(1024), null=True)
    driver: Column[str] = column(text(1024))
    metainfo: Column[str] = column(text(4096))
    enabled: Column[bool] = column(sa.Boolean)


class FlavorProfile(TableRow, table="flavor_profiles"):
    flavor_id: Column[FlavorId] = reference("flavors", cascade=True, primary_key=True)
    service_profile_id: Column[ServiceProfileId] = reference(
        "service_profiles", primary_key=True, index=True
    )


class Router(StandardRow, table="routers"):
    id: Column[RouterId] = primary_id()
    name: Column[str] = column(NAME)
    admin_state_up: Column[bool] = column(sa.Boolean)
    # The first of its gateways.
    gw_port_id: Column[PortId | None] = column(ID, null=True)
    enable_snat: Column[bool] = column(sa.Boolean, default=lambda: True)
    enable_default_route_ecmp: Column[bool] = column(sa.Boolean)
    enable_default_route_bfd: Column[bool] = column(sa.Boolean)
    routes: Column[list[dict[str, str]]] = json_list()
    availability_zone_hints: Column[list[str]] = json_list()
    flavor_id: Column[FlavorId | None] = reference("flavors", null=True, index=True)
    # That of its gateways.
    qos_policy_id: Column[QosPolicyId | None] = reference("qos_policies", null=True, index=True)


class GatewayHost(TableRow, table="gateway_hosts"):
    """A chassis that may carry gateways or serve external ports, as SB last showed it."""

    chassis: Column[str] = column(NAME, primary_key=True)
    host: Column[str] = column(NAME)
    physnets: Column[list[str]] = json_list()
    zones: Column[list[str]] = json_list()
    is_gateway: Column[bool] = column(sa.Boolean)
    is_for_external_ports: Column[bool] = column(sa.Boolean)


class DrainedHost(TableRow, table="drained_hosts"):
    host: Column[str] = column(NAME, primary_key=True)


class RouterChassis(
    TableRow,
    table="router_chassis",
    constraints=[sa.Index("ix_router_chassis_load", "chassis", "position")],
):
    router_id: Column[RouterId] = reference("routers", cascade=True, primary_key=True)
    chassis: Column[str] = column(NAME, primary_key=True)
    priority: Column[int] = column(sa.Integer)
    # From 0, for the primary. Operators may choose any priorities.
    position: Column[int] = column(sa.Integer)


def is_gateway(port: Port) -> bool:
    return bool(port.router_id) and port.device_owner == names.ROUTER_GATEWAY_OWNER


def is_interface(port: Port) -> bool:
    return bool(port.router_id) and port.device_owner != names.ROUTER_GATEWAY_OWNER


INTERFACES = Aspect("a router's interfaces")
GATEWAYS = Aspect("a router's gateways, or the physical networks that they are on")
CHASSIS_LIST = Aspect("the chassis that carry a router")

ROUTER_KEY = KeyKind("router", nb_tables.ROUTER)

ROUTER = Kind(
    "router",
    Router.id,
    ("RouterNotFound", "Router {id} could not be found"),
    is_own(Router),
    key_kind=ROUTER_KEY,
    first_revision=1,
    tags=tag_table(Router),
)

FLAVOR = Kind("flavor", Flavor.id, ("FlavorNotFound", "Flavor {id} could not be found."), sa.true())

SERVICE_PROFILE = Kind(
    "service_profile",
    ServiceProfile.id,
    ("ServiceProfileNotFound", "Service Profile {id} could not be found."),
    sa.true(),
)
