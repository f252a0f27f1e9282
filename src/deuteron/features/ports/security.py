"""A port's security groups and allowed address pairs."""

from collections.abc import Sequence

import sqlalchemy as sa

from deuteron.core import names
from deuteron.core.db.common_statements import in_list
from deuteron.core.errors import BadRequest, Conflict, bad_request, invalid_input
from deuteron.core.resources import records, references
from deuteron.core.resources.context import Context
from deuteron.features.ids import SecurityGroupId
from deuteron.features.ports import load, pair_checks
from deuteron.features.ports.extension_points import PortHooks
from deuteron.features.ports.options import PortOptions
from deuteron.features.ports.requests import PairRequest, PortRequest
from deuteron.features.ports.tables import AddressPair, Port
from deuteron.features.security_groups import groups
from deuteron.features.security_groups.tables import (
    SECURITY_GROUP,
    PortSecurityGroup,
    SecurityGroup,
)
from deuteron.features.subnets.tables import PortAddress

_ON_NETWORK = Port.network_id == sa.bindparam("network")
_OF_METADATA = (
    sa.select(PortAddress.ip_address)
    .join(Port.table)
    .where(in_list(PortAddress.ip_address), _ON_NETWORK, Port.device_owner == names.METADATA_OWNER)
)
_A_PARENT = (
    sa.select(AddressPair.port_id)
    .join_from(AddressPair.table, Port.table)
    .join(PortAddress.table, PortAddress.ip_address == AddressPair.ip_address)
    .where(
        PortAddress.port_id == sa.bindparam("port"),
        AddressPair.port_id != PortAddress.port_id,
        _ON_NETWORK,
    )
)


def secure_new(ctx: Context, port: Port, request: PortRequest) -> None:
    group_ids, pairs = request.get("security_groups"), request.get("allowed_address_pairs", [])
    if not port.port_security_enabled:
        _refuse_without_port_security(pairs, group_ids, ())
    elif group_ids is None:
        _join(ctx, port, [groups.default_group(ctx, port.project_id)])
    else:
        _join(ctx, port, _usable_groups(ctx, port, group_ids, set()))
    if pairs:
        _replace_pairs(ctx, port, [], _pair_rows(ctx, port, pairs))


def secure(ctx: Context, port: Port, wanted: Port, request: PortRequest) -> bool:
    """Applies an update. Returns whether the port's groups or pairs have changed."""
    if not request.keys() & {"security_groups", "allowed_address_pairs", "port_security_enabled"}:
        return False
    memberships = ctx.tx.select(PortSecurityGroup.port_id, [port.id])
    old_groups = {row.security_group_id for row in memberships}
    pairs = old_pairs = ctx.tx.select(AddressPair.port_id, [port.id])
    if "allowed_address_pairs" in request:
        pairs = _pair_rows(ctx, wanted, request["allowed_address_pairs"])
    group_ids = request.get("security_groups")
    if not wanted.port_security_enabled:
        _refuse_without_port_security(pairs, group_ids, old_groups if group_ids is None else ())
    is_regrouped = group_ids is not None and set(group_ids) != old_groups
    if is_regrouped:
        _regroup(ctx, wanted, group_ids or [], old_groups)
    if pairs != old_pairs:
        _replace_pairs(ctx, port, old_pairs, pairs)
    return is_regrouped or pairs != old_pairs


def _regroup(
    ctx: Context, port: Port, ids: Sequence[SecurityGroupId], joined: set[SecurityGroupId]
) -> None:
    def run_hooks() -> None:
        for hooks in ctx.registered(PortHooks):
            if hooks.around_regrouping:
                hooks.around_regrouping(ctx, port)

    run_hooks()
    ctx.tx.delete(PortSecurityGroup.port_id, [port.id])
    if not names.is_trusted(port.device_owner):
        _join(ctx, port, _usable_groups(ctx, port, ids, joined))
    run_hooks()


def check_binding(ctx: Context, before: Port, port: Port) -> None:
    """A port that is on a host already keeps its pairs, also when it moves."""
    if port.chassis and not before.is_bound:
        pairs = ctx.tx.select(AddressPair.port_id, [port.id])
        pair_checks.check_vrrp(pairs, port.mac_address)


def release(ctx: Context, port: Port) -> None:
    pairs = ctx.tx.select(AddressPair.port_id, [port.id])
    load.mark_virtual_ports(ctx.tx, port.network_id, [pair.ip_address for pair in pairs])


def require_not_virtual(ctx: Context, port: Port) -> None:
    if ctx.tx.first(_A_PARENT, port=port.id, network=port.network_id):
        raise bad_request("port", "A virtual logical switch port cannot be bound to a host")


def _replace_pairs(
    ctx: Context, port: Port, old: Sequence[AddressPair], new: Sequence[AddressPair]
) -> None:
    before, after = ({pair.ip_address for pair in pairs} for pairs in (old, new))
    # Pairs that an earlier release accepted can be sent back.
    fresh = [pair for pair in new if pair not in old]
    pair_checks.check_unicast(fresh, port.mac_address)
    if port.chassis:
        pair_checks.check_vrrp(fresh, port.mac_address)
    added = map(pair_checks.without_host_prefix, after - before)
    if taken := ctx.tx.all_in(_OF_METADATA, added, network=port.network_id):
        raise invalid_input(
            f"IP addresses '{';'.join(address for (address,) in taken)}' already used by the "
            f"'{names.METADATA_OWNER}' port(s) in the same network"
        )
    ctx.tx.delete(AddressPair.port_id, [port.id] if old else [])
    ctx.tx.insert(*new)
    load.mark_virtual_ports(ctx.tx, port.network_id, before ^ after)


def _refuse_without_port_security(pairs: object, new_groups: object, kept_groups: object) -> None:
    if pairs:
        raise Conflict(
            "AddressPairAndPortSecurityRequired",
            "Port Security must be enabled in order to have allowed address pairs on a port.",
        )
    if new_groups:
        raise BadRequest(
            "PortSecurityAndIPRequiredForSecurityGroups",
            "Port security must be enabled and port must have an IP address "
            "in order to use security groups.",
        )
    if kept_groups:
        raise Conflict(
            "PortSecurityPortHasSecurityGroup",
            "Port has security group associated. Cannot disable port security or IP address "
            "until security group is removed.",
        )


def _usable_groups(
    ctx: Context, port: Port, ids: Sequence[SecurityGroupId], joined: set[SecurityGroupId]
) -> list[SecurityGroup]:
    # Nova sends the whole list, with any group that an admin has put the port in.
    found = records.find(ctx, SECURITY_GROUP, joined.intersection(ids))
    found += references.find(ctx, SECURITY_GROUP, set(ids) - joined, port.project_id)
    found.sort(key=lambda group: group.id)
    if missing := set(ids) - {group.id for group in found}:
        raise SECURITY_GROUP.not_found(", ".join(sorted(missing)))
    # Another project's group could be taken back, or anybody's change its kind, meanwhile.
    found = [records.lock(ctx, SECURITY_GROUP, group.id) for group in found]
    if len({group.stateful for group in found}) > 1:
        raise Conflict(
            "SecurityGroupConflict",
            "Error Cannot apply both stateful and stateless security groups on the same port "
            "at the same time while attempting the operation.",
        )
    return found


def _join(ctx: Context, port: Port, joined: Sequence[SecurityGroup]) -> None:
    ctx.tx.insert(*(PortSecurityGroup(port_id=port.id, security_group_id=g.id) for g in joined))


def _pair_rows(ctx: Context, port: Port, pairs: Sequence[PairRequest]) -> list[AddressPair]:
    limit = ctx.options(PortOptions).max_allowed_address_pair
    if len(pairs) > limit:
        raise BadRequest(
            "AllowedAddressPairExhausted",
            f"The number of allowed address pair exceeds the maximum {limit}.",
        )
    seen: set[tuple[str, str]] = set()
    for pair in pairs:
        mac, address = pair.get("mac_address") or port.mac_address, pair["ip_address"]
        if (mac, address) in seen:
            raise BadRequest(
                "DuplicateAddressPairInRequest",
                f"Request contains duplicate address pair: mac_address {mac} ip_address {address}.",
            )
        seen.add((mac, address))
    return [
        AddressPair(port_id=port.id, mac_address=mac, ip_address=ip) for mac, ip in sorted(seen)
    ]
