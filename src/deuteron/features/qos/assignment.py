"""Which policy a resource has, and whether its rules suit it. The policy's row is the lock."""

from collections.abc import Iterable, Sequence

import sqlalchemy as sa

from deuteron.core.db.common_statements import in_list
from deuteron.core.errors import Conflict, Forbidden
from deuteron.core.resources import records, references
from deuteron.core.resources.context import Context
from deuteron.features.ids import NetworkId, QosPolicyId
from deuteron.features.networks.tables import Network
from deuteron.features.ports.tables import Port
from deuteron.features.qos import rule_types
from deuteron.features.qos.tables import QOS_POLICY, QosRule

_FOLLOWERS = sa.select(Port.table).where(in_list(Port.network_id), Port.qos_policy_id.is_(None))


def rules_of(ctx: Context, policy_id: QosPolicyId | None) -> list[QosRule]:
    """In an order that makes every refusal name the same rule."""
    rules = ctx.tx.select(QosRule.qos_policy_id, [policy_id] if policy_id else [])
    return sorted(rules, key=lambda rule: (rule.type, rule.direction))


def check_change(
    ctx: Context, project_id: str, current: QosPolicyId | None, wanted: QosPolicyId | None
) -> None:
    """For a resource of the project."""
    if wanted == current:
        return
    # An admin may have put it there to hold the project back.
    if current and not references.find(ctx, QOS_POLICY, [current], project_id):
        raise Forbidden(
            "PolicyRemoveAuthorizationError",
            f"Failed to remove provided policy {current} because you are not authorized.",
        )
    if wanted:
        references.lock(ctx, QOS_POLICY, wanted, project_id)


def check_network(ctx: Context, network: Network) -> None:
    rules = rules_of(ctx, network.qos_policy_id)
    for rule in rules:
        if rule.type not in rule_types.ENFORCED:
            raise Conflict(
                "QosRuleNotSupportedByNetwork",
                f"Rule {rule.type} is not supported by network {network.id}",
            )
    if rules:
        check_ports(ctx, rules, followers(ctx, network.id))


def followers(ctx: Context, *network_ids: NetworkId) -> list[Port]:
    """The networks' ports that have no policy of their own."""
    return ctx.tx.rows_in(Port, _FOLLOWERS, network_ids)


def check_port(ctx: Context, port: Port, network: Network) -> None:
    if policy_id := port.qos_policy_id or network.qos_policy_id:
        records.lock_all(ctx, QOS_POLICY, [policy_id])
        check_ports(ctx, rules_of(ctx, policy_id), [port])


def check_ports(ctx: Context, rules: Sequence[QosRule], ports: Iterable[Port]) -> None:
    for port in ports:
        for rule in rules:
            if not rule_types.suits(ctx, rule, port):
                raise Conflict(
                    "QosRuleNotSupported", f"Rule {rule.type} is not supported by port {port.id}"
                )


def ports_of(ctx: Context, policy_id: QosPolicyId) -> list[Port]:
    networks = (network.id for network in ctx.tx.select(Network.qos_policy_id, [policy_id]))
    return ctx.tx.select(Port.qos_policy_id, [policy_id]) + followers(ctx, *networks)
