from collections.abc import Mapping

from deuteron.resources.kinds import ADDRESS_SCOPE, SHARED, SUBNETPOOL, granted
from deuteron.resources.machinery import values as v
from deuteron.resources.machinery.context import Context, Json
from deuteron.resources.machinery.declaration import (
    ALWAYS,
    ON_CREATE,
    REQUIRED,
    Action,
    Field,
    Resource,
    in_text_order,
)
from deuteron.resources.machinery.standard import owned, standard
from deuteron.resources.pools import rules
from deuteron.store import tables as t


def _not_blank(name: str) -> str:
    if not name:
        raise v.Invalid("'' Blank strings are not permitted")
    return name


def _lengths_as_text(_ctx: Context, pools: Mapping[str, Json]) -> None:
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
        Field("shared", v.BOOLEAN, ALWAYS, False, source=granted(t.address_scopes.c.id, SHARED)),
        Field("ip_version", v.IP_VERSION, ON_CREATE, REQUIRED),
    ),
    create=rules.create_scope,
    update=rules.update_scope,
    delete=rules.delete_scope,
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
        Field("shared", v.BOOLEAN, ON_CREATE, False, source=granted(t.subnetpools.c.id, SHARED)),
        Field("address_scope_id", v.optional(v.UUID), ALWAYS, None),
    ),
    create=rules.create,
    update=rules.update,
    delete=rules.delete,
    actions=(
        Action("add_prefixes", v.open_object_of({"prefixes": _PREFIXES}), rules.add_prefixes),
        Action("remove_prefixes", v.open_object_of({"prefixes": _PREFIXES}), rules.remove_prefixes),
        Action("onboard_network_subnets", v.open_object_of({"network_id": v.UUID}), rules.onboard),
    ),
)
