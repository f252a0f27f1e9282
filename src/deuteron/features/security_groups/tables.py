from typing import NewType

import sqlalchemy as sa

from deuteron.core.db.rows import (
    ADDRESS,
    ID,
    NAME,
    WORD,
    Column,
    IdentifiedRow,
    OwnedRow,
    StandardRow,
    TableRow,
    column,
    json_list,
    primary_id,
    reference,
    tag_table,
)
from deuteron.core.keys import KeyKind
from deuteron.core.ovn import tables as nb_tables
from deuteron.core.resources.kind import Kind, is_in_own, is_own
from deuteron.features.ids import AddressGroupId, PortId, SecurityGroupId
from deuteron.features.rbac.tables import SHARED, granted, is_own_or_shared

SecurityGroupRuleId = NewType("SecurityGroupRuleId", str)
RuleTemplateId = NewType("RuleTemplateId", str)
DefaultStatefulnessId = NewType("DefaultStatefulnessId", str)


class SecurityGroup(StandardRow, table="security_groups"):
    id: Column[SecurityGroupId] = primary_id()
    name: Column[str] = column(NAME)
    stateful: Column[bool] = column(sa.Boolean)
    # The project whose default group this is.
    default_of: Column[str | None] = column(NAME, null=True, unique=True)


class PortSecurityGroup(TableRow, table="port_security_groups"):
    port_id: Column[PortId] = reference("ports", cascade=True, primary_key=True)
    security_group_id: Column[SecurityGroupId] = reference(
        "security_groups", primary_key=True, index=True
    )


class AddressGroup(StandardRow, table="address_groups"):
    id: Column[AddressGroupId] = primary_id()
    name: Column[str] = column(NAME)
    addresses: Column[list[str]] = json_list()


class Match(IdentifiedRow):
    """What a rule and a template both say of the packets."""

    direction: Column[str] = column(WORD)
    ethertype: Column[str] = column(WORD)
    protocol: Column[str | None] = column(WORD, null=True)
    port_range_min: Column[int | None] = column(sa.Integer, null=True)
    port_range_max: Column[int | None] = column(sa.Integer, null=True)
    remote_ip_prefix: Column[str | None] = column(ADDRESS, null=True)
    remote_group_id: Column[SecurityGroupId | None] = column(ID, null=True)
    remote_address_group_id: Column[AddressGroupId | None] = column(ID, null=True)


class SecurityGroupRule(
    Match,
    StandardRow,
    table="security_group_rules",
    constraints=[
        sa.Index(
            "ix_security_group_rules_match",
            "security_group_id",
            "port_range_min",
            "remote_ip_prefix",
        )
    ],
):
    id: Column[SecurityGroupRuleId] = primary_id()
    security_group_id: Column[SecurityGroupId] = reference("security_groups", index=True)
    normalized_cidr: Column[str | None] = column(ADDRESS, null=True)
    remote_group_id: Column[SecurityGroupId | None] = reference(
        "security_groups", null=True, index=True
    )
    remote_address_group_id: Column[AddressGroupId | None] = reference(
        "address_groups", null=True, index=True
    )


class RuleTemplate(Match, table="rule_templates"):
    id: Column[RuleTemplateId] = primary_id()
    description: Column[str] = column(NAME)
    used_in_default_sg: Column[bool] = column(sa.Boolean)
    used_in_non_default_sg: Column[bool] = column(sa.Boolean)


class DefaultStatefulness(
    OwnedRow, table="statefulness", constraints=[sa.UniqueConstraint("project_id")]
):
    """A project of `*` stands for all that have none of their own."""

    id: Column[DefaultStatefulnessId] = primary_id()
    stateful: Column[bool] = column(sa.Boolean)


ADDRESS_GROUP_KEY = KeyKind("address_group", "Address_Set")
SECURITY_GROUP_KEY = KeyKind("security_group", nb_tables.PORT_GROUP)
SECURITY_GROUP_RULE_KEY = KeyKind("security_group_rule", nb_tables.ACL, allows_traffic=True)

SECURITY_GROUP = Kind(
    "security_group",
    SecurityGroup.id,
    ("SecurityGroupNotFound", "Security group {id} does not exist"),
    is_own_or_shared(SecurityGroup),
    key_kind=SECURITY_GROUP_KEY,
    first_revision=1,
    tags=tag_table(SecurityGroup),
)

SECURITY_GROUP_RULE = Kind(
    "security_group_rule",
    SecurityGroupRule.id,
    ("SecurityGroupRuleNotFound", "Security group rule {id} does not exist"),
    is_own(SecurityGroupRule)
    | is_in_own(SecurityGroup, SecurityGroupRule.security_group_id)
    | granted(SecurityGroupRule.security_group_id, SHARED),
    key_kind=SECURITY_GROUP_RULE_KEY,
)

RULE_TEMPLATE = Kind(
    "default_security_group_rule",
    RuleTemplate.id,
    ("DefaultSecurityGroupRuleNotFound", "Default Security Group rule {id} does not exist"),
    sa.true(),
)

ADDRESS_GROUP = Kind(
    "address_group",
    AddressGroup.id,
    ("AddressGroupNotFound", "Address group {id} could not be found."),
    is_own_or_shared(AddressGroup),
    key_kind=ADDRESS_GROUP_KEY,
)

STATEFULNESS = Kind(
    "security_groups_default_statefulness",
    DefaultStatefulness.id,
    (
        "SecurityGroupDefaultStatefulnessNotFound",
        "Security group default statefulness {id} could not be found.",
    ),
    is_own(DefaultStatefulness),
)
