"""A policy is an ordered list of rules. Its row is the list's lock."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TypedDict

import sqlalchemy as sa

from deuteron.core.db.common_statements import in_list
from deuteron.core.db.transaction import Tx
from deuteron.core.errors import BadRequest, Conflict, NotFound, invalid_input
from deuteron.core.resources import records
from deuteron.core.resources.context import Context
from deuteron.features.firewalls import priorities
from deuteron.features.firewalls.errors import CANNOT, default_is_fixed, reserved_name
from deuteron.features.firewalls.tables import (
    FIREWALL_POLICY,
    FIREWALL_RULE,
    RULE_LIST,
    FirewallGroup,
    FirewallPolicy,
    FirewallPolicyId,
    FirewallRuleId,
    PolicyEntry,
)

# Each becomes an ACL in every group that has the policy.
MOST_RULES = 2000
DEFAULT_NAMES = {"ingress": "default ingress", "egress": "default egress"}

_REMOVE = PolicyEntry.table.delete().where(
    PolicyEntry.policy_id == sa.bindparam("policy"), in_list(PolicyEntry.rule_id)
)


class PolicyRequest(TypedDict, total=False):
    firewall_rules: list[FirewallRuleId]


class RulePlace(TypedDict, total=False):
    firewall_rule_id: FirewallRuleId
    insert_before: FirewallRuleId | None
    insert_after: FirewallRuleId | None


def create(ctx: Context, request: PolicyRequest) -> FirewallPolicy:
    policy = FirewallPolicy().updated_from(request)
    if policy.name in DEFAULT_NAMES.values():
        raise reserved_name(policy.name, "Firewall Policy")
    _check_rules(ctx, policy, request["firewall_rules"])
    policy = records.add(ctx, FIREWALL_POLICY, policy)
    store_rules(ctx, policy, request["firewall_rules"])
    return policy


def update(ctx: Context, policy: FirewallPolicy, request: PolicyRequest) -> None:
    if policy.name in DEFAULT_NAMES.values():
        raise default_is_fixed(policy.id)
    wanted = replace(policy, audited=False).updated_from(request)
    if wanted.name in DEFAULT_NAMES.values():
        raise reserved_name(wanted.name, "Firewall Policy")
    if not wanted.shared and any(
        group.project_id != policy.project_id for group in groups_with(ctx.tx, policy.id)
    ):
        raise _in_use(policy)
    if "firewall_rules" in request:
        _check_rules(ctx, wanted, request["firewall_rules"])
    elif wanted.shared and not policy.shared:
        _require_shared_rules(ctx, policy)
    is_changed = "firewall_rules" in request and store_rules(ctx, policy, request["firewall_rules"])
    records.change(ctx, FIREWALL_POLICY, policy, wanted, also=[RULE_LIST] if is_changed else [])


def delete(ctx: Context, policy: FirewallPolicy) -> None:
    if groups_with(ctx.tx, policy.id):
        raise _in_use(policy)
    records.remove(ctx, FIREWALL_POLICY, policy)


def insert_rule(ctx: Context, policy: FirewallPolicy, place: RulePlace) -> None:
    rule_id, listed = _named_rule(place), rule_ids(ctx.tx, [policy.id])[policy.id]
    if rule_id in listed:
        raise Conflict(
            "FirewallRuleAlreadyAssociated",
            f"{CANNOT} since firewall rule {rule_id} is already associated with firewall policy "
            f"{policy.id}.",
        )
    _check_rules(ctx, policy, [rule_id])
    if len(listed) >= MOST_RULES:
        raise invalid_input(f"A firewall policy has at most {MOST_RULES} rules")
    if before := place.get("insert_before"):
        listed.insert(_position(policy, listed, before), rule_id)
    elif after := place.get("insert_after"):
        listed.insert(_position(policy, listed, after) + 1, rule_id)
    else:
        listed.insert(0, rule_id)
    _change_rules(ctx, policy, listed)


def remove_rule(ctx: Context, policy: FirewallPolicy, place: RulePlace) -> None:
    rule = records.get(ctx, FIREWALL_RULE, _named_rule(place))
    listed = rule_ids(ctx.tx, [policy.id])[policy.id]
    del listed[_position(policy, listed, rule.id)]
    _change_rules(ctx, policy, listed)


def rule_ids(
    tx: Tx, ids: Iterable[FirewallPolicyId]
) -> dict[FirewallPolicyId, list[FirewallRuleId]]:
    """Of each policy, in order."""
    return {
        id_: [entry.rule_id for entry in sorted(entries, key=lambda entry: -entry.priority)]
        for id_, entries in tx.grouped(PolicyEntry.policy_id, ids).items()
    }


def groups_with(tx: Tx, id_: FirewallPolicyId) -> list[FirewallGroup]:
    return [
        *tx.select(FirewallGroup.ingress_firewall_policy_id, [id_]),
        *tx.select(FirewallGroup.egress_firewall_policy_id, [id_]),
    ]


def store_rules(ctx: Context, policy: FirewallPolicy, ids: Sequence[FirewallRuleId]) -> bool:
    """Returns whether that was a change."""
    old = {row.rule_id: row.priority for row in ctx.tx.select(PolicyEntry.policy_id, [policy.id])}
    new = priorities.assign(ids, old)
    if outdated := [id_ for id_ in old if old[id_] != new.get(id_)]:
        ctx.tx.run(_REMOVE, policy=policy.id, in_list=outdated)
    added = (id_ for id_ in new if new[id_] != old.get(id_))
    ctx.tx.insert(
        *(PolicyEntry(policy_id=policy.id, rule_id=id_, priority=new[id_]) for id_ in added)
    )
    return old != new


def _change_rules(ctx: Context, policy: FirewallPolicy, ids: Sequence[FirewallRuleId]) -> None:
    store_rules(ctx, policy, ids)
    records.change(ctx, FIREWALL_POLICY, policy, replace(policy, audited=False), also=[RULE_LIST])


def _check_rules(ctx: Context, policy: FirewallPolicy, ids: Sequence[FirewallRuleId]) -> None:
    """The lock makes a change to one of them see that it is in this policy."""
    found = records.lock_at_once(ctx, FIREWALL_RULE, ids)
    for id_ in ids:
        if (rule := found.get(id_)) is None:
            raise FIREWALL_RULE.not_found(id_)
        if policy.shared and not rule.shared:
            raise NotFound(
                "FirewallRuleSharingConflict",
                f"{CANNOT} since firewall policy {policy.id} could not find the firewall rule "
                f"{id_}. "
                "Please confirm if the firewall rule exists and is shared.",
            )
        if not rule.is_for(policy.project_id):
            raise Conflict(
                "FirewallRuleConflict",
                f"{CANNOT} since firewall rule {id_} is not shared and belongs to another project "
                f"{rule.project_id}.",
            )


def _require_shared_rules(ctx: Context, policy: FirewallPolicy) -> None:
    listed = rule_ids(ctx.tx, [policy.id])[policy.id]
    for rule in records.lock_at_once(ctx.elevated(), FIREWALL_RULE, listed).values():
        if not rule.shared:
            raise Conflict(
                "FirewallPolicySharingConflict",
                f"{CANNOT}. Before sharing firewall policy {policy.id}, share associated firewall "
                f"rule {rule.id}.",
            )


def _named_rule(place: RulePlace) -> FirewallRuleId:
    if "firewall_rule_id" not in place:
        raise BadRequest(
            "FirewallRuleInfoMissing",
            "Missing rule info argument for insert/remove rule operation.",
        )
    return place["firewall_rule_id"]


def _position(policy: FirewallPolicy, listed: list[FirewallRuleId], rule_id: FirewallRuleId) -> int:
    if rule_id not in listed:
        raise BadRequest(
            "FirewallRuleNotAssociatedWithPolicy",
            f"Firewall rule {rule_id} is not associated with firewall policy {policy.id}.",
        )
    return listed.index(rule_id)


def _in_use(policy: FirewallPolicy) -> Conflict:
    return Conflict("FirewallPolicyInUse", f"Firewall policy {policy.id} is being used.")
