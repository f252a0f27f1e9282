"""A policy's row is the lock for its rules, and its revision counts their changes."""

import sqlalchemy as sa

from deuteron.model import names
from deuteron.model.errors import Conflict, Unsupported
from deuteron.resources.kinds import QOS_POLICY
from deuteron.resources.machinery import records
from deuteron.resources.machinery.context import Context, Json
from deuteron.resources.machinery.kind import Kind
from deuteron.resources.qos import types, usage
from deuteron.resources.sharing import grants
from deuteron.store import tables as t
from deuteron.store.transaction import Record

_A_USER = {
    name: sa.select(table.c.id).where(table.c.qos_policy_id == sa.bindparam("policy")).limit(1)
    for name, table in (
        ("network", t.networks),
        ("port", t.ports),
        ("fip", t.floatingips),
        ("router", t.routers),
    )
}


def create(ctx: Context, values: Json) -> Record:
    default_of = _default_of(ctx, values["project_id"], "", values["is_default"])
    policy = records.add(ctx, QOS_POLICY, {**values, "default_of": default_of})
    if values["shared"]:
        grants.publish(ctx, QOS_POLICY, policy)
    return policy


def update(ctx: Context, policy: Record, values: Json) -> None:
    is_default = values.get("is_default", policy.default_of is not None)
    default_of = _default_of(ctx, policy.project_id, policy.id, is_default)
    has_changed = "shared" in values and (
        grants.publish(ctx, QOS_POLICY, policy)
        if values["shared"]
        else grants.unpublish(ctx, QOS_POLICY, policy)
    )
    records.change(
        ctx, QOS_POLICY, policy, {**values, "default_of": default_of}, also=["shared"] * has_changed
    )


def delete(ctx: Context, policy: Record) -> None:
    for name, statement in _A_USER.items():
        if user := ctx.tx.first(statement, policy=policy.id):
            raise Conflict("QosPolicyInUse", f"QoS Policy {policy.id} is used by {name} {user.id}.")
    grants.forget(ctx, policy.id)
    records.remove(ctx, QOS_POLICY, policy)


def _default_of(ctx: Context, project_id: str, policy_id: str, is_default: bool) -> str | None:
    others = ctx.tx.select(t.qos_policies.c.default_of, [project_id] if is_default else [])
    if any(other.id != policy_id for other in others):
        raise Conflict(
            "QoSPolicyDefaultAlreadyExists",
            f"A default QoS policy exists for project {project_id}.",
        )
    return project_id if is_default else None


def add_rule(kind: Kind, type_: str, ctx: Context, values: Json) -> Record:
    rule = {"direction": "egress", "rate": None, **values, "type": type_, "id": records.new_id()}
    _check_rule(ctx, rule)
    added = records.add(ctx, kind, rule)
    _follow_rule(ctx, added)
    return added


def change_rule(kind: Kind, ctx: Context, rule: Record, values: Json) -> None:
    _check_rule(ctx, {**rule._asdict(), **values})
    if (changed := records.change(ctx, kind, rule, values)) is not rule:
        _follow_rule(ctx, changed)


def remove_rule(kind: Kind, ctx: Context, rule: Record) -> None:
    records.remove(ctx, kind, rule)
    _follow_rule(ctx, rule, is_gone=True)


def lock_policy_of(kind: Kind, ctx: Context, rule_id: str, _values: Json | None) -> None:
    records.lock_parent(ctx, kind, rule_id, QOS_POLICY)


def _check_rule(ctx: Context, rule: Json) -> None:
    policy_id = rule["qos_policy_id"]
    for other in usage.rules_of(ctx, policy_id):
        directions = {other.direction, rule["direction"]}
        rates = {other.type: other.rate, rule["type"]: rule["rate"]}
        if other.id == rule["id"]:
            continue
        if len(directions) == len(rates) == 1:
            raise Conflict(
                "QoSRulesConflict",
                f"Rule {rule['type']} conflicts with rule {other.id} which already exists in QoS "
                f"Policy {policy_id}.",
            )
        if len(rates) == 1 and "any" in directions:
            raise _contradiction(other, rule["direction"], other.direction)
        is_pair = len(directions) == 1 and rates.keys() == {types.LIMIT, types.MINIMUM}
        if is_pair and rates[types.LIMIT] < rates[types.MINIMUM]:
            raise _contradiction(other, rule["rate"], other.rate)


def _contradiction(other: Record, ours: object, theirs: object) -> Conflict:
    return Conflict(
        "QoSRuleParameterConflict",
        f"Unable to add the rule with value {ours} to the policy {other.qos_policy_id} as the "
        f"existing rule of type {other.type} has value {theirs}.",
    )


def _follow_rule(ctx: Context, rule: Record, *, is_gone: bool = False) -> None:
    policy = records.get(ctx.elevated(), QOS_POLICY, rule.qos_policy_id)
    ports = usage.ports_of(ctx, policy.id)
    if not is_gone:
        usage.check_ports(ctx, usage.rules_of(ctx, policy.id), ports)
    if rule.type in types.GUARANTEES and any(
        p.device_owner.startswith(names.COMPUTE_OWNER_PREFIX) for p in ports
    ):
        raise Unsupported(
            "NotImplementedError",
            "Cannot update QoS policies/rules backed by resources tracked in Placement",
        )
    records.change(ctx, QOS_POLICY, policy, also=["rules"])
