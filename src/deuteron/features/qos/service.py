"""A policy's row is the lock for its rules, and its revision counts their changes."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Any, TypedDict

import sqlalchemy as sa

from deuteron.core import names
from deuteron.core.db.rows import RowColumn
from deuteron.core.errors import Conflict, Unsupported
from deuteron.core.resources import records
from deuteron.core.resources.context import Context
from deuteron.core.resources.declaration import PlainRequest
from deuteron.features.floating_ips.tables import FloatingIp
from deuteron.features.ids import QosPolicyId
from deuteron.features.networks.tables import Network
from deuteron.features.ports.tables import Port
from deuteron.features.qos import assignment, rule_types
from deuteron.features.qos.tables import (
    QOS_POLICY,
    RULE_LIST,
    SHARING,
    QosPolicy,
    QosRule,
    QosRuleId,
    RuleKind,
)
from deuteron.features.rbac import grants
from deuteron.features.routers.tables import Router

# By the names that refusals give them.
USERS: Mapping[str, RowColumn[Any, QosPolicyId | None]] = {
    "network": Network.qos_policy_id,
    "port": Port.qos_policy_id,
    "fip": FloatingIp.qos_policy_id,
    "router": Router.qos_policy_id,
}


class PolicyRequest(TypedDict, total=False):
    shared: bool
    is_default: bool


def create(ctx: Context, request: PolicyRequest) -> QosPolicy:
    policy = _with_request(ctx, QosPolicy(), request)
    policy = records.add(ctx, QOS_POLICY, policy)
    if request["shared"]:
        grants.publish(ctx, QOS_POLICY, policy)
    return policy


def update(ctx: Context, policy: QosPolicy, request: PolicyRequest) -> None:
    wanted = _with_request(ctx, policy, request)
    is_reshared = "shared" in request and (
        grants.publish(ctx, QOS_POLICY, policy)
        if request["shared"]
        else grants.unpublish(ctx, policy)
    )
    records.change(ctx, QOS_POLICY, policy, wanted, also=[SHARING] if is_reshared else [])


def delete(ctx: Context, policy: QosPolicy) -> None:
    for name, column_ in USERS.items():
        for user_id in ctx.tx.values(_a_user(column_), policy=policy.id):
            raise Conflict("QosPolicyInUse", f"QoS Policy {policy.id} is used by {name} {user_id}.")
    grants.forget(ctx, policy.id)
    records.remove(ctx, QOS_POLICY, policy)


@cache
def _a_user(column_: sa.Column[Any]) -> sa.Select[str]:
    return sa.select(column_.table.c.id).where(column_ == sa.bindparam("policy")).limit(1)


def _with_request(ctx: Context, policy: QosPolicy, request: PolicyRequest) -> QosPolicy:
    policy = policy.updated_from(request)
    if not request.get("is_default", policy.default_of is not None):
        return replace(policy, default_of=None)
    if (other := ctx.tx.find(QosPolicy.default_of, policy.project_id)) and other.id != policy.id:
        raise Conflict(
            "QoSPolicyDefaultAlreadyExists",
            f"A default QoS policy exists for project {policy.project_id}.",
        )
    return replace(policy, default_of=policy.project_id)


def add_rule(kind: RuleKind, type_: str, ctx: Context, request: PlainRequest) -> QosRule:
    _check_rule(ctx, rule := QosRule(type=type_).updated_from(request))
    _follow_rule(ctx, added := records.add(ctx, kind, rule))
    return added


def change_rule(kind: RuleKind, ctx: Context, rule: QosRule, request: PlainRequest) -> None:
    _check_rule(ctx, wanted := rule.updated_from(request))
    if records.change(ctx, kind, rule, wanted) is not rule:
        _follow_rule(ctx, wanted)


def remove_rule(kind: RuleKind, ctx: Context, rule: QosRule) -> None:
    records.remove(ctx, kind, rule)
    _follow_rule(ctx, rule, is_gone=True)


def lock_policy_of(
    kind: RuleKind, ctx: Context, rule_id: QosRuleId, _request: PlainRequest | None
) -> None:
    records.lock_parent(ctx, kind, rule_id, QOS_POLICY)


def _check_rule(ctx: Context, rule: QosRule) -> None:
    for other in assignment.rules_of(ctx, rule.qos_policy_id):
        directions = {other.direction, rule.direction}
        rates = {other.type: other.rate or 0, rule.type: rule.rate or 0}
        if other.id == rule.id:
            continue
        if len(directions) == len(rates) == 1:
            raise Conflict(
                "QoSRulesConflict",
                f"Rule {rule.type} conflicts with rule {other.id} which already exists in QoS "
                f"Policy {rule.qos_policy_id}.",
            )
        if len(rates) == 1 and "any" in directions:
            raise _contradiction(other, rule.direction, other.direction)
        is_pair = len(directions) == 1 and rates.keys() == {rule_types.LIMIT, rule_types.MINIMUM}
        if is_pair and rates[rule_types.LIMIT] < rates[rule_types.MINIMUM]:
            raise _contradiction(other, rule.rate, other.rate)


def _contradiction(other: QosRule, ours: object, theirs: object) -> Conflict:
    return Conflict(
        "QoSRuleParameterConflict",
        f"Unable to add the rule with value {ours} to the policy {other.qos_policy_id} as the "
        f"existing rule of type {other.type} has value {theirs}.",
    )


def _follow_rule(ctx: Context, rule: QosRule, *, is_gone: bool = False) -> None:
    policy = records.get(ctx.elevated(), QOS_POLICY, rule.qos_policy_id)
    ports = assignment.ports_of(ctx, policy.id)
    if not is_gone:
        assignment.check_ports(ctx, assignment.rules_of(ctx, policy.id), ports)
    if rule.type in rule_types.GUARANTEES and any(
        p.device_owner.startswith(names.COMPUTE_OWNER_PREFIX) for p in ports
    ):
        raise Unsupported(
            "NotImplementedError",
            "Cannot update QoS policies/rules backed by resources tracked in Placement",
        )
    records.revise(ctx, QOS_POLICY, policy, RULE_LIST)
