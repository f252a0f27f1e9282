from typing import NewType

import sqlalchemy as sa

from deuteron.core.db.rows import (
    NAME,
    WORD,
    Column,
    IdentifiedRow,
    StandardRow,
    column,
    primary_id,
    reference,
    tag_table,
)
from deuteron.core.reconcile.fanout import Aspect
from deuteron.core.resources.kind import Kind, is_in_own
from deuteron.features.ids import QosPolicyId
from deuteron.features.rbac.tables import SHARED, granted, is_own_or_shared

QosRuleId = NewType("QosRuleId", str)


class QosPolicy(StandardRow, table="qos_policies"):
    id: Column[QosPolicyId] = primary_id()
    name: Column[str] = column(NAME)
    # The project whose new networks get it.
    default_of: Column[str | None] = column(NAME, null=True, unique=True)


class QosRule(
    IdentifiedRow,
    table="qos_rules",
    constraints=[sa.UniqueConstraint("qos_policy_id", "type", "direction")],
):
    id: Column[QosRuleId] = primary_id()
    qos_policy_id: Column[QosPolicyId] = reference("qos_policies", cascade=True)
    type: Column[str] = column(WORD)
    direction: Column[str] = column(WORD, default=lambda: "egress")
    # In thousands of bits or packets, as the type says.
    rate: Column[int | None] = column(sa.Integer, null=True)
    burst: Column[int | None] = column(sa.Integer, null=True)
    dscp_mark: Column[int | None] = column(sa.Integer, null=True)


RULE_LIST = Aspect("a policy's rules")
SHARING = Aspect("a policy's grants")

QOS_POLICY = Kind(
    "qos_policy",
    QosPolicy.id,
    ("QosPolicyNotFound", "QoS policy {id} could not be found."),
    is_own_or_shared(QosPolicy),
    tags=tag_table(QosPolicy),
)

RuleKind = Kind[QosRule, QosRuleId]


def rule_kind(type_: str) -> RuleKind:
    policy_id = QosRule.qos_policy_id
    return Kind(
        f"{type_}_rule",
        QosRule.id,
        ("QosRuleNotFound", "QoS rule {id} for policy {parent} could not be found."),
        is_in_own(QosPolicy, policy_id) | granted(policy_id, SHARED),
        only=QosRule.type == type_,
    )
