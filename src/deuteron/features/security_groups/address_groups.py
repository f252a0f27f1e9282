"""Named sets of prefixes that rules can refer to."""

from collections.abc import Iterable
from dataclasses import replace
from ipaddress import ip_network

from deuteron.core.errors import BadRequest, Conflict, NotFound, invalid_input
from deuteron.core.json import Json
from deuteron.core.resources import records
from deuteron.core.resources import values as v
from deuteron.core.resources.context import Context
from deuteron.core.resources.declaration import (
    ALWAYS,
    ON_CREATE,
    Action,
    Field,
    PlainRequest,
    Resource,
)
from deuteron.core.resources.standard import standard
from deuteron.features.rbac import grants
from deuteron.features.rbac.tables import SHARED, granted
from deuteron.features.security_groups.tables import ADDRESS_GROUP, AddressGroup, SecurityGroupRule

MOST_ADDRESSES = 10_000


def create(ctx: Context, request: PlainRequest) -> AddressGroup:
    group = AddressGroup().updated_from(request)
    return records.add(
        ctx, ADDRESS_GROUP, replace(group, addresses=sorted(_normal(group.addresses)))
    )


def update(ctx: Context, group: AddressGroup, values: PlainRequest) -> None:
    records.update(ctx, ADDRESS_GROUP, group, values)


def delete(ctx: Context, group: AddressGroup) -> None:
    if ctx.tx.select(SecurityGroupRule.remote_address_group_id, [group.id]):
        raise Conflict(
            "AddressGroupInUse",
            f"Address group {group.id} is in use on one or more security group rules.",
        )
    grants.forget(ctx, group.id)
    records.remove(ctx, ADDRESS_GROUP, group)


def add_addresses(ctx: Context, group: AddressGroup, body: Json) -> None:
    present, added = set(group.addresses), _normal(body["addresses"])
    if repeated := sorted(added & present):
        raise BadRequest(
            "AddressesAlreadyExist",
            f"Addresses {repeated} already exist in the address group {group.id}.",
        )
    if len(present | added) > MOST_ADDRESSES:
        raise invalid_input(f"An address group has at most {MOST_ADDRESSES} addresses")
    update(ctx, group, {"addresses": sorted(present | added)})


def remove_addresses(ctx: Context, group: AddressGroup, body: Json) -> None:
    present, removed = set(group.addresses), _normal(body["addresses"])
    if absent := sorted(removed - present):
        raise NotFound(
            "AddressesNotFound", f"Addresses {absent} not found in the address group {group.id}."
        )
    update(ctx, group, {"addresses": sorted(present - removed)})


def _normal(addresses: Iterable[str]) -> set[str]:
    return {str(ip_network(address, strict=False)) for address in addresses}


_ADDRESSES = v.list_of(v.PREFIX, max_length=MOST_ADDRESSES)
_SOME_ADDRESSES = v.open_object_of(
    {"addresses": v.list_of(v.CIDR, repeated=None, max_length=MOST_ADDRESSES)}
)

ADDRESS_GROUPS = Resource(
    ADDRESS_GROUP,
    "address_groups",
    "address-groups",
    (
        *standard(ADDRESS_GROUP),
        Field("name", v.NAME, ALWAYS, ""),
        Field("addresses", v.optional(_ADDRESSES, list), ON_CREATE, []),
        Field("shared", v.BOOLEAN, source=granted(AddressGroup.id, SHARED)),
    ),
    items_in_a_part=4,
    create=create,
    update=update,
    delete=delete,
    actions=(
        Action("add_addresses", _SOME_ADDRESSES, add_addresses),
        Action("remove_addresses", _SOME_ADDRESSES, remove_addresses),
    ),
)
