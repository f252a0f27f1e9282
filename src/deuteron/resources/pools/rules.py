"""A scope's row is the lock for its pools' prefixes, and a pool's for its subnets'."""

from collections.abc import Sequence

from deuteron.model.errors import BadRequest, Conflict, Forbidden, invalid_input
from deuteron.resources.kinds import ADDRESS_SCOPE, NETWORK, SUBNET, SUBNETPOOL
from deuteron.resources.machinery import records, references
from deuteron.resources.machinery.context import Context, Json
from deuteron.resources.pools import allocation, prefixes
from deuteron.resources.sharing import grants
from deuteron.store import tables as t
from deuteron.store.transaction import Record

_DEFAULT_SHORTEST = {4: 8, 6: 64}
_LONGEST = {4: 32, 6: 128}
_MOST_PREFIXES = 10_000


def create_scope(ctx: Context, values: Json) -> Record:
    scope = records.add(ctx, ADDRESS_SCOPE, values)
    if values["shared"]:
        grants.publish(ctx, ADDRESS_SCOPE, scope)
    return scope


def update_scope(ctx: Context, scope: Record, values: Json) -> None:
    if values.get("shared"):
        grants.publish(ctx, ADDRESS_SCOPE, scope)
    elif "shared" in values and grants.is_shared_with(ctx, scope.id, "*"):
        raise BadRequest(
            "AddressScopeUpdateError",
            f"Unable to update address scope {scope.id} : Shared address scope can't be unshared.",
        )
    records.change(ctx, ADDRESS_SCOPE, scope, values)


def delete_scope(ctx: Context, scope: Record) -> None:
    if ctx.tx.select(t.subnetpools.c.address_scope_id, [scope.id]):
        raise Conflict(
            "AddressScopeInUse",
            f"Unable to complete operation on address scope {scope.id}. "
            "There are one or more subnet pools in use on the address scope.",
        )
    grants.forget(ctx, scope.id)
    records.remove(ctx, ADDRESS_SCOPE, scope)


def create(ctx: Context, values: Json) -> Record:
    version = _version_of(values["prefixes"])
    bounds = {"min_prefixlen": _DEFAULT_SHORTEST[version], "max_prefixlen": _LONGEST[version]}
    values = {**bounds, **values, "id": records.new_id(), "ip_version": version}
    values.setdefault("default_prefixlen", values["min_prefixlen"])
    pool = records.add(ctx, SUBNETPOOL, _checked(ctx, values))
    if values["shared"]:
        grants.publish(ctx, SUBNETPOOL, pool)
    return pool


def update(ctx: Context, pool: Record, values: Json) -> Record:
    if "prefixes" in values:
        old = prefixes.compact(pool.prefixes)
        is_same_version = _version_of(values["prefixes"]) == pool.ip_version
        if not is_same_version or prefixes.without(old, prefixes.compact(values["prefixes"])):
            raise _illegal_prefixes("Existing prefixes must be a subset of the new prefixes")
    if pool.address_scope_id and not ctx.caller.is_admin:
        scope = records.get(ctx.elevated(), ADDRESS_SCOPE, pool.address_scope_id)
        if scope.project_id != ctx.caller.project_id:
            raise _illegal_update(
                f"subnetpool {pool.id} cannot be updated when associated with shared "
                f"address scope {scope.id}"
            )
    wanted = _checked(ctx, {**pool._asdict(), **values})
    if wanted["address_scope_id"] != pool.address_scope_id:
        _check_networks_move_whole(ctx, pool)
    return records.change(ctx, SUBNETPOOL, pool, wanted)


def delete(ctx: Context, pool: Record) -> None:
    if _subnets(ctx, pool):
        raise BadRequest(
            "SubnetPoolDeleteError",
            "Unable to delete subnet pool: Subnet pool has existing allocations.",
        )
    grants.forget(ctx, pool.id)
    records.remove(ctx, SUBNETPOOL, pool)


def add_prefixes(ctx: Context, pool: Record, body: Json) -> Json:
    return {"prefixes": update(ctx, pool, {"prefixes": pool.prefixes + body["prefixes"]}).prefixes}


def remove_prefixes(ctx: Context, pool: Record, body: Json) -> Json:
    same_version = (cidr for cidr in body["prefixes"] if _version_of([cidr]) == pool.ip_version)
    removed = prefixes.compact(same_version)
    if prefixes.overlap(prefixes.compact(s.cidr for s in _subnets(ctx, pool)), removed):
        raise _illegal_prefixes("One or more the prefixes to be removed is in use by a subnet.")
    left = _stored(prefixes.as_text(prefixes.without(prefixes.compact(pool.prefixes), removed)))
    return {"prefixes": records.change(ctx, SUBNETPOOL, pool, {"prefixes": left}).prefixes}


def onboard(ctx: Context, pool: Record, body: Json) -> list[Json]:
    """Moves all of a network's subnets of the pool's IP version into the pool."""
    network = records.lock(ctx, NETWORK, body["network_id"])
    # Seeing a shared network is not owning it.
    if not ctx.caller.is_admin and network.project_id != ctx.caller.project_id:
        raise Forbidden("NotAuthorized", "Not authorized.")
    found = ctx.tx.select(t.subnets.c.network_id, [network.id])
    subnets = [records.lock(ctx, SUBNET, s.id) for s in found if s.ip_version == pool.ip_version]
    allocated = prefixes.compact(subnet.cidr for subnet in _subnets(ctx, pool))
    for subnet in subnets:
        if prefixes.overlap(prefixes.compact([subnet.cidr]), allocated):
            raise _illegal_update(
                f"Onboarding subnet {subnet.id}: {subnet.cidr} conflicts with allocated "
                f"prefixes in subnet pool {pool.id}"
            )
        records.change(ctx, SUBNET, subnet, {"subnetpool_id": pool.id})
    if subnets:
        add_prefixes(ctx, pool, {"prefixes": [subnet.cidr for subnet in subnets]})
    return [{"id": subnet.id, "cidr": subnet.cidr} for subnet in subnets]


def _subnets(ctx: Context, pool: Record) -> list[Record]:
    return ctx.tx.select(t.subnets.c.subnetpool_id, [pool.id])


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


def _checked(ctx: Context, pool: Json) -> Json:
    """The pool as it is stored."""
    version = pool["ip_version"]
    _check_bounds(pool)
    other_defaults = ctx.tx.select(t.subnetpools.c.default_for, [version])
    if pool["is_default"] and any(other.id != pool["id"] for other in other_defaults):
        raise invalid_input(
            "A default subnetpool for this IP family has already been set. "
            "Only one default may exist per IP family"
        )
    pool = {**pool, "prefixes": _stored(pool["prefixes"])}
    if pool["address_scope_id"]:
        _check_scope(ctx, pool)
    return {**pool, "default_for": version if pool["is_default"] else None}


def _check_bounds(pool: Json) -> None:
    lengths = {name: pool[f"{name}_prefixlen"] for name in ("min", "default", "max")}
    lengths["ip_version_max"] = _LONGEST[pool["ip_version"]]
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


def _check_scope(ctx: Context, pool: Json) -> None:
    scope = references.lock(ctx, ADDRESS_SCOPE, pool["address_scope_id"], pool["project_id"])
    if scope.ip_version != pool["ip_version"]:
        raise BadRequest(
            "IllegalSubnetPoolIpVersionAssociationToAddressScope",
            f"Illegal subnetpool association: subnetpool {pool['id']} cannot associate with "
            f"address scope {scope.id} because subnetpool ip_version is not {scope.ip_version}.",
        )
    others = ctx.tx.select(t.subnetpools.c.address_scope_id, [scope.id])
    taken = prefixes.compact(
        p for other in others if other.id != pool["id"] for p in other.prefixes
    )
    if prefixes.overlap(prefixes.compact(pool["prefixes"]), taken):
        raise Conflict(
            "AddressScopePrefixConflict",
            "Failed to associate address scope: subnetpools within an address scope must have "
            "unique prefixes.",
        )


def _check_networks_move_whole(ctx: Context, pool: Record) -> None:
    network_ids = sorted({subnet.network_id for subnet in _subnets(ctx, pool)})
    for network_id in network_ids:
        records.lock(ctx.elevated(), NETWORK, network_id)
    for subnet in ctx.tx.select(t.subnets.c.network_id, network_ids):
        if subnet.ip_version == pool.ip_version and subnet.subnetpool_id != pool.id:
            raise allocation.scope_affinity_error()


def _illegal_prefixes(reason: str) -> BadRequest:
    return BadRequest("IllegalSubnetPoolPrefixUpdate", f"Illegal update to prefixes: {reason}.")


def _illegal_update(reason: str) -> BadRequest:
    return BadRequest("IllegalSubnetPoolUpdate", f"Illegal subnetpool update : {reason}.")
