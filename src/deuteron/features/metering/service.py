from ipaddress import ip_network

from deuteron.core.errors import Conflict, invalid_input
from deuteron.core.resources import records
from deuteron.core.resources.context import Context
from deuteron.core.resources.declaration import PlainRequest
from deuteron.features.metering.tables import LABEL, RULE, Label, Rule

# A router needs two rows for each pair of an inner and a remote prefix, and so does a floating IP.
MOST_PREFIXES = 32
MOST_RULES = 1000


def create_label(ctx: Context, request: PlainRequest) -> Label:
    return records.add(ctx, LABEL, Label().updated_from(request))


def delete_label(ctx: Context, label: Label) -> None:
    for rule in ctx.tx.select(Rule.metering_label_id, [label.id]):
        delete_rule(ctx, rule)
    records.remove(ctx, LABEL, label)


def create_rule(ctx: Context, request: PlainRequest) -> Rule:
    rule = Rule().updated_from(request)
    label = records.lock(ctx, LABEL, rule.metering_label_id)
    _check_prefixes(rule)
    ctx.tx.lock_named(f"metering of {'' if label.shared else label.project_id}"[:255])
    labels = (
        ctx.tx.select(Label.shared, [True])
        if label.shared
        else ctx.tx.select(Label.project_id, [label.project_id])
    )
    others = ctx.tx.select(Rule.metering_label_id, (each.id for each in labels))
    _check_overlap(rule, others)
    prefixes = {prefix for each in (rule, *others) for prefix in each.prefixes()}
    if len(prefixes) > MOST_PREFIXES or len(others) >= MOST_RULES:
        raise Conflict(
            "TooManyMeteringRules",
            f"A project's labels, and likewise all shared ones, have at most {MOST_RULES} rules "
            f"with {MOST_PREFIXES} different prefixes.",
        )
    return records.add(ctx, RULE, rule)


def delete_rule(ctx: Context, rule: Rule) -> None:
    records.remove(ctx, RULE, rule)


def _check_prefixes(rule: Rule) -> None:
    ends = [*filter(None, (rule.source_ip_prefix, rule.destination_ip_prefix))]
    if bool(rule.remote_ip_prefix) == bool(ends):
        raise invalid_input(
            "give either remote_ip_prefix, or source_ip_prefix, destination_ip_prefix or both"
        )
    if len({":" in prefix for prefix in ends}) > 1:
        raise invalid_input("source_ip_prefix and destination_ip_prefix differ in IP version")


def _check_overlap(rule: Rule, others: list[Rule]) -> None:
    def sort(each: Rule) -> tuple[object, ...]:
        return each.metering_label_id, each.direction, each.excluded, bool(each.remote_ip_prefix)

    for other in others if rule.remote_ip_prefix else ():
        ours, theirs = (ip_network(each.prefixes()[0]) for each in (rule, other))
        if sort(other) == sort(rule) and ours.overlaps(theirs):
            raise Conflict(
                "MeteringLabelRuleOverlaps",
                f"Metering label rule with remote_ip_prefix '{rule.remote_ip_prefix}' overlaps "
                "another.",
            )
