"""A firewall group's links, and its verdict on a traced packet."""

from collections.abc import Iterable, Mapping
from functools import partial

from deuteron.core.diagnostics import chain
from deuteron.core.diagnostics.chain import Link
from deuteron.core.diagnostics.context import DiagnosticContext
from deuteron.core.diagnostics.extension_points import Dependency, Explainer, Subject, subjects
from deuteron.core.diagnostics.lookup import label
from deuteron.core.findings import Finding, broken, ok, warning
from deuteron.core.resources.context import Context
from deuteron.features.firewalls import matching, ovn, policies
from deuteron.features.firewalls.tables import (
    FIREWALL_GROUP,
    FIREWALL_KEY,
    FirewallGroup,
    FirewallPort,
    FirewallRule,
    FirewallRuleId,
)
from deuteron.features.ports.tables import PORT, Port
from deuteron.features.routers.tables import ROUTER


def _stored(ctx: Context, group: FirewallGroup) -> Finding:
    listed = policies.rule_ids(ctx.tx, group.policy_ids.values())
    counts = {direction: len(listed[id_]) for direction, id_ in group.policy_ids.items()}
    if closed := [direction for direction in ("ingress", "egress") if not counts.get(direction)]:
        advice = (
            "If that is not meant, run `openstack firewall group set "
            f"--{closed[0]}-firewall-policy POLICY {group.id}`."
        )
        return warning(
            "no_firewall_rule",
            f"it has no {' or '.join(closed)} rule, so it drops all of that",
            advice,
        )
    return ok(
        f"{counts['ingress']} ingress and {counts['egress']} egress rule(s)",
        chain.created_at(group),
    )


async def _links(context: DiagnosticContext, group: FirewallGroup) -> Mapping[str, Link]:
    return {
        "SQL": lambda: context.read(partial(_stored, group=group)),
        "NB": partial(chain.in_northbound, context, FIREWALL_KEY.key(group.id)),
    }


def _of_ports(ctx: Context, ports: Iterable[Port]) -> list[Subject]:
    rows = ctx.tx.select(FirewallPort.port_id, (port.id for port in ports))
    return subjects(ctx, FIREWALL_GROUP, FirewallGroup.id, *{row.group_id for row in rows})


def verdict(ctx: Context, decision: ovn.Decision, *, is_reply: bool) -> Finding:
    group = ctx.tx.find(FirewallGroup.id, decision.group_id)
    rule = ctx.tx.find(FirewallRule.id, FirewallRuleId(decision.rule_id))
    where = f"firewall group {label(group) if group else decision.group_id}"
    text = (
        f"{decision.direction} rule {label(rule)} of {where}: {matching.summary(rule)}"
        if rule
        else f"no {decision.direction} rule of {where} allows it"
    )
    if rule and rule.action == "allow":
        return ok(text)
    policy_id = group.policy_ids.get(decision.direction) if group else None
    advice = (
        f"Run `openstack firewall group policy add rule {policy_id} RULE` with a rule that allows "
        "it."
        if policy_id
        else f"Give the group an {decision.direction} policy."
    )
    if is_reply:
        advice = f"The firewall keeps no state here, so replies need a rule too. {advice}"
    return broken("firewall", text, advice)


DIAGNOSTICS = (
    Explainer(FIREWALL_GROUP, _links),
    Dependency(PORT, "after", lambda ctx, port: _of_ports(ctx, [port])),
    Dependency(
        ROUTER,
        "after",
        lambda ctx, router: _of_ports(ctx, ctx.tx.select(Port.router_id, [router.id])),
    ),
)
