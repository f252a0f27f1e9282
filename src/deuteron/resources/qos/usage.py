"""Gives a policy to a network, port, floating IP or gateway. The policy's row is the lock."""

from collections.abc import Iterable, Sequence

import sqlalchemy as sa

from deuteron.config.features import Feature
from deuteron.model.errors import Conflict, Forbidden
from deuteron.resources.kinds import QOS_POLICY
from deuteron.resources.machinery import records, references
from deuteron.resources.machinery import values as v
from deuteron.resources.machinery.context import Context, Json
from deuteron.resources.machinery.declaration import ALWAYS, Field
from deuteron.resources.qos import types
from deuteron.store import tables as t
from deuteron.store.transaction import Record, among

FIELD = Field("qos_policy_id", v.optional(v.UUID), ALWAYS, feature=Feature.QOS)

_FOLLOWERS = sa.select(t.ports).where(
    among(t.ports.c.network_id), t.ports.c.qos_policy_id.is_(None)
)


def rules_of(ctx: Context, policy_id: str | None) -> list[Record]:
    """In an order that makes every refusal name the same rule."""
    rules = ctx.tx.select(t.qos_rules.c.qos_policy_id, [policy_id] if policy_id else [])
    return sorted(rules, key=lambda rule: (rule.type, rule.direction))


def choose(ctx: Context, project_id: str, current: str | None, values: Json) -> str | None:
    """The policy that a request leaves on a resource of the project."""
    wanted: str | None = values.get("qos_policy_id", current)
    if wanted != current:
        # An admin may have put it there to hold the project back.
        if current and not references.find(ctx, QOS_POLICY, [current], project_id):
            raise Forbidden(
                "PolicyRemoveAuthorizationError",
                f"Failed to remove provided policy {current} because you are not authorized.",
            )
        if wanted:
            references.lock(ctx, QOS_POLICY, wanted, project_id)
    return wanted


def choose_for_address(ctx: Context, holder: Record, values: Json) -> str | None:
    """For a router's gateways or a floating IP, where Neutron refuses a removal with a 404."""
    current = holder.qos_policy_id
    if current and values.get("qos_policy_id", current) != current:
        references.get(ctx, QOS_POLICY, current, holder.project_id)
    return choose(ctx, holder.project_id, current, values)


def for_new_network(ctx: Context, values: Json) -> str | None:
    project_id = values["project_id"]
    if ctx.has(Feature.QOS) and not values.get("qos_policy_id"):
        defaults = ctx.tx.select(t.qos_policies.c.default_of, [project_id])
        ctx, values = ctx.elevated(), {"qos_policy_id": defaults[0].id} if defaults else {}
    return choose(ctx, project_id, None, values)


def check_network(ctx: Context, network: Record) -> None:
    rules = rules_of(ctx, network.qos_policy_id)
    for rule in rules:
        if rule.type not in types.ENFORCED:
            raise Conflict(
                "QosRuleNotSupportedByNetwork",
                f"Rule {rule.type} is not supported by network {network.id}",
            )
    if rules:
        check_ports(ctx, rules, followers(ctx, network.id))


def followers(ctx: Context, network_id: str) -> list[Record]:
    """The network's ports that have no policy of their own."""
    return ctx.tx.all_in(_FOLLOWERS, [network_id])


def check_port(ctx: Context, port: Record, network: Record) -> None:
    if policy_id := port.qos_policy_id or network.qos_policy_id:
        records.lock_all(ctx, QOS_POLICY, [policy_id])
        check_ports(ctx, rules_of(ctx, policy_id), [port])


def check_ports(ctx: Context, rules: Sequence[Record], ports: Iterable[Record]) -> None:
    for port in ports:
        for rule in rules:
            if not types.suits(ctx, rule, port):
                raise Conflict(
                    "QosRuleNotSupported", f"Rule {rule.type} is not supported by port {port.id}"
                )


def ports_of(ctx: Context, policy_id: str) -> list[Record]:
    networks = (network.id for network in ctx.tx.select(t.networks.c.qos_policy_id, [policy_id]))
    return ctx.tx.select(t.ports.c.qos_policy_id, [policy_id]) + ctx.tx.all_in(_FOLLOWERS, networks)
