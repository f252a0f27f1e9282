"""When a server's port gets another policy, what the server holds in Placement follows."""

from collections import Counter

from deuteron.model import names
from deuteron.model.placement import Shift
from deuteron.resources.kinds import PORT
from deuteron.resources.machinery import records
from deuteron.resources.machinery.context import Context
from deuteron.resources.ports import nova_events
from deuteron.resources.qos import requests, types, usage
from deuteron.store import tables as t
from deuteron.store.transaction import Record, Tx

_KEY = "allocation"


def follow_port(ctx: Context, port: Record, old_policy: str | None, new_policy: str | None) -> None:
    """Only Nova can choose a provider, so a guarantee that the port had none of is not counted."""
    held = port.profile.get(_KEY)
    if not held or old_policy == new_policy or not nova_events.is_a_servers(port):
        return
    old, new = (_guarantees(ctx, policy_id) for policy_id in (old_policy, new_policy))
    if (provider := _provider(port, old)) is None:
        return
    group = requests.group_id(port, old)
    before, after = requests.amounts(old), requests.amounts(new)
    amounts = {name: after.get(name, 0) - before.get(name, 0) for name in sorted(before | after)}
    if any(amounts.values()):
        ctx.shifts.append(Shift(port.device_id, provider, amounts))
    profile = {name: value for name, value in port.profile.items() if name != _KEY}
    if isinstance(held, dict):
        profile[_KEY] = {name: value for name, value in held.items() if name != group}
        profile[_KEY] |= {requests.group_id(port, new): provider} if new else {}
    elif new:
        profile[_KEY] = provider
    # Not by way of a port's update, which would bind it again.
    records.change(ctx, PORT, port, {"profile": profile}, revisions=0)


def follow_network(ctx: Context, before: Record, network: Record) -> None:
    if _guarantees(ctx, before.qos_policy_id):
        for listed in sorted(usage.followers(ctx, network.id), key=lambda port: port.id):
            if listed.profile.get(_KEY):
                port = records.lock(ctx.elevated(), PORT, listed.id)
                follow_port(ctx, port, before.qos_policy_id, network.qos_policy_id)
                if (changed := records.get(ctx.elevated(), PORT, port.id)).profile != port.profile:
                    records.change(ctx, PORT, changed, also=["profile"])
                    nova_events.data_changed(ctx, changed)


def accounted_for(tx: Tx, server_id: str) -> dict[str, Counter[str]]:
    """By provider, the bandwidth that the server should hold for its ports."""
    found: dict[str, Counter[str]] = {}
    for port in filter(nova_events.is_a_servers, tx.select(t.ports.c.device_id, [server_id])):
        (network,) = tx.select(t.networks.c.id, [port.network_id])
        policies = filter(None, [port.qos_policy_id or network.qos_policy_id])
        rules = tx.select(t.qos_rules.c.qos_policy_id, policies)
        guarantees = [rule for rule in rules if rule.type == types.MINIMUM]
        if provider := _provider(port, guarantees):
            found.setdefault(provider, Counter()).update(requests.amounts(guarantees))
    return found


def _provider(port: Record, guarantees: list[Record]) -> str | None:
    held = port.profile.get(_KEY)
    provider = held.get(requests.group_id(port, guarantees)) if isinstance(held, dict) else held
    is_counted = guarantees and isinstance(provider, str) and names.is_uuid(provider)
    return provider if is_counted else None


def _guarantees(ctx: Context, policy_id: str | None) -> list[Record]:
    return [rule for rule in usage.rules_of(ctx, policy_id) if rule.type == types.MINIMUM]
