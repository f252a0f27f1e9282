"""Creates, changes and deletes rules. Their policies follow."""

from dataclasses import replace

from deuteron.core.errors import Conflict
from deuteron.core.resources import records
from deuteron.core.resources.context import Context
from deuteron.core.resources.declaration import PlainRequest
from deuteron.features.firewalls import matching
from deuteron.features.firewalls.tables import (
    FIREWALL_POLICY,
    FIREWALL_RULE,
    RULE_LIST,
    FirewallRule,
    PolicyEntry,
)


def create(ctx: Context, request: PlainRequest) -> FirewallRule:
    matching.check(rule := FirewallRule().updated_from(request))
    return records.add(ctx, FIREWALL_RULE, rule)


def update(ctx: Context, rule: FirewallRule, request: PlainRequest) -> None:
    matching.check(wanted := rule.updated_from(request))
    if records.change(ctx, FIREWALL_RULE, rule, wanted) is rule:
        return
    ids = [entry.policy_id for entry in ctx.tx.select(PolicyEntry.rule_id, [rule.id])]
    for policy in records.lock_at_once(ctx.elevated(), FIREWALL_POLICY, ids).values():
        is_needed_shared = policy.shared or policy.project_id != rule.project_id
        if rule.shared and not wanted.shared and is_needed_shared:
            raise _in_use(rule)
        records.change(
            ctx, FIREWALL_POLICY, policy, replace(policy, audited=False), also=[RULE_LIST]
        )


def delete(ctx: Context, rule: FirewallRule) -> None:
    if ctx.tx.find(PolicyEntry.rule_id, rule.id):
        raise _in_use(rule)
    records.remove(ctx, FIREWALL_RULE, rule)


def _in_use(rule: FirewallRule) -> Conflict:
    return Conflict("FirewallRuleInUse", f"Firewall rule {rule.id} is being used.")
