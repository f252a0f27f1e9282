"""A group applies a policy for each direction to its ports. Each project has a default one."""

from typing import TypedDict

from deuteron.core.errors import Conflict, NotFound
from deuteron.core.resources import records
from deuteron.core.resources.context import Context
from deuteron.features.firewalls import members, policies
from deuteron.features.firewalls.errors import CANNOT, default_is_fixed, reserved_name
from deuteron.features.firewalls.options import DefaultRules
from deuteron.features.firewalls.tables import (
    FIREWALL_GROUP,
    FIREWALL_POLICY,
    FIREWALL_RULE,
    PORT_LIST,
    FirewallGroup,
    FirewallPolicy,
    FirewallPolicyId,
    FirewallPort,
)
from deuteron.features.ids import PortId

DEFAULT_NAME = "default"
_POLICY_FIELDS = ("ingress_firewall_policy_id", "egress_firewall_policy_id")


class GroupRequest(TypedDict, total=False):
    ports: list[PortId]


def lacks_default(ctx: Context, project_id: str) -> bool:
    return not ctx.tx.find(FirewallGroup.default_of, project_id)


def ensure_default(ctx: Context, project_id: str) -> None:
    if lacks_default(ctx, project_id):
        group = FirewallGroup(
            project_id=project_id,
            default_of=project_id,
            name=DEFAULT_NAME,
            description="Default firewall group",
            admin_state_up=True,
            ingress_firewall_policy_id=_default_policy(ctx, project_id, "ingress"),
            egress_firewall_policy_id=_default_policy(ctx, project_id, "egress"),
        )
        records.add(ctx, FIREWALL_GROUP, group, free=True)


def create(ctx: Context, request: GroupRequest) -> FirewallGroup:
    group = FirewallGroup().updated_from(request)
    if group.name == DEFAULT_NAME:
        raise reserved_name(group.name, "Firewall Group")
    _check_policies(ctx, group)
    ensure_default(ctx, group.project_id)
    group = records.add(ctx, FIREWALL_GROUP, group)
    members.replace_all(ctx, group, request["ports"])
    return group


def update(ctx: Context, group: FirewallGroup, request: GroupRequest) -> None:
    wanted = group.updated_from(request)
    if wanted.name == DEFAULT_NAME and "name" in request:
        raise reserved_name(wanted.name, "Firewall Group")
    fixed = (
        {"name"}
        if ctx.caller.is_admin
        else {"name", "description", "admin_state_up", *_POLICY_FIELDS}
    )
    if group.default_of is not None and fixed & request.keys():
        raise default_is_fixed(group.id)
    if wanted.policy_ids != group.policy_ids:
        _check_policies(ctx, wanted)
    is_changed = "ports" in request and members.replace_all(ctx, group, request["ports"])
    records.change(ctx, FIREWALL_GROUP, group, wanted, also=[PORT_LIST] if is_changed else [])


def delete(ctx: Context, group: FirewallGroup) -> None:
    if ctx.tx.find(FirewallPort.group_id, group.id):
        raise Conflict("FirewallGroupInUse", f"Firewall group {group.id} is still active.")
    is_default = group.default_of is not None
    if is_default and not ctx.caller.is_admin:
        raise Conflict(
            "FirewallGroupCannotRemoveDefault", "Deleting default firewall group not allowed."
        )
    records.remove(ctx, FIREWALL_GROUP, group)
    for policy in records.lock_at_once(
        ctx, FIREWALL_POLICY, group.policy_ids.values() if is_default else ()
    ).values():
        # An admin may have given the group a policy that is somebody's own.
        if policy.name in policies.DEFAULT_NAMES.values():
            policies.delete(ctx, policy)


def _default_policy(ctx: Context, project_id: str, direction: str) -> FirewallPolicyId:
    rules = ctx.options(DefaultRules).rules(direction, project_id)
    ids = [records.add(ctx, FIREWALL_RULE, rule, free=True).id for rule in rules]
    policy = FirewallPolicy(
        project_id=project_id,
        name=policies.DEFAULT_NAMES[direction],
        description=f"{direction.title()} firewall policy",
    )
    policies.store_rules(ctx, records.add(ctx, FIREWALL_POLICY, policy, free=True), ids)
    return policy.id


def _check_policies(ctx: Context, group: FirewallGroup) -> None:
    """The lock makes a change to one of them see that this group has it."""
    for id_ in sorted(group.policy_ids.values()):
        if not records.lock(ctx, FIREWALL_POLICY, id_).is_for(group.project_id):
            raise NotFound(
                "FirewallPolicyConflict",
                f"{CANNOT} since firewall policy {id_} for your project could not be found. "
                "Please confirm if the firewall policy exists and is shared.",
            )
