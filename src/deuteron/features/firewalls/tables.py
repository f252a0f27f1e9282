from typing import NewType

import sqlalchemy as sa

from deuteron.core.db.rows import (
    ADDRESS,
    NAME,
    WORD,
    Column,
    StandardRow,
    TableRow,
    column,
    primary_id,
    reference,
    tag_table,
)
from deuteron.core.keys import KeyKind
from deuteron.core.ovn import tables as nb_tables
from deuteron.core.reconcile.fanout import Aspect
from deuteron.core.resources.kind import Kind, is_own
from deuteron.features.ids import PortId

FirewallGroupId = NewType("FirewallGroupId", str)
FirewallPolicyId = NewType("FirewallPolicyId", str)
FirewallRuleId = NewType("FirewallRuleId", str)


class SharedRow(StandardRow):
    name: Column[str] = column(NAME)
    # With all projects.
    shared: Column[bool] = column(sa.Boolean)

    def is_for(self, project_id: str) -> bool:
        return self.shared or self.project_id == project_id


class FirewallRule(SharedRow, table="firewall_rules"):
    id: Column[FirewallRuleId] = primary_id()
    action: Column[str] = column(WORD)
    enabled: Column[bool] = column(sa.Boolean)
    ip_version: Column[int] = column(sa.Integer)
    protocol: Column[str | None] = column(WORD, null=True)
    source_ip_address: Column[str | None] = column(ADDRESS, null=True)
    destination_ip_address: Column[str | None] = column(ADDRESS, null=True)
    # One port, or the first and the last with a colon between.
    source_port: Column[str | None] = column(WORD, null=True)
    destination_port: Column[str | None] = column(WORD, null=True)


class FirewallPolicy(SharedRow, table="firewall_policies"):
    id: Column[FirewallPolicyId] = primary_id()
    audited: Column[bool] = column(sa.Boolean)


class PolicyEntry(TableRow, table="firewall_policy_entries"):
    policy_id: Column[FirewallPolicyId] = reference(
        "firewall_policies", cascade=True, primary_key=True
    )
    rule_id: Column[FirewallRuleId] = reference("firewall_rules", primary_key=True, index=True)
    # That of its ACLs. The first rule has the highest.
    priority: Column[int] = column(sa.Integer)


class FirewallGroup(SharedRow, table="firewall_groups"):
    id: Column[FirewallGroupId] = primary_id()
    # It has no effect, as in the original with OVN.
    admin_state_up: Column[bool] = column(sa.Boolean)
    ingress_firewall_policy_id: Column[FirewallPolicyId | None] = reference(
        "firewall_policies", null=True, index=True
    )
    egress_firewall_policy_id: Column[FirewallPolicyId | None] = reference(
        "firewall_policies", null=True, index=True
    )
    # The project whose default group this is.
    default_of: Column[str | None] = column(NAME, null=True, unique=True)

    @property
    def policy_ids(self) -> dict[str, FirewallPolicyId]:
        """By direction, those that it has."""
        both = {
            "ingress": self.ingress_firewall_policy_id,
            "egress": self.egress_firewall_policy_id,
        }
        return {direction: id_ for direction, id_ in both.items() if id_}


class FirewallPort(TableRow, table="firewall_ports"):
    # It cascades, because servers of a release without firewalls may delete the port.
    port_id: Column[PortId] = reference("ports", cascade=True, primary_key=True)
    group_id: Column[FirewallGroupId] = reference("firewall_groups", index=True)


class SecondTier(TableRow, table="firewall_second_tier"):
    """It has one row from the first server's port in a group on. See `second_tier.py`."""

    name: Column[str] = column(WORD, primary_key=True)


RULE_LIST = Aspect("a firewall policy's rules, their order or what they match")
PORT_LIST = Aspect("a firewall group's ports")
FIREWALLED_MEMBERS = Aspect("whether a security group has a port in a firewall group")

FIREWALL_KEY = KeyKind("firewall_group", nb_tables.PORT_GROUP, since_version=2)

FIREWALL_RULE = Kind(
    "firewall_rule",
    FirewallRule.id,
    ("FirewallRuleNotFound", "Firewall rule {id} could not be found."),
    is_own(FirewallRule) | FirewallRule.shared,
    tags=tag_table(FirewallRule),
)
FIREWALL_POLICY = Kind(
    "firewall_policy",
    FirewallPolicy.id,
    ("FirewallPolicyNotFound", "Firewall policy {id} could not be found."),
    is_own(FirewallPolicy) | FirewallPolicy.shared,
    tags=tag_table(FirewallPolicy),
)
FIREWALL_GROUP = Kind(
    "firewall_group",
    FirewallGroup.id,
    ("FirewallGroupNotFound", "Firewall group {id} could not be found."),
    is_own(FirewallGroup) | FirewallGroup.shared,
    key_kind=FIREWALL_KEY,
    tags=tag_table(FirewallGroup),
)
