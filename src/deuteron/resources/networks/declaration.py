from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa

from deuteron.config.features import Feature
from deuteron.resources import zones
from deuteron.resources.dns import fields as dns
from deuteron.resources.kinds import NETWORK, SHARED, granted
from deuteron.resources.machinery import values as v
from deuteron.resources.machinery.context import Context, Json
from deuteron.resources.machinery.declaration import ALWAYS, ON_CREATE, Field, Resource, constant
from deuteron.resources.machinery.standard import standard
from deuteron.resources.networks import rules
from deuteron.resources.networks.segments import PROVIDER_FIELDS
from deuteron.resources.qos import usage as qos
from deuteron.store import tables as t
from deuteron.store.transaction import among

_PROVIDER_TYPES = dict(
    zip(PROVIDER_FIELDS, map(v.optional, (v.text(32), v.text(64), v.INTEGER)), strict=True)
)
_SUBNETS = (
    sa.select(
        *t.subnets.c["network_id", "id", "ip_version"],
        t.subnetpools.c.address_scope_id,
    )
    .join_from(t.subnets, t.subnetpools, isouter=True)
    .where(among(t.subnets.c.network_id))
    .order_by(t.subnets.c.id)
)
_IS_ROUTED = sa.exists().where(
    t.subnets.c.network_id == t.networks.c.id, t.subnets.c.segment_id.is_not(None)
)
_EXTERNAL = sa.select(t.networks.c.id, t.networks.c.is_default).where(
    among(t.networks.c.id), t.networks.c.external
)


def _fill_subnets(ctx: Context, networks: Mapping[str, Json]) -> None:
    for network in networks.values():
        network.update(subnets=[], ipv4_address_scope=None, ipv6_address_scope=None)
    for network_id, subnet_id, version, scope_id in ctx.tx.all_in(_SUBNETS, networks):
        networks[network_id]["subnets"].append(subnet_id)
        if scope_id:
            networks[network_id][f"ipv{version}_address_scope"] = scope_id


def _fill_is_default(ctx: Context, networks: Mapping[str, Json]) -> None:
    """Only an external network shows it."""
    for network in networks.values():
        network.pop("is_default", None)
    for network_id, is_default in ctx.tx.all_in(_EXTERNAL, networks):
        networks[network_id]["is_default"] = is_default


def _fill_segments(ctx: Context, networks: Mapping[str, Json]) -> None:
    """One segment shows as the provider fields, several as `segments`."""
    for network_id, rows in ctx.tx.grouped(t.segments.c.network_id, networks).items():
        shown = [
            {name: getattr(row, name.removeprefix("provider:")) for name in PROVIDER_FIELDS}
            for row in sorted(rows, key=lambda row: row.position)
        ]
        shown = shown or [dict.fromkeys(PROVIDER_FIELDS)]
        networks[network_id].update(shown[0] if len(shown) == 1 else {"segments": shown})


def _provider_field(name: str) -> Field:
    column = t.segments.c[name.removeprefix("provider:")]

    def where(values: Any) -> sa.ColumnElement[bool]:
        return t.networks.c.id.in_(sa.select(t.segments.c.network_id).where(column.in_(values)))

    return Field(name, _PROVIDER_TYPES[name], ALWAYS, fill=_fill_segments, where=where)


NETWORKS = Resource(
    NETWORK,
    "networks",
    "networks",
    (
        *standard(NETWORK),
        Field("name", v.NAME, ALWAYS, ""),
        Field("admin_state_up", v.BOOLEAN, ALWAYS, True),
        Field("shared", v.BOOLEAN, ALWAYS, False, source=granted(t.networks.c.id, SHARED)),
        Field("router:external", v.BOOLEAN, ALWAYS, False, source=t.networks.c.external),
        Field("is_default", v.BOOLEAN, ALWAYS, False, fill=_fill_is_default),
        Field("mtu", v.NON_NEGATIVE, ALWAYS, 0),
        Field("port_security_enabled", v.BOOLEAN, ALWAYS, True),
        Field("subnets", v.list_of(v.UUID), fill=_fill_subnets),
        *map(_provider_field, PROVIDER_FIELDS),
        Field(
            "segments",
            v.list_of(v.object_of({}, _PROVIDER_TYPES), repeated=None),
            ALWAYS,
            fill=_fill_segments,
        ),
        *zones.fields(NETWORK),
        constant("status", v.TEXT, "ACTIVE"),
        Field("vlan_transparent", v.BOOLEAN, ON_CREATE, False),
        Field("qinq", v.BOOLEAN, ON_CREATE, False),
        Field("pvlan", v.BOOLEAN, ALWAYS, False, feature=Feature.PVLAN),
        Field("l2_adjacency", v.BOOLEAN, source=~_IS_ROUTED, feature=Feature.SEGMENTS),
        qos.FIELD,
        dns.OF_NETWORKS,
        Field("ipv4_address_scope", v.optional(v.UUID), fill=_fill_subnets),
        Field("ipv6_address_scope", v.optional(v.UUID), fill=_fill_subnets),
    ),
    not_sharing_tags=("router:external",),
    create=rules.create,
    update=rules.update,
    delete=rules.delete,
)
