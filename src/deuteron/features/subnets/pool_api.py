from collections.abc import Mapping
from typing import Any

from deuteron.core.json import Json
from deuteron.core.resources import values as v
from deuteron.core.resources.context import Context
from deuteron.core.resources.declaration import (
    ALWAYS,
    ON_CREATE,
    REQUIRED,
    Action,
    Field,
    Resource,
    in_text_order,
)
from deuteron.core.resources.standard import owned, standard
from deuteron.features.rbac.tables import SHARED, granted
from deuteron.features.subnets import pools
from deuteron.features.subnets.tables import ADDRESS_SCOPE, SUBNETPOOL, AddressScope, SubnetPool


def _not_blank(name: str) -> str:
    if not name:
        raise v.Invalid("'' Blank strings are not permitted")
    return name


def _lengths_as_text(_ctx: Context, pools: Mapping[Any, Json]) -> None:
    """As in Neutron's replies."""
    for pool in pools.values():
        pool.update({name: str(pool[name]) for name in _LENGTHS if name in pool})


_LENGTHS = ("default_prefixlen", "min_prefixlen", "max_prefixlen")
_PREFIXES = v.list_of(v.PREFIX)

ADDRESS_SCOPES = Resource(
    ADDRESS_SCOPE,
    "address_scopes",
    "address-scopes",
    (
        *owned(ADDRESS_SCOPE),
        Field("name", v.NAME, ALWAYS, ""),
        Field("shared", v.BOOLEAN, ALWAYS, False, source=granted(AddressScope.id, SHARED)),
        Field("ip_version", v.IP_VERSION, ON_CREATE, REQUIRED),
    ),
    create=pools.create_scope,
    update=pools.update_scope,
    delete=pools.delete_scope,
)

SUBNETPOOLS = Resource(
    SUBNETPOOL,
    "subnetpools",
    "subnetpools",
    (
        *standard(SUBNETPOOL),
        Field("name", v.refined(v.NAME, _not_blank), ALWAYS, REQUIRED),
        Field("prefixes", _PREFIXES, ALWAYS, REQUIRED, fill=in_text_order("prefixes")),
        Field("ip_version", v.IP_VERSION),
        Field("default_quota", v.optional(v.NON_NEGATIVE), ALWAYS),
        *(Field(name, v.NON_NEGATIVE, ALWAYS, fill=_lengths_as_text) for name in _LENGTHS),
        Field("is_default", v.BOOLEAN, ALWAYS, False),
        Field("shared", v.BOOLEAN, ON_CREATE, False, source=granted(SubnetPool.id, SHARED)),
        Field("address_scope_id", v.optional(v.UUID), ALWAYS, None),
    ),
    create=pools.create,
    update=pools.update,
    delete=pools.delete,
    actions=(
        Action("add_prefixes", v.open_object_of({"prefixes": _PREFIXES}), pools.add_prefixes),
        Action("remove_prefixes", v.open_object_of({"prefixes": _PREFIXES}), pools.remove_prefixes),
        Action("onboard_network_subnets", v.open_object_of({"network_id": v.UUID}), pools.onboard),
    ),
)
