"""The rules of a group. The group's row is their lock, and its revision counts their changes."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import sqlalchemy as sa

from deuteron.core.db.rows import RowColumn
from deuteron.core.errors import BadRequest, Conflict
from deuteron.core.resources import records, references
from deuteron.core.resources.context import Context
from deuteron.core.resources.declaration import PlainRequest
from deuteron.features.security_groups import matching
from deuteron.features.security_groups.tables import (
    ADDRESS_GROUP,
    SECURITY_GROUP,
    SECURITY_GROUP_RULE,
    SecurityGroupRule,
    SecurityGroupRuleId,
)

_COMPARED: Sequence[RowColumn[SecurityGroupRule, Any]] = (
    SecurityGroupRule.security_group_id,
    SecurityGroupRule.port_range_min,
    SecurityGroupRule.port_range_max,
    SecurityGroupRule.remote_ip_prefix,
    SecurityGroupRule.remote_group_id,
    SecurityGroupRule.remote_address_group_id,
)


def check_bulk(requests: Sequence[PlainRequest]) -> None:
    rules = [SecurityGroupRule().updated_from(request) for request in requests]
    if len({rule.security_group_id for rule in rules}) > 1:
        raise BadRequest(
            "SecurityGroupNotSingleGroupRules",
            "Only allowed to update rules for one security profile at a time",
        )
    if len({matching.identity(matching.checked(rule)) for rule in rules}) < len(rules):
        raise Conflict("DuplicateSecurityGroupRuleInPost", "Duplicate Security Group Rule in POST.")


def create(ctx: Context, request: PlainRequest) -> SecurityGroupRule:
    rule = matching.with_normalized_cidr(
        matching.checked(SecurityGroupRule().updated_from(request))
    )
    if rule.remote_group_id:
        records.lock_all(ctx, SECURITY_GROUP, [rule.remote_group_id, rule.security_group_id])
        references.get(ctx, SECURITY_GROUP, rule.remote_group_id, rule.project_id)
    if rule.remote_address_group_id:
        references.lock(ctx, ADDRESS_GROUP, rule.remote_address_group_id, rule.project_id)
    group = records.lock(ctx, SECURITY_GROUP, rule.security_group_id)
    identity = matching.identity(rule)
    for other in _alike(ctx, rule):
        if matching.identity(other) == identity:
            raise Conflict(
                "SecurityGroupRuleExists",
                f"Security group rule already exists. Rule id is {other.id}.",
            )
    records.revise(ctx, SECURITY_GROUP, group)
    return records.add(ctx, SECURITY_GROUP_RULE, rule)


def _alike(ctx: Context, rule: SecurityGroupRule) -> list[SecurityGroupRule]:
    """Those of its group's rules that it may be a duplicate of."""
    values = {column.key: getattr(rule, column.key) for column in _COMPARED}
    # No prefix and the widest one are the same.
    if rule.remote_ip_prefix in (None, *matching.ANY_ADDRESS):
        del values["remote_ip_prefix"]
    query = _with_equal(tuple((name, value is None) for name, value in values.items()))
    return ctx.tx.rows(
        SecurityGroupRule, query, **{k: v for k, v in values.items() if v is not None}
    )


@cache
def _with_equal(names: tuple[tuple[str, bool], ...]) -> sa.Select[*tuple[Any, ...]]:
    """Each name comes with whether its value is null."""
    table = SecurityGroupRule.table
    equal = [
        table.c[name].is_(None) if is_null else table.c[name] == sa.bindparam(name)
        for name, is_null in names
    ]
    if "remote_ip_prefix" not in dict(names):
        prefix = SecurityGroupRule.remote_ip_prefix
        equal.append(sa.or_(prefix.is_(None), *(prefix == each for each in matching.ANY_ADDRESS)))
    return sa.select(table).where(*equal)


def lock_first(ctx: Context, id_: SecurityGroupRuleId, _request: PlainRequest | None) -> None:
    records.lock_parent(ctx, SECURITY_GROUP_RULE, id_, SECURITY_GROUP)


def delete(ctx: Context, rule: SecurityGroupRule) -> None:
    # A group's owner sees the rules that an admin has put into it, but cannot take them out.
    if not ctx.caller.is_admin and rule.project_id != ctx.caller.project_id:
        raise SECURITY_GROUP_RULE.not_found(rule.id)
    group = records.lock(ctx.elevated(), SECURITY_GROUP, rule.security_group_id)
    records.revise(ctx, SECURITY_GROUP, group)
    records.remove(ctx, SECURITY_GROUP_RULE, rule)
