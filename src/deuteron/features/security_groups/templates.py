"""The rules that every new group starts with. The API calls them default security group rules."""

from collections.abc import Iterator
from dataclasses import replace

from deuteron.core.errors import Conflict
from deuteron.core.resources import records
from deuteron.core.resources import values as v
from deuteron.core.resources.context import Context
from deuteron.core.resources.declaration import ON_CREATE, Field, PlainRequest, Resource
from deuteron.core.resources.standard import unowned
from deuteron.features.security_groups import matching
from deuteron.features.security_groups.tables import (
    RULE_TEMPLATE,
    AddressGroup,
    RuleTemplate,
    SecurityGroup,
    SecurityGroupRule,
)

# As a remote group: the new group itself.
_PARENT = "PARENT"


def rules_for(ctx: Context, group: SecurityGroup) -> Iterator[SecurityGroupRule]:
    for template in ctx.tx.rows(RuleTemplate):
        if not (
            template.used_in_default_sg if group.default_of else template.used_in_non_default_sg
        ):
            continue
        rule = SecurityGroupRule(
            project_id=group.project_id, security_group_id=group.id, description=None
        )
        rule = rule.updated_from({f.name: getattr(template, f.name) for f in matching.FIELDS})
        if rule.remote_group_id == _PARENT:
            rule = replace(rule, remote_group_id=group.id)
        # A template may have outlived what it names.
        if rule.remote_group_id and not ctx.tx.find(SecurityGroup.id, rule.remote_group_id):
            continue
        if not (id_ := rule.remote_address_group_id) or ctx.tx.find(AddressGroup.id, id_):
            yield matching.with_normalized_cidr(matching.checked(rule))


def create(ctx: Context, request: PlainRequest) -> RuleTemplate:
    template = matching.checked(RuleTemplate().updated_from(request))
    ctx.tx.lock_named("rule templates")
    for other in ctx.tx.rows(RuleTemplate):
        is_used_alike = (template.used_in_default_sg and other.used_in_default_sg) or (
            template.used_in_non_default_sg and other.used_in_non_default_sg
        )
        if is_used_alike and matching.identity(other) == matching.identity(template):
            raise Conflict(
                "DefaultSecurityGroupRuleExists",
                f"Default Security group rule already exists. Rule id is {other.id}.",
            )
    return records.add(ctx, RULE_TEMPLATE, template)


RULE_TEMPLATES = Resource(
    RULE_TEMPLATE,
    "default_security_group_rules",
    "default-security-group-rules",
    (
        *unowned(),
        Field("description", v.TEXT, ON_CREATE, ""),
        *matching.FIELDS,
        Field("used_in_default_sg", v.BOOLEAN, ON_CREATE, False),
        Field("used_in_non_default_sg", v.BOOLEAN, ON_CREATE, True),
    ),
    create=create,
    delete=lambda ctx, template: records.remove(ctx, RULE_TEMPLATE, template),
)
