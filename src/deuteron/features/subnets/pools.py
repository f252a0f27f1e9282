"""A scope's row is the lock for its pools' prefixes, and a pool's for its subnets'."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypedDict

from deuteron.core.errors import BadRequest, Conflict, Forbidden, invalid_input
from deuteron.core.json import Json
from deuteron.core.resources import records, references
from deuteron.core.resources.context import Context
from deuteron.core.resources.declaration import PlainRequest
from deuteron.features.ids import AddressScopeId
from deuteron.features.networks.tables import NETWORK
from deuteron.features.rbac import grants
from deuteron.features.rbac.tables import EVERYONE
from deuteron.features.subnets import pool_allocation, prefixes
from deuteron.features.subnets.tables import (
    ADDRESS_SCOPE,
    SUBNET,
    SUBNETPOOL,
    AddressScope,
    Subnet,
    SubnetPool,
)

_DEFAULT_SHORTEST = {4: 8, 6: 64}
_LONGEST = {4: 32, 6: 128}
_MOST_PREFIXES = 10_000


class SharingRequest(TypedDict, total=False):
    shared: bool


def create_scope(ctx: Context, request: SharingRequest) -> AddressScope:
    scope = records.add(ctx, ADDRESS_SCOPE, AddressScope().updated_from(request))
    if request["shared"]:
        grants.publish(ctx, ADDRESS_SCOPE, scope)
    return scope


def update_scope(ctx: Context, scope: AddressScope, request: SharingRequest) -> None:
    if request.get("shared"):
        grants.publish(ctx, ADDRESS_SCOPE, scope)
    elif "shared" in request and EVERYONE in grants.targets(ctx, scope.id):
        raise BadRequest(
            "AddressScopeUpdateError",
            f"Unable to update address scope {scope.id} : Shared address scope can't be unshared.",
        )
    records.update(ctx, ADDRESS_SCOPE, scope, request)


def delete_scope(ctx: Context, scope: AddressScope) -> None:
    if ctx.tx.select(SubnetPool.address_scope_id, [scope.id]):
        raise Conflict(
            "AddressScopeInUse",
            f"Unable to complete operation on address scope {scope.id}. "
            "There are one or more subnet pools in use on the address scope.",
        )
    grants.forget(ctx, scope.id)
    records.remove(ctx, ADDRESS_SCOPE, scope)


def create(ctx: Context, request: SharingRequest) -> SubnetPool:
    version = _version_of(SubnetPool().updated_from(request).prefixes)
    pool = SubnetPool(
        ip_version=version,
        min_prefixlen=_DEFAULT_SHORTEST[version],
        max_prefixlen=_LONGEST[version],
    ).updated_from(request)
    if "default_prefixlen" not in request:
        pool = replace(pool, default_prefixlen=pool.min_prefixlen)
    pool = records.add(ctx, SUBNETPOOL, _checked(ctx, pool))
    if request["shared"]:
        grants.publish(ctx, SUBNETPOOL, pool)
    return pool


def update(ctx: Context, pool: SubnetPool, request: PlainRequest) -> SubnetPool:
    wanted = pool.updated_from(request)
    if "prefixes" in request:
        old = prefixes.compact(pool.prefixes)
        is_same_version = _version_of(wanted.prefixes) == pool.ip_version
        if not is_same_version or prefixes.without(old, prefixes.compact(wanted.prefixes)):
            raise _illegal_prefixes("Existing prefixes must be a subset of the new prefixes")
    if pool.address_scope_id and not ctx.caller.is_admin:
        scope = records.get(ctx.elevated(), ADDRESS_SCOPE, pool.address_scope_id)
        if scope.project_id != ctx.caller.project_id:
            raise _illegal_update(
                f"subnetpool {pool.id} cannot be updated when associated with shared "
                f"address scope {scope.id}"
            )
    wanted = _checked(ctx, wanted)
    if wanted.address_scope_id != pool.address_scope_id:
        _check_networks_move_whole(ctx, pool)
    return records.change(ctx, SUBNETPOOL, pool, wanted)


def delete(ctx: Context, pool: SubnetPool) -> None:
    if _subnets(ctx, pool):
        raise BadRequest(
            "SubnetPoolDeleteError",
            "Unable to delete subnet pool: Subnet pool has existing allocations.",
        )
    grants.forget(ctx, pool.id)
    records.remove(ctx, SUBNETPOOL, pool)


def add_prefixes(ctx: Context, pool: SubnetPool, body: Json) -> Json:
    return {"prefixes": update(ctx, pool, {"prefixes": pool.prefixes + body["prefixes"]}).prefixes}


def remove_prefixes(ctx: Context, pool: SubnetPool, body: Json) -> Json:
    same_version = (cidr for cidr in body["prefixes"] if _version_of([cidr]) == pool.ip_version)
    removed = prefixes.compact(same_version)
    if prefixes.overlap(prefixes.compact(s.cidr for s in _subnets(ctx, pool)), removed):
        raise _illegal_prefixes("One or more the prefixes to be removed is in use by a subnet.")
    left = _stored(prefixes.as_text(prefixes.without(prefixes.compact(pool.prefixes), removed)))
    return {
        "prefixes": records.change(ctx, SUBNETPOOL, pool, replace(pool, prefixes=left)).prefixes
    }


def onboard(ctx: Context, pool: SubnetPool, body: Json) -> list[Json]:
    """Moves all of a network's subnets of the pool's IP version into the pool."""
    network = records.lock(ctx, NETWORK, body["network_id"])
    # Seeing a shared network is not owning it.
    if not ctx.caller.is_admin and network.project_id != ctx.caller.project_id:
        raise Forbidden("NotAuthorized", "Not authorized.")
    found = ctx.tx.select(Subnet.network_id, [network.id])
    subnets = [records.lock(ctx, SUBNET, s.id) for s in found if s.ip_version == pool.ip_version]
    allocated = prefixes.compact(subnet.cidr for subnet in _subnets(ctx, pool))
    for subnet in subnets:
        if prefixes.overlap(prefixes.compact([subnet.cidr]), allocated):
            raise _illegal_update(
                f"Onboarding subnet {subnet.id}: {subnet.cidr} conflicts with allocated "
                f"prefixes in subnet pool {pool.id}"
            )
        records.change(ctx, SUBNET, subnet, replace(subnet, subnetpool_id=pool.id))
    if subnets:
        add_prefixes(ctx, pool, {"prefixes": [subnet.cidr for subnet in subnets]})
    return [{"id": subnet.id, "cidr": subnet.cidr} for subnet in subnets]


def _subnets(ctx: Context, pool: SubnetPool) -> list[Subnet]:
    return ctx.tx.select(Subnet.subnetpool_id, [pool.id])


def _version_of(cidrs: Sequence[str]) -> int:
    versions = {6 if ":" in cidr else 4 for cidr in cidrs}
    if not versions:
        raise BadRequest("EmptySubnetPoolPrefixList", "Empty subnet pool prefix list.")
    if len(versions) > 1:
        raise BadRequest(
            "PrefixVersionMismatch", "Cannot mix IPv4 and IPv6 prefixes in a subnet pool."
        )
    return versions.pop()


def _stored(cidrs: Sequence[str]) -> list[str]:
    if len(compact := prefixes.compact(cidrs)) > _MOST_PREFIXES:
        raise _illegal_prefixes(f"A pool has at most {_MOST_PREFIXES} prefixes")
    return prefixes.as_text(compact)


def _checked(ctx: Context, pool: SubnetPool) -> SubnetPool:
    """The pool as it is stored."""
    _check_bounds(pool)
    other_defaults = ctx.tx.select(SubnetPool.default_for, [pool.ip_version])
    if pool.is_default and any(other.id != pool.id for other in other_defaults):
        raise invalid_input(
            "A default subnetpool for this IP family has already been set. "
            "Only one default may exist per IP family"
        )
    pool = replace(pool, prefixes=_stored(pool.prefixes))
    if pool.address_scope_id:
        _check_scope(ctx, pool, pool.address_scope_id)
    return replace(pool, default_for=pool.ip_version if pool.is_default else None)


def _check_bounds(pool: SubnetPool) -> None:
    lengths = {
        "min": pool.min_prefixlen,
        "default": pool.default_prefixlen,
        "max": pool.max_prefixlen,
    }
    lengths["ip_version_max"] = _LONGEST[pool.ip_version]
    for name, bound, is_past in (
        ("min", "max", int.__gt__),
        ("max", "ip_version_max", int.__gt__),
        ("default", "min", int.__lt__),
        ("default", "max", int.__gt__),
    ):
        if is_past(lengths[name], lengths[bound]):
            base = bound if "_" in bound else f"{bound}_prefixlen"
            raise BadRequest(
                "IllegalSubnetPoolPrefixBounds",
                f"Illegal prefix bounds: {name}_prefixlen={lengths[name]}, "
                f"{base}={lengths[bound]}.",
            )


def _check_scope(ctx: Context, pool: SubnetPool, scope_id: AddressScopeId) -> None:
    scope = references.lock(ctx, ADDRESS_SCOPE, scope_id, pool.project_id)
    if scope.ip_version != pool.ip_version:
        raise BadRequest(
            "IllegalSubnetPoolIpVersionAssociationToAddressScope",
            f"Illegal subnetpool association: subnetpool {pool.id} cannot associate with "
            f"address scope {scope.id} because subnetpool ip_version is not {scope.ip_version}.",
        )
    others = ctx.tx.select(SubnetPool.address_scope_id, [scope.id])
    taken = prefixes.compact(p for other in others if other.id != pool.id for p in other.prefixes)
    if prefixes.overlap(prefixes.compact(pool.prefixes), taken):
        raise Conflict(
            "AddressScopePrefixConflict",
            "Failed to associate address scope: subnetpools within an address scope must have "
            "unique prefixes.",
        )


def _check_networks_move_whole(ctx: Context, pool: SubnetPool) -> None:
    network_ids = sorted({subnet.network_id for subnet in _subnets(ctx, pool)})
    for network_id in network_ids:
        records.lock(ctx.elevated(), NETWORK, network_id)
    for subnet in ctx.tx.select(Subnet.network_id, network_ids):
        if subnet.ip_version == pool.ip_version and subnet.subnetpool_id != pool.id:
            raise pool_allocation.scope_affinity_error()


def _illegal_prefixes(reason: str) -> BadRequest:
    return BadRequest("IllegalSubnetPoolPrefixUpdate", f"Illegal update to prefixes: {reason}.")


def _illegal_update(reason: str) -> BadRequest:
    return BadRequest("IllegalSubnetPoolUpdate", f"Illegal subnetpool update : {reason}.")
