from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa

from deuteron.core.db.common_statements import in_list
from deuteron.core.json import Json
from deuteron.core.resources import values as v
from deuteron.core.resources.context import Context
from deuteron.core.resources.declaration import ALWAYS, ON_CREATE, Field, Resource, constant
from deuteron.core.resources.extensions import Extension
from deuteron.core.resources.standard import standard
from deuteron.features.networks import service, zones
from deuteron.features.networks.segments import PROVIDER_FIELDS
from deuteron.features.networks.tables import NETWORK, Network, Segment
from deuteron.features.rbac.tables import SHARED, granted

_PROVIDER_TYPES = dict(
    zip(PROVIDER_FIELDS, map(v.optional, (v.text(32), v.text(64), v.INTEGER)), strict=True)
)
_EXTERNAL = sa.select(Network.id, Network.is_default).where(in_list(Network.id), Network.external)


def _fill_is_default(ctx: Context, networks: Mapping[Any, Json]) -> None:
    """Only an external network shows it."""
    for network in networks.values():
        network.pop("is_default", None)
    for network_id, is_default in ctx.tx.all_in(_EXTERNAL, networks):
        networks[network_id]["is_default"] = is_default


def _fill_segments(ctx: Context, networks: Mapping[Any, Json]) -> None:
    """One segment shows as the provider fields, several as `segments`."""
    for network_id, rows in ctx.tx.grouped(Segment.network_id, networks).items():
        shown = [
            {name: getattr(row, name.removeprefix("provider:")) for name in PROVIDER_FIELDS}
            for row in sorted(rows, key=lambda row: row.position)
        ]
        shown = shown or [dict.fromkeys(PROVIDER_FIELDS)]
        networks[network_id].update(shown[0] if len(shown) == 1 else {"segments": shown})


def _provider_field(name: str) -> Field:
    column = Segment.table.c[name.removeprefix("provider:")]

    def where(values: Any) -> sa.ColumnElement[bool]:
        return Network.id.in_(sa.select(Segment.network_id).where(column.in_(values)))

    return Field(name, _PROVIDER_TYPES[name], ALWAYS, fill=_fill_segments, where=where)


NETWORKS = Resource(
    NETWORK,
    "networks",
    "networks",
    (
        *standard(NETWORK),
        Field("name", v.NAME, ALWAYS, ""),
        Field("admin_state_up", v.BOOLEAN, ALWAYS, True),
        Field("shared", v.BOOLEAN, ALWAYS, False, source=granted(Network.id, SHARED)),
        Field("router:external", v.BOOLEAN, ALWAYS, False, source=Network.external),
        Field("is_default", v.BOOLEAN, ALWAYS, False, fill=_fill_is_default),
        Field("mtu", v.NON_NEGATIVE, ALWAYS, 0),
        Field("port_security_enabled", v.BOOLEAN, ALWAYS, True),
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
    ),
    not_sharing_tags=("router:external",),
    is_core=True,
    create=service.create,
    update=service.update,
    delete=service.delete,
)


EXTENSIONS = (
    Extension("availability_zone", "Availability Zone", "The zones of gateway chassis"),
    Extension("external-net", "Neutron external network", "Networks that lead outside"),
    Extension("multi-provider", "Multi Provider Network", "Networks with several segments"),
    Extension("net-mtu", "Network MTU", "The MTU of a network"),
    Extension("net-mtu-writable", "Network MTU (writable)", "The MTU of a network can be set"),
    Extension(
        "network-segment-range",
        "Neutron Network Segment Range",
        "Ranges of segment ids, by project",
    ),
    Extension("network_availability_zone", "Network Availability Zone", "Networks can name zones"),
    Extension("provider", "Provider Network", "Networks on a chosen physical network or tunnel"),
    Extension("qinq", "QinQ networks", "Guests' tags travel inside an 802.1ad tag"),
    Extension("vlan-transparent", "Vlantransparent", "Networks that carry guests' tags"),
)
