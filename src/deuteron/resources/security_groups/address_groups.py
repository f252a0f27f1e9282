"""Named sets of prefixes that rules can refer to."""

from collections.abc import Iterable
from ipaddress import ip_network

from deuteron.model.errors import BadRequest, Conflict, NotFound, invalid_input
from deuteron.resources.kinds import ADDRESS_GROUP, SHARED, granted
from deuteron.resources.machinery import records
from deuteron.resources.machinery import values as v
from deuteron.resources.machinery.context import Context, Json
from deuteron.resources.machinery.declaration import ALWAYS, ON_CREATE, Action, Field, Resource
from deuteron.resources.machinery.standard import standard
from deuteron.resources.sharing import grants
from deuteron.store import tables as t
from deuteron.store.transaction import Record

MOST_ADDRESSES = 10_000


def create(ctx: Context, values: Json) -> Record:
    addresses = sorted(_normal(values["addresses"]))
    return records.add(ctx, ADDRESS_GROUP, {**values, "addresses": addresses})


def update(ctx: Context, group: Record, values: Json) -> None:
    records.change(ctx, ADDRESS_GROUP, group, values)


def delete(ctx: Context, group: Record) -> None:
    if ctx.tx.select(t.security_group_rules.c.remote_address_group_id, [group.id]):
        raise Conflict(
            "AddressGroupInUse",
            f"Address group {group.id} is in use on one or more security group rules.",
        )
    grants.forget(ctx, group.id)
    records.remove(ctx, ADDRESS_GROUP, group)


def add_addresses(ctx: Context, group: Record, body: Json) -> None:
    present, added = set(group.addresses), _normal(body["addresses"])
    if repeated := sorted(added & present):
        raise BadRequest(
            "AddressesAlreadyExist",
            f"Addresses {repeated} already exist in the address group {group.id}.",
        )
    if len(present | added) > MOST_ADDRESSES:
        raise invalid_input(f"An address group has at most {MOST_ADDRESSES} addresses")
    update(ctx, group, {"addresses": sorted(present | added)})


def remove_addresses(ctx: Context, group: Record, body: Json) -> None:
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
        Field("shared", v.BOOLEAN, source=granted(t.address_groups.c.id, SHARED)),
    ),
    create=create,
    update=update,
    delete=delete,
    actions=(
        Action("add_addresses", _SOME_ADDRESSES, add_addresses),
        Action("remove_addresses", _SOME_ADDRESSES, remove_addresses),
    ),
)
