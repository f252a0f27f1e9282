"""The rules that every new group starts with. The API calls them default security group rules."""

from collections.abc import Iterator

import sqlalchemy as sa

from deuteron.model.errors import Conflict
from deuteron.resources.kinds import ADDRESS_GROUP, RULE_TEMPLATE, SECURITY_GROUP
from deuteron.resources.machinery import records
from deuteron.resources.machinery import values as v
from deuteron.resources.machinery.context import Context, Json
from deuteron.resources.machinery.declaration import ON_CREATE, Field, Resource
from deuteron.resources.machinery.standard import unowned
from deuteron.resources.security_groups import matching
from deuteron.store.tables import rule_templates
from deuteron.store.transaction import Record

# As a remote group: the new group itself.
_PARENT = "PARENT"
_USES = ("used_in_default_sg", "used_in_non_default_sg")
_REMOTES = {"remote_group_id": SECURITY_GROUP, "remote_address_group_id": ADDRESS_GROUP}
_ALL = sa.select(rule_templates).order_by(rule_templates.c.id)


def rules_for(ctx: Context, group: Record) -> Iterator[Json]:
    for template in ctx.tx.all(_ALL):
        if not (
            template.used_in_default_sg if group.default_of else template.used_in_non_default_sg
        ):
            continue
        rule = matching.checked({f.name: getattr(template, f.name) for f in matching.FIELDS})
        if rule["remote_group_id"] == _PARENT:
            rule["remote_group_id"] = group.id
        # A template may have outlived what it names.
        remotes = ((kind, rule[name]) for name, kind in _REMOTES.items() if rule[name])
        if all(records.find(ctx.elevated(), kind, [id_]) for kind, id_ in remotes):
            yield rule


def create(ctx: Context, values: Json) -> Record:
    rule = matching.checked(values)
    ctx.tx.take_turn("rule templates")
    for other in ctx.tx.all(_ALL):
        is_used_alike = any(rule[use] and getattr(other, use) for use in _USES)
        if is_used_alike and matching.identity(other._asdict()) == matching.identity(rule):
            raise Conflict(
                "DefaultSecurityGroupRuleExists",
                f"Default Security group rule already exists. Rule id is {other.id}.",
            )
    return records.add(ctx, RULE_TEMPLATE, rule)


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
