from ipaddress import ip_interface
from operator import itemgetter
from typing import Any

import sqlalchemy as sa

from deuteron.config.features import Feature
from deuteron.model.errors import BadRequest, invalid_input
from deuteron.resources.dns import fields as dns
from deuteron.resources.kinds import SHARED, SUBNET, granted
from deuteron.resources.machinery import values as v
from deuteron.resources.machinery.declaration import (
    ALWAYS,
    ON_CREATE,
    REQUIRED,
    Field,
    Resource,
    in_text_order,
)
from deuteron.resources.machinery.standard import standard
from deuteron.resources.subnets import rules
from deuteron.store import tables as t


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
    sa.select(t.networks.c.external).where(t.networks.c.id == t.subnets.c.network_id)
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
            where=lambda values: granted(t.subnets.c.network_id, SHARED).in_(values),
        ),
        Field("subnetpool_id", v.optional(v.UUID), ON_CREATE, None),
        Field("segment_id", v.optional(v.UUID), ALWAYS, None, feature=Feature.SEGMENTS),
        dns.OF_SUBNETS,
        Field("prefixlen", v.NON_NEGATIVE, ON_CREATE),
        Field("use_default_subnetpool", v.BOOLEAN, ON_CREATE, False),
    ),
    create=rules.create,
    update=rules.update,
    delete=rules.delete,
    lock_first=rules.lock_first,
    not_sharing_tags=("router:external",),
)
