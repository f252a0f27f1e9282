"""A port's security groups and allowed address pairs."""

from collections.abc import Sequence

import sqlalchemy as sa

from deuteron.model import names
from deuteron.model.errors import BadRequest, Conflict, bad_request, invalid_input
from deuteron.resources.kinds import SECURITY_GROUP
from deuteron.resources.logs import coverage
from deuteron.resources.machinery import fanout, records, references
from deuteron.resources.machinery.context import Context, Json
from deuteron.resources.ports import binding, pair_checks
from deuteron.resources.security_groups import groups
from deuteron.store import tables as t
from deuteron.store.transaction import Record, among

_held, _pairs = t.port_addresses.c, t.address_pairs.c
_ON_NETWORK = t.ports.c.network_id == sa.bindparam("network")
_OF_METADATA = (
    sa.select(_held.ip_address)
    .join(t.ports)
    .where(among(_held.ip_address), _ON_NETWORK, t.ports.c.device_owner == names.METADATA_OWNER)
)
_A_PARENT = (
    sa.select(_pairs.port_id)
    .join_from(t.address_pairs, t.ports)
    .join(t.port_addresses, _held.ip_address == _pairs.ip_address)
    .where(_held.port_id == sa.bindparam("port"), _pairs.port_id != _held.port_id, _ON_NETWORK)
)


def secure_new(ctx: Context, port: Record, values: Json) -> None:
    group_ids, pairs = values.get("security_groups"), values.get("allowed_address_pairs", [])
    if not port.port_security_enabled:
        _refuse_without_port_security(pairs, group_ids, ())
    elif group_ids is None:
        _join(ctx, port, [groups.default_group(ctx, port.project_id)])
    else:
        _join(ctx, port, _usable_groups(ctx, port, group_ids, set()))
    _replace_pairs(ctx, port, [], _pair_rows(ctx, port.id, port.mac_address, pairs))


def secure(ctx: Context, port: Record, values: Json) -> list[str]:
    """Apply an update, and name the fields that it changed."""
    if not values.keys() & {"security_groups", "allowed_address_pairs", "port_security_enabled"}:
        return []
    memberships = ctx.tx.select(t.port_security_groups.c.port_id, [port.id])
    old_groups = {row.security_group_id for row in memberships}
    old_pairs = [row._asdict() for row in ctx.tx.select(t.address_pairs.c.port_id, [port.id])]
    group_ids, pairs = values.get("security_groups"), old_pairs
    if "allowed_address_pairs" in values:
        mac = values.get("mac_address") or port.mac_address
        pairs = _pair_rows(ctx, port.id, mac, values["allowed_address_pairs"])
    if not values.get("port_security_enabled", port.port_security_enabled):
        _refuse_without_port_security(pairs, group_ids, old_groups if group_ids is None else ())
    changed = []
    is_trusted = names.is_trusted(values.get("device_owner", port.device_owner))
    if group_ids is not None and set(group_ids) != old_groups:
        coverage.touch_covered(ctx, logs := coverage.aimed_at(ctx, port.id))
        ctx.tx.delete(t.port_security_groups.c.port_id, [port.id])
        _join(ctx, port, [] if is_trusted else _usable_groups(ctx, port, group_ids, old_groups))
        coverage.touch_covered(ctx, logs)
        changed.append("security_groups")
    if pairs != old_pairs:
        _replace_pairs(ctx, port, old_pairs, pairs)
        changed.append("allowed_address_pairs")
    return changed


def expect_binding(ctx: Context, port: Record) -> None:
    ctx.tx.expect_rows(_pairs.port_id, [port.id])


def check_binding(ctx: Context, before: Record, port: Record) -> None:
    """A port that is on a host already keeps its pairs, also when it moves."""
    if port.chassis and not binding.is_bound(before):
        pairs = [row._asdict() for row in ctx.tx.select(_pairs.port_id, [port.id])]
        pair_checks.check_vrrp(pairs, port.mac_address)


def release(ctx: Context, port: Record) -> None:
    pairs = ctx.tx.select(t.address_pairs.c.port_id, [port.id])
    fanout.mark_holders(ctx.tx, port.network_id, [pair.ip_address for pair in pairs])
    coverage.remove(ctx, coverage.aimed_at(ctx, port.id))


def require_not_virtual(ctx: Context, port: Record) -> None:
    if ctx.tx.first(_A_PARENT, port=port.id, network=port.network_id):
        raise bad_request("port", "A virtual logical switch port cannot be bound to a host")


def _replace_pairs(ctx: Context, port: Record, old: Sequence[Json], new: Sequence[Json]) -> None:
    before, after = ({pair["ip_address"] for pair in pairs} for pairs in (old, new))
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
    ctx.tx.delete(t.address_pairs.c.port_id, [port.id] if old else [])
    ctx.tx.insert(t.address_pairs, *new)
    fanout.mark_holders(ctx.tx, port.network_id, before ^ after)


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
    ctx: Context, port: Record, ids: Sequence[str], joined: set[str]
) -> list[Record]:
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


def _join(ctx: Context, port: Record, joined: Sequence[Record]) -> None:
    rows = ({"port_id": port.id, "security_group_id": group.id} for group in joined)
    ctx.tx.insert_later(t.port_security_groups, *rows)


def _pair_rows(ctx: Context, port_id: str, port_mac: str, pairs: Sequence[Json]) -> list[Json]:
    limit = ctx.settings.networking.max_allowed_address_pair
    if len(pairs) > limit:
        raise BadRequest(
            "AllowedAddressPairExhausted",
            f"The number of allowed address pair exceeds the maximum {limit}.",
        )
    seen: set[tuple[str, str]] = set()
    for pair in pairs:
        mac, address = pair.get("mac_address") or port_mac, pair["ip_address"]
        if (mac, address) in seen:
            raise BadRequest(
                "DuplicateAddressPairInRequest",
                f"Request contains duplicate address pair: mac_address {mac} ip_address {address}.",
            )
        seen.add((mac, address))
    return [{"port_id": port_id, "mac_address": mac, "ip_address": ip} for mac, ip in sorted(seen)]
