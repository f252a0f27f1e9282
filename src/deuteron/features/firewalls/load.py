from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping

import sqlalchemy as sa

from deuteron.core.db.common_statements import in_list
from deuteron.core.db.transaction import Tx
from deuteron.core.reconcile.fanout import Trigger
from deuteron.core.reconcile.projection import Contribution, Derivation, Projection
from deuteron.features.firewalls import ovn, policies, second_tier
from deuteron.features.firewalls.tables import (
    FIREWALL_KEY,
    FIREWALLED_MEMBERS,
    RULE_LIST,
    FirewallGroup,
    FirewallGroupId,
    FirewallPolicy,
    FirewallPolicyId,
    FirewallPort,
    FirewallRule,
    PolicyEntry,
    SecondTier,
)
from deuteron.features.ids import NetworkId, PortId, SecurityGroupId
from deuteron.features.networks.load import NETWORK_ROWS
from deuteron.features.networks.ovn import NetworkState
from deuteron.features.ports.load import PORT_ROWS
from deuteron.features.ports.ovn import PortState
from deuteron.features.ports.tables import Port
from deuteron.features.security_groups.load import CLOUD_ROWS, GROUP_ROWS, RULE_ROWS, RULES_OF_GROUP
from deuteron.features.security_groups.ovn import RuleState
from deuteron.features.security_groups.tables import (
    SECURITY_GROUP_RULE_KEY,
    PortSecurityGroup,
    SecurityGroup,
)

_ENABLED_RULES = (
    sa.select(FirewallRule.table, PolicyEntry.policy_id, PolicyEntry.priority)
    .join_from(PolicyEntry.table, FirewallRule.table)
    .where(in_list(PolicyEntry.policy_id), FirewallRule.enabled)
)
_MEMBERS = FirewallPort.table.join(Port.table)
_SORTS_OF_PORTS = (
    sa.select(FirewallPort.group_id, Port.router_id.is_(None))
    .select_from(_MEMBERS)
    .where(in_list(FirewallPort.group_id))
    .distinct()
)
_NETWORKS = (
    sa.select(Port.network_id)
    .select_from(_MEMBERS)
    .where(in_list(Port.network_id), Port.router_id.is_(None))
    .distinct()
)
_SECURITY_GROUPS = (
    sa.select(PortSecurityGroup.security_group_id)
    .join(FirewallPort.table, FirewallPort.port_id == PortSecurityGroup.port_id)
    .join(Port.table, Port.id == FirewallPort.port_id)
    .where(in_list(PortSecurityGroup.security_group_id), Port.router_id.is_(None))
    .distinct()
)


def _load_groups(tx: Tx, ids: Collection[FirewallGroupId]) -> dict[FirewallGroupId, ovn.GroupState]:
    groups, rules = tx.select(FirewallGroup.id, ids), defaultdict(list)
    for row in tx.all_in(
        _ENABLED_RULES, {id_ for group in groups for id_ in group.policy_ids.values()}
    ):
        rules[row[-2]].append((FirewallRule.from_values(row), row[-1]))
    sorts = set(tx.all_in(_SORTS_OF_PORTS, ids))
    return {
        group.id: ovn.GroupState(
            group,
            {direction: rules[id_] for direction, id_ in group.policy_ids.items()},
            has_interfaces=(group.id, False) in sorts,
            has_servers=(group.id, True) in sorts,
        )
        for group in groups
    }


def _groups_of_ports(tx: Tx, states: Mapping[PortId, PortState]) -> dict[PortId, FirewallGroupId]:
    return {row.port_id: row.group_id for row in tx.select(FirewallPort.port_id, states)}


def _cloud_with_second_tier(tx: Tx, states: Mapping[str, None]) -> Mapping[str, None]:
    return states if tx.rows(SecondTier) else {}


def _security_groups_of_members(tx: Tx, ids: Collection[SecurityGroupId]) -> set[SecurityGroupId]:
    return {id_ for (id_,) in tx.all_in(_SECURITY_GROUPS, ids)}


def _rules_of_members(tx: Tx, states: Mapping[str, RuleState]) -> list[str]:
    groups = _security_groups_of_members(
        tx, {state.rule.security_group_id for state in states.values()}
    )
    return [id_ for id_, state in states.items() if state.rule.security_group_id in groups]


def _networks_of_members(tx: Tx, states: Mapping[NetworkId, NetworkState]) -> set[NetworkId]:
    """Only a private VLAN has ACLs."""
    return {
        id_
        for (id_,) in tx.all_in(
            _NETWORKS, (id_ for id_, state in states.items() if state.network.pvlan)
        )
    }


def _groups_with(tx: Tx, policy_id: FirewallPolicyId) -> Iterator[str]:
    return (group.id for group in policies.groups_with(tx, policy_id))


FIREWALL_ROWS = Projection(FIREWALL_KEY, _load_groups, ovn.group_rows)
CONTRIBUTIONS = (
    Contribution(PORT_ROWS, _groups_of_ports, ovn.port_rows),
    Contribution(CLOUD_ROWS, _cloud_with_second_tier, second_tier.global_rows),
    Derivation(CLOUD_ROWS, _cloud_with_second_tier, second_tier.copies),
    Derivation(GROUP_ROWS, _security_groups_of_members, second_tier.copies),
    Derivation(RULE_ROWS, _rules_of_members, second_tier.copies),
    Derivation(NETWORK_ROWS, _networks_of_members, second_tier.copies),
)
TRIGGERS = (
    Trigger(FirewallPolicy.id, [RULE_LIST], FIREWALL_KEY, _groups_with),
    Trigger(SecurityGroup.id, [FIREWALLED_MEMBERS], SECURITY_GROUP_RULE_KEY, RULES_OF_GROUP),
)
