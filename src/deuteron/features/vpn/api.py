import re
from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa

from deuteron.core.json import Json
from deuteron.core.resources import records
from deuteron.core.resources import values as v
from deuteron.core.resources.context import Context
from deuteron.core.resources.declaration import (
    ALWAYS,
    ON_CREATE,
    REQUIRED,
    AnyResource,
    Field,
    Resource,
    constant,
)
from deuteron.core.resources.extensions import Extension
from deuteron.core.resources.kind import Kind
from deuteron.core.resources.standard import owned
from deuteron.features.routers.tables import ROUTER
from deuteron.features.subnets.tables import PortAddress
from deuteron.features.vpn import connections, endpoint_groups, policies, service
from deuteron.features.vpn.options import VPN_PLUGIN
from deuteron.features.vpn.tables import (
    ENDPOINT_GROUP,
    IKE_POLICY,
    IPSEC_POLICY,
    SITE_CONNECTION,
    VPN_SERVICE,
    GroupEndpoint,
    VpnGateway,
    VpnService,
)

_MODES = ("", "-ctr", *(f"-{mode}-{size}" for mode in ("ccm", "gcm") for size in (8, 12, 16)))
_CIPHERS = v.one_of("3des", *(f"aes-{bits}{mode}" for bits in (128, 192, 256) for mode in _MODES))
_HASHES = v.one_of("sha1", "sha256", "sha384", "sha512", "aes-xcbc", "aes-cmac")
_GROUPS = v.one_of(*(f"group{number}" for number in (2, 5, *range(14, 32))))
_LIFETIME = v.object_of({}, {"units": v.one_of("seconds"), "value": v.between(60, v.MAX_INTEGER)})
_DPD = v.object_of(
    {},
    {
        "action": v.one_of("clear", "disabled", "hold", "restart", "restart-by-peer"),
        **dict.fromkeys(("interval", "timeout"), v.NON_NEGATIVE),
    },
)
_OUTER_ADDRESSES = (
    sa.select(VpnGateway.router_id, PortAddress.ip_address)
    .join(PortAddress.table, PortAddress.port_id == VpnGateway.gateway_port_id)
    .subquery()
)


def _identity(text: str) -> str:
    if not re.fullmatch(r"[a-zA-Z0-9.@_:/-]*", text):
        raise v.Invalid(f"'{text}' is not a valid input")
    return text


def _one_or_more(inner: v.Type) -> v.Type:
    def parse(value: Any) -> Any:
        return inner.parse([] if value is None else value if isinstance(value, list) else [value])

    return v.Type(parse, inner.schema)


def _outer_address(*, ipv6: bool) -> sa.ColumnElement[Any]:
    router_id, address = _OUTER_ADDRESSES.c
    is_ipv6 = address.contains(":")
    query = sa.select(sa.func.min(address)).where(router_id == VpnService.router_id)
    return query.where(is_ipv6 if ipv6 else ~is_ipv6).scalar_subquery()


def _fill_endpoints(ctx: Context, items: Mapping[Any, Json]) -> None:
    for id_, rows in ctx.tx.grouped(GroupEndpoint.group_id, items).items():
        items[id_]["endpoints"] = [row.endpoint for row in rows]


def _named(kind: Kind[Any, Any]) -> tuple[Field, ...]:
    return *owned(kind), Field("name", v.NAME, ALWAYS, ""), Field("description", v.TEXT, ALWAYS, "")


_ALGORITHMS = (
    Field("auth_algorithm", _HASHES, ALWAYS, "sha1"),
    Field("encryption_algorithm", _CIPHERS, ALWAYS, "aes-128"),
    Field("pfs", _GROUPS, ALWAYS, "group5"),
    Field("lifetime", v.optional(_LIFETIME, dict), ALWAYS, {}),
)

IKE_POLICIES = Resource(
    IKE_POLICY,
    "ikepolicies",
    "vpn/ikepolicies",
    (
        *_named(IKE_POLICY),
        *_ALGORITHMS,
        Field("phase1_negotiation_mode", v.one_of("main", "aggressive"), ALWAYS, "main"),
        Field("ike_version", v.one_of("v1", "v2"), ALWAYS, "v1"),
    ),
    create=policies.IKE.create,
    update=policies.IKE.update,
    delete=policies.IKE.delete,
    echoed=("lifetime",),
    plugin=VPN_PLUGIN,
)

IPSEC_POLICIES = Resource(
    IPSEC_POLICY,
    "ipsecpolicies",
    "vpn/ipsecpolicies",
    (
        *_named(IPSEC_POLICY),
        *_ALGORITHMS,
        Field("transform_protocol", v.one_of("ah", "ah-esp", "esp"), ALWAYS, "esp"),
        Field("encapsulation_mode", v.one_of("transport", "tunnel"), ALWAYS, "tunnel"),
    ),
    create=policies.IPSEC.create,
    update=policies.IPSEC.update,
    delete=policies.IPSEC.delete,
    echoed=("lifetime",),
    plugin=VPN_PLUGIN,
)

ENDPOINT_GROUPS = Resource(
    ENDPOINT_GROUP,
    "endpoint_groups",
    "vpn/endpoint-groups",
    (
        *_named(ENDPOINT_GROUP),
        Field("type", v.one_of("cidr", "network", "router", "subnet", "vlan"), ON_CREATE, REQUIRED),
        Field(
            "endpoints",
            _one_or_more(v.list_of(v.TEXT, repeated=None)),
            ON_CREATE,
            [],
            fill=_fill_endpoints,
        ),
    ),
    create=endpoint_groups.create,
    update=lambda ctx, group, request: records.update(ctx, ENDPOINT_GROUP, group, request),
    delete=endpoint_groups.delete,
    plugin=VPN_PLUGIN,
)

VPN_SERVICES = Resource(
    VPN_SERVICE,
    "vpnservices",
    "vpn/vpnservices",
    (
        *_named(VPN_SERVICE),
        Field("router_id", v.UUID, ON_CREATE, REQUIRED),
        Field("subnet_id", v.optional(v.UUID), ON_CREATE, None),
        Field("admin_state_up", v.BOOLEAN, ALWAYS, True),
        Field("external_v4_ip", v.optional(v.ADDRESS), source=_outer_address(ipv6=False)),
        Field("external_v6_ip", v.optional(v.ADDRESS), source=_outer_address(ipv6=True)),
        constant("flavor_id", v.optional(v.UUID), None),
        Field("status", v.TEXT),
    ),
    create=service.create,
    update=lambda ctx, row, request: records.update(ctx, VPN_SERVICE, row, request),
    delete=service.delete,
    lock_first=lambda ctx, id_, _: records.lock_parent(ctx, VPN_SERVICE, id_, ROUTER),
    plugin=VPN_PLUGIN,
)

SITE_CONNECTIONS = Resource(
    SITE_CONNECTION,
    "ipsec_site_connections",
    "vpn/ipsec-site-connections",
    (
        *_named(SITE_CONNECTION),
        Field("vpnservice_id", v.UUID, ON_CREATE, REQUIRED),
        Field("ikepolicy_id", v.UUID, ON_CREATE, REQUIRED),
        Field("ipsecpolicy_id", v.UUID, ON_CREATE, REQUIRED),
        Field("local_ep_group_id", v.optional(v.UUID), ALWAYS, None),
        Field("peer_ep_group_id", v.optional(v.UUID), ALWAYS, None),
        Field("peer_cidrs", _one_or_more(v.list_of(v.PREFIX)), ALWAYS, []),
        Field("peer_address", v.TEXT, ALWAYS, REQUIRED),
        Field("peer_id", v.optional(v.refined(v.TEXT, _identity), str), ALWAYS, REQUIRED),
        Field("local_id", v.optional(v.refined(v.TEXT, _identity)), ALWAYS, ""),
        Field("psk", v.SECRET, ALWAYS, REQUIRED),
        Field(
            "initiator",
            v.one_of(connections.BOTH_WAYS, "response-only"),
            ALWAYS,
            connections.BOTH_WAYS,
        ),
        Field("mtu", v.NON_NEGATIVE, ALWAYS, 1500),
        Field("dpd", v.optional(_DPD, dict), ALWAYS, {}),
        Field("admin_state_up", v.BOOLEAN, ALWAYS, True),
        Field("status", v.TEXT),
        constant("route_mode", v.TEXT, "static"),
        constant("auth_mode", v.TEXT, "psk"),
    ),
    create=connections.create,
    update=connections.update,
    delete=connections.delete,
    lock_first=connections.lock_first,
    plugin=VPN_PLUGIN,
)

RESOURCES: tuple[AnyResource, ...] = (
    IKE_POLICIES,
    IPSEC_POLICIES,
    ENDPOINT_GROUPS,
    VPN_SERVICES,
    SITE_CONNECTIONS,
)

EXTENSIONS = (
    Extension("vpnaas", "VPN service", "Site-to-site IPsec tunnels", VPN_PLUGIN),
    Extension(
        "vpn-endpoint-groups", "VPN Endpoint Groups", "Several subnets at each end", VPN_PLUGIN
    ),
    Extension("vpn-aes-ctr", "VPN support for AES CTR mode", "Ciphers in counter mode", VPN_PLUGIN),
    Extension(
        "vpn-agent-scheduler",
        "VPN Agent Scheduler",
        "Which host runs a router's tunnels",
        VPN_PLUGIN,
    ),
)
