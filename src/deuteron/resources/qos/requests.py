"""What a port's guarantees ask of the host that Nova chooses."""

import uuid
from collections.abc import Iterable, Mapping, Sequence
from itertools import permutations

import sqlalchemy as sa

from deuteron.config.features import Feature
from deuteron.model import placement
from deuteron.resources.machinery import values as v
from deuteron.resources.machinery.context import Context, Json
from deuteron.resources.machinery.declaration import Field
from deuteron.resources.qos import types
from deuteron.store import port_segment
from deuteron.store import tables as t
from deuteron.store.transaction import Record, among

_NETWORKS_POLICY = (
    sa.select(t.networks.c.qos_policy_id)
    .where(t.networks.c.id == t.ports.c.network_id)
    .scalar_subquery()
)
_PORTS = sa.select(
    *t.ports.c["id", "vnic_type", "profile"],
    port_segment.physical_network(t.ports).label("physical_network"),
).where(among(t.ports.c.id))


def group_id(port: Record, rules: Sequence[Record]) -> str:
    """Nova looks it up again when it detaches the port. Neutron took the rules in any order."""
    orders = permutations(sorted(rule.id for rule in rules))
    ids = [str(uuid.uuid5(uuid.UUID(port.id), ":".join(order))) for order in orders]
    held = port.profile.get("allocation")
    return next((id_ for id_ in ids if isinstance(held, dict) and id_ in held), ids[0])


def amounts(rules: Iterable[Record]) -> dict[str, int]:
    classes = {types.MINIMUM: placement.BANDWIDTH, types.MINIMUM_PACKETS: placement.PACKET_RATE}
    return {classes[rule.type][rule.direction]: rule.rate for rule in rules}


def _request(ctx: Context, port: Record, rules: Sequence[Record]) -> Json | None:
    groups = []
    for type_ in types.GUARANTEES if ctx.has(Feature.REQUEST_GROUPS) else [types.MINIMUM]:
        if asking := [rule for rule in rules if rule.type == type_]:
            traits = (
                [placement.network_trait(port.physical_network)] if type_ == types.MINIMUM else []
            )
            group = {
                "required": [*traits, placement.vnic_trait(port.vnic_type)],
                "resources": amounts(asking),
            }
            if not ctx.has(Feature.REQUEST_GROUPS):
                return group
            groups.append({"id": group_id(port, asking), **group})
    return (
        {"request_groups": groups, "same_subtree": [group["id"] for group in groups]}
        if groups
        else None
    )


def _fill(ctx: Context, items: Mapping[str, Json]) -> None:
    policies = {
        id_: item["resource_request"] for id_, item in items.items() if item["resource_request"]
    }
    rules = ctx.tx.grouped(t.qos_rules.c.qos_policy_id, set(policies.values()))
    for port in ctx.tx.all_in(_PORTS, policies):
        items[port.id]["resource_request"] = _request(ctx, port, rules[policies[port.id]])


PORT_FIELDS = (
    Field(
        "qos_network_policy_id", v.optional(v.UUID), source=_NETWORKS_POLICY, feature=Feature.QOS
    ),
    Field(
        "resource_request",
        v.optional(v.OBJECT),
        source=sa.func.coalesce(t.ports.c.qos_policy_id, _NETWORKS_POLICY),
        fill=_fill,
        feature=Feature.QOS,
    ),
)
