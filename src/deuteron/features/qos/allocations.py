"""When a server's port gets another policy, what the server holds in Placement follows."""

from collections import Counter
from dataclasses import replace

from deuteron.core import names
from deuteron.core.db.transaction import Tx
from deuteron.core.placement import AllocationChange
from deuteron.core.resources import records
from deuteron.core.resources.context import Context
from deuteron.features.ids import QosPolicyId
from deuteron.features.networks.tables import Network
from deuteron.features.ports import nova_events
from deuteron.features.ports.tables import PORT, Port
from deuteron.features.qos import assignment, resource_requests, rule_types
from deuteron.features.qos.tables import QosRule

_KEY = "allocation"


def follow_port(
    ctx: Context, port: Port, old_policy: QosPolicyId | None, new_policy: QosPolicyId | None
) -> None:
    """Only Nova can choose a provider, so a guarantee that the port had none of is not counted."""
    held = port.profile.get(_KEY)
    if not held or old_policy == new_policy or not nova_events.is_a_servers(port):
        return
    old, new = (_guarantees(ctx, policy_id) for policy_id in (old_policy, new_policy))
    if (provider := _provider(port, old)) is None:
        return
    group = resource_requests.group_id(port, old)
    before, after = resource_requests.amounts(old), resource_requests.amounts(new)
    amounts = {name: after.get(name, 0) - before.get(name, 0) for name in sorted(before | after)}
    if any(amounts.values()):
        ctx.allocation_changes.append(AllocationChange(port.device_id, provider, amounts))
    profile = {name: value for name, value in port.profile.items() if name != _KEY}
    if isinstance(held, dict):
        profile[_KEY] = {name: value for name, value in held.items() if name != group}
        profile[_KEY] |= {resource_requests.group_id(port, new): provider} if new else {}
    elif new:
        profile[_KEY] = provider
    # Not by way of a port's update, which would bind it again.
    records.change(ctx, PORT, port, replace(port, profile=profile), revisions=0)


def follow_network(ctx: Context, before: Network, network: Network) -> None:
    if _guarantees(ctx, before.qos_policy_id):
        for listed in sorted(assignment.followers(ctx, network.id), key=lambda port: port.id):
            if listed.profile.get(_KEY):
                port = records.lock(ctx.elevated(), PORT, listed.id)
                follow_port(ctx, port, before.qos_policy_id, network.qos_policy_id)
                if (changed := records.get(ctx.elevated(), PORT, port.id)).profile != port.profile:
                    records.revise(ctx, PORT, changed)
                    nova_events.data_changed(ctx, changed)


def accounted_for(tx: Tx, server_id: str) -> dict[str, Counter[str]]:
    """By provider, the bandwidth that the server should hold for its ports."""
    found: dict[str, Counter[str]] = {}
    for port in filter(nova_events.is_a_servers, tx.select(Port.device_id, [server_id])):
        (network,) = tx.select(Network.id, [port.network_id])
        policies = filter(None, [port.qos_policy_id or network.qos_policy_id])
        rules = tx.select(QosRule.qos_policy_id, policies)
        guarantees = [rule for rule in rules if rule.type == rule_types.MINIMUM]
        if provider := _provider(port, guarantees):
            found.setdefault(provider, Counter()).update(resource_requests.amounts(guarantees))
    return found


def _provider(port: Port, guarantees: list[QosRule]) -> str | None:
    held = port.profile.get(_KEY)
    provider = (
        held.get(resource_requests.group_id(port, guarantees)) if isinstance(held, dict) else held
    )
    is_counted = guarantees and isinstance(provider, str) and names.is_uuid(provider)
    return provider if is_counted else None


def _guarantees(ctx: Context, policy_id: QosPolicyId | None) -> list[QosRule]:
    return [rule for rule in assignment.rules_of(ctx, policy_id) if rule.type == rule_types.MINIMUM]
