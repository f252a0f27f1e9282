from collections.abc import Mapping
from ipaddress import ip_interface
from operator import itemgetter
from typing import Any

import sqlalchemy as sa

from deuteron.core.db.common_statements import in_list
from deuteron.core.errors import BadRequest, invalid_input
from deuteron.core.json import Json
from deuteron.core.resources import values as v
from deuteron.core.resources.context import Context
from deuteron.core.resources.declaration import (
    ALWAYS,
    ON_CREATE,
    REQUIRED,
    ExtraFields,
    Field,
    Resource,
    in_text_order,
)
from deuteron.core.resources.extensions import Extension
from deuteron.core.resources.standard import standard
from deuteron.features.networks.api import NETWORKS
from deuteron.features.networks.tables import Network
from deuteron.features.rbac.tables import SHARED, granted
from deuteron.features.subnets import service
from deuteron.features.subnets.tables import SUBNET, Subnet, SubnetPool


def _destination(value: Any) -> str:
    prefix = v.prefix_or_none(value)
    if prefix is None or "/" not in value or str(ip_interface(prefix).network) != prefix:
        raise v.Invalid(f"'{value}' is not a valid CIDR")
    if ip_interface(prefix).network.is_loopback:
        raise v.Invalid(f"'{value}' is not a routable CIDR")
    return prefix


def _nameserver(value: Any) -> Any:
    try:
        return v.ADDRESS.parse(value)
    except v.Invalid as error:
        raise v.Invalid(f"'{value}' is not a valid nameserver. {error}") from None


def _pools(value: Any) -> Any:
    if not isinstance(value, list):
        raise invalid_input("Invalid data format for allocation pools")
    return _POOLS.parse(value)


def _service_type(owner: str) -> str:
    prefixes = ("network:", "neutron:", "compute:")
    if not owner.startswith(prefixes):
        raise BadRequest(
            "InvalidSubnetServiceType",
            f"Subnet service type {owner} does not correspond to a valid device owner.",
        )
    # A zone's name may hold a comma, but no colon.
    if any(part.strip().startswith(prefixes) for part in owner.split(",")[1:]):
        raise invalid_input(f"'{owner}' holds several service types; give each as a list item")
    return owner


def routes_of(route: v.Type) -> v.Type:
    return v.list_of(
        route,
        not_a_list="Invalid data format for hostroute: '{}'",
        repeated="Duplicate hostroute '{}'",
    )


ROUTE_MEMBERS = {"destination": v.Type(_destination, v.CIDR.schema), "nexthop": v.ADDRESS}

_POOLS = v.list_of(v.object_of({"start": v.ADDRESS, "end": v.ADDRESS}), repeated=None)
_NAMESERVERS = v.list_of(
    v.Type(_nameserver, v.ADDRESS.schema),
    not_a_list="Invalid data format for nameserver: '{}'",
    repeated="Duplicate nameserver '{}'",
)
ROUTES = routes_of(v.object_of(ROUTE_MEMBERS))
_IPV6_MODE = v.optional(v.one_of("dhcpv6-stateful", "dhcpv6-stateless", "slaac"))
_IS_EXTERNAL = (
    sa.select(Network.external).where(Network.id == Subnet.network_id)
).scalar_subquery()

SUBNETS = Resource(
    SUBNET,
    "subnets",
    "subnets",
    (
        *standard(SUBNET),
        Field("name", v.NAME, ALWAYS, ""),
        Field("ip_version", v.IP_VERSION, ON_CREATE, REQUIRED),
        Field("network_id", v.UUID, ON_CREATE, REQUIRED),
        Field("cidr", v.optional(v.CIDR), ON_CREATE),
        Field("gateway_ip", v.optional(v.ADDRESS), ALWAYS),
        Field("allocation_pools", v.optional(v.Type(_pools, _POOLS.schema), list), ALWAYS),
        Field("dns_nameservers", v.optional(_NAMESERVERS, list), ALWAYS, []),
        Field(
            "host_routes",
            v.optional(ROUTES, list),
            ALWAYS,
            [],
            fill=in_text_order("host_routes", itemgetter(*ROUTE_MEMBERS)),
        ),
        Field("enable_dhcp", v.BOOLEAN, ALWAYS, True),
        Field("ipv6_ra_mode", _IPV6_MODE, ON_CREATE, None),
        Field("ipv6_address_mode", _IPV6_MODE, ON_CREATE, None),
        Field(
            "service_types",
            v.list_of(v.refined(v.TEXT, _service_type)),
            ALWAYS,
            [],
            fill=in_text_order("service_types"),
        ),
        Field("router:external", v.BOOLEAN, source=_IS_EXTERNAL),
        Field(
            "shared",
            v.BOOLEAN,
            where=lambda values: granted(Subnet.network_id, SHARED).in_(values),
        ),
        Field("subnetpool_id", v.optional(v.UUID), ON_CREATE, None),
        Field("prefixlen", v.NON_NEGATIVE, ON_CREATE),
        Field("use_default_subnetpool", v.BOOLEAN, ON_CREATE, False),
    ),
    is_core=True,
    create=service.create,
    update=service.update,
    delete=service.delete,
    lock_first=service.lock_first,
    not_sharing_tags=("router:external",),
)


_SUBNETS = (
    sa.select(
        Subnet.network_id,
        Subnet.id,
        Subnet.ip_version,
        SubnetPool.address_scope_id,
    )
    .join_from(Subnet.table, SubnetPool.table, isouter=True)
    .where(in_list(Subnet.network_id))
    .order_by(Subnet.id)
)


def _fill_subnets(ctx: Context, networks: Mapping[Any, Json]) -> None:
    for network in networks.values():
        network.update(subnets=[], ipv4_address_scope=None, ipv6_address_scope=None)
    for network_id, subnet_id, version, scope_id in ctx.tx.all_in(_SUBNETS, networks):
        networks[network_id]["subnets"].append(subnet_id)
        if scope_id:
            networks[network_id][f"ipv{version}_address_scope"] = scope_id


NETWORK_FIELDS = ExtraFields(
    NETWORKS,
    (
        Field("subnets", v.list_of(v.UUID), fill=_fill_subnets),
        Field("ipv4_address_scope", v.optional(v.UUID), fill=_fill_subnets),
        Field("ipv6_address_scope", v.optional(v.UUID), fill=_fill_subnets),
    ),
)

EXTENSIONS = (
    Extension("address-scope", "Address scope", "Subnet pools that cannot overlap"),
    Extension(
        "default-subnetpools", "Default Subnetpools", "One pool of each IP version is the default"
    ),
    Extension(
        "network-ip-availability", "Network IP Availability", "How full a network's subnets are"
    ),
    Extension(
        "network-ip-availability-details", "Network IP Availability Details", "Pools counted apart"
    ),
    Extension(
        "rbac-address-scope", "Add address_scope type to RBAC", "Address scopes can be shared"
    ),
    Extension("rbac-subnetpool", "Add subnetpool type to RBAC", "Subnet pools can be shared"),
    Extension(
        "subnet-external-network",
        "Subnet belongs to an external network",
        "router:external on subnets",
    ),
    Extension("subnet-service-types", "Subnet service types", "Subnets reserved for kinds of port"),
    Extension("subnet_allocation", "Subnet Allocation", "Subnets take their prefixes from pools"),
    Extension("subnet_onboard", "Subnet Onboard", "Existing subnets can join a pool"),
    Extension(
        "subnetpool-prefix-ops",
        "Subnet Pool Prefix Operations",
        "Prefixes are added and removed singly",
    ),
)
