"""Gives a new subnet its prefix from a pool, and keeps a network's subnets in one scope."""

from collections.abc import Sequence
from ipaddress import ip_network

from deuteron.core.errors import BadRequest, Conflict, bad_request
from deuteron.core.net.addresses import IpNetwork
from deuteron.core.resources import references
from deuteron.core.resources.context import Context
from deuteron.features.ids import SubnetPoolId
from deuteron.features.subnets import checks, prefixes
from deuteron.features.subnets.requests import SubnetRequest
from deuteron.features.subnets.tables import SUBNETPOOL, Subnet, SubnetPool

# A pool's quota counts IPv4 addresses, and IPv6 /64s.
_QUOTA_UNIT = {4: 32, 6: 64}


def requested_pool(ctx: Context, request: SubnetRequest) -> SubnetPool | None:
    """The pool that a new subnet asks for, locked."""
    pool_id, version = request["subnetpool_id"], request["ip_version"]
    project_id = request["project_id"]
    if request.get("cidr") and "prefixlen" in request:
        raise bad_request("subnets", "cidr and prefixlen must not be supplied together")
    if request["use_default_subnetpool"]:
        if pool_id:
            raise bad_request(
                "subnets", "subnetpool_id and use_default_subnetpool cannot both be specified"
            )
        defaults = ctx.tx.select(SubnetPool.default_for, [version])
        usable = references.find(ctx, SUBNETPOOL, [pool.id for pool in defaults], project_id)
        if not usable:
            raise bad_request("subnets", f"No default subnetpool found for IPv{version}")
        pool_id = usable[0].id
    if not request.get("cidr"):
        if not pool_id:
            raise bad_request("subnets", "a subnetpool must be specified in the absence of a cidr")
        if request.get("allocation_pools") is not None:
            raise bad_request(
                "subnets", "allocation_pools allowed only for specific subnet requests."
            )
    if not pool_id:
        return None
    pool = references.lock(ctx, SUBNETPOOL, pool_id, project_id)
    if pool.ip_version != version:
        raise bad_request(
            "subnets", f"Cannot allocate IPv{version} subnet from IPv{pool.ip_version} subnet pool"
        )
    return pool


def allocate(ctx: Context, pool: SubnetPool, request: SubnetRequest) -> IpNetwork:
    asked = ip_network(cidr, strict=False) if (cidr := request.get("cidr")) else None
    length = asked.prefixlen if asked else request.get("prefixlen", pool.default_prefixlen)
    for type_, word, bound, is_past in (
        ("Max", "maximum", pool.max_prefixlen, length > pool.max_prefixlen),
        ("Min", "minimum", pool.min_prefixlen, length < pool.min_prefixlen),
    ):
        if is_past:
            raise BadRequest(
                f"{type_}PrefixSubnetAllocationError",
                f"Unable to allocate subnet with prefix length {length}, "
                f"{word} allowed prefix is {bound}.",
            )
    if not asked and (gateway := request.get("gateway_ip")):
        asked = _around_gateway(pool, gateway, length)
    subnets = ctx.tx.select(Subnet.subnetpool_id, [pool.id])
    _check_quota(pool, [s for s in subnets if s.project_id == request["project_id"]], length)
    free = prefixes.without(
        prefixes.compact(pool.prefixes), prefixes.compact(s.cidr for s in subnets)
    )
    if asked:
        if prefixes.without([asked], free):
            raise _no_room("Cannot allocate requested subnet from the available set of prefixes")
        return asked
    # The smallest block that fits, so that large ones stay whole.
    fitting = [block for block in free if block.prefixlen <= length]
    if not fitting:
        raise _no_room(f"Insufficient prefix space to allocate subnet size /{length}")
    return ip_network((max(fitting, key=lambda block: block.prefixlen).network_address, length))


def _around_gateway(pool: SubnetPool, gateway: str, length: int) -> IpNetwork:
    checks.check_version(pool.ip_version, "gateway_ip", gateway)
    cidr = ip_network((gateway, length), strict=False)
    checks.check_derived_gateway(cidr, gateway)
    return cidr


def check_affinity(
    ctx: Context, pool: SubnetPool | None, pool_ids: set[SubnetPoolId | None]
) -> None:
    """`pool_ids`: those of the network's other subnets of the same IP version."""
    pools = ctx.tx.select(SubnetPool.id, filter(None, pool_ids))
    scope_id = next(filter(None, (other.address_scope_id for other in pools)), None)
    if pool and scope_id:
        if pool.address_scope_id != scope_id:
            raise scope_affinity_error()
    elif pool_ids - {pool.id if pool else None}:
        raise BadRequest(
            "NetworkSubnetPoolAffinityError",
            "Subnets hosted on the same network must be allocated from the same subnet pool.",
        )


def scope_affinity_error() -> BadRequest:
    return BadRequest(
        "NetworkAddressScopeAffinityError",
        "Subnets of the same address family hosted on the same network must all participate "
        "in the same address scope.",
    )


def _check_quota(pool: SubnetPool, held: Sequence[Subnet], length: int) -> None:
    lengths = [length, *(ip_network(subnet.cidr).prefixlen for subnet in held)]
    used = sum(2 ** (_QUOTA_UNIT[pool.ip_version] - each) for each in lengths)
    if pool.default_quota and used > pool.default_quota:
        raise Conflict("SubnetPoolQuotaExceeded", "Per-project subnet pool prefix quota exceeded.")


def _no_room(reason: str) -> Conflict:
    # Neutron's type, which it sends with a 500.
    return Conflict("SubnetAllocationError", f"Failed to allocate subnet: {reason}.")
