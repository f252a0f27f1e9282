from collections.abc import Collection

import sqlalchemy as sa

from deuteron.core.db.common_statements import in_list
from deuteron.core.db.transaction import Tx
from deuteron.core.keys import GLOBAL_KEY
from deuteron.core.reconcile.fanout import Trigger, ids_where
from deuteron.core.reconcile.projection import Projection, rows_by
from deuteron.features.security_groups import ovn
from deuteron.features.security_groups.tables import (
    ADDRESS_GROUP_KEY,
    SECURITY_GROUP_KEY,
    SECURITY_GROUP_RULE_KEY,
    AddressGroup,
    SecurityGroup,
    SecurityGroupRule,
    SecurityGroupRuleId,
)

_RULES = (
    sa.select(SecurityGroupRule.table, SecurityGroup.stateful)
    .join(SecurityGroup.table, SecurityGroup.id == SecurityGroupRule.security_group_id)
    .where(in_list(SecurityGroupRule.id))
)


def _load_rules(tx: Tx, ids: Collection[SecurityGroupRuleId]) -> dict[str, ovn.RuleState]:
    found = (ovn.RuleState(SecurityGroupRule.from_values(v), v[-1]) for v in tx.all_in(_RULES, ids))
    return {state.rule.id: state for state in found}


# Other features contribute their own rows that belong to no resource.
CLOUD_ROWS: Projection[None] = Projection(
    GLOBAL_KEY, lambda _tx, ids: dict.fromkeys(ids), ovn.default_deny_rows
)
ADDRESS_GROUP_ROWS = Projection(ADDRESS_GROUP_KEY, rows_by(AddressGroup.id), ovn.address_group_rows)
GROUP_ROWS = Projection(SECURITY_GROUP_KEY, rows_by(SecurityGroup.id), ovn.group_rows)
RULE_ROWS = Projection(SECURITY_GROUP_RULE_KEY, _load_rules, ovn.rule_rows)

RULES_OF_GROUP = ids_where(SecurityGroupRule.id, SecurityGroupRule.security_group_id)
TRIGGERS = (
    Trigger(SecurityGroup.id, [SecurityGroup.stateful], SECURITY_GROUP_RULE_KEY, RULES_OF_GROUP),
)
