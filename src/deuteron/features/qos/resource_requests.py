"""What a port's guarantees ask of the host that Nova chooses."""

import uuid
from collections.abc import Iterable, Mapping, Sequence
from itertools import permutations
from typing import Any

import sqlalchemy as sa

from deuteron.core.db.common_statements import in_list
from deuteron.core.json import Json
from deuteron.core.resources import values as v
from deuteron.core.resources.context import Context
from deuteron.core.resources.declaration import Field
from deuteron.features.networks.tables import Network
from deuteron.features.ports import physnet
from deuteron.features.ports.tables import Port
from deuteron.features.qos import rule_types, traits
from deuteron.features.qos.options import QOS_PLUGIN, REQUEST_GROUPS_PLUGIN
from deuteron.features.qos.tables import QosRule

_NETWORKS_POLICY = (
    sa.select(Network.qos_policy_id).where(Network.id == Port.network_id).scalar_subquery()
)
_PORTS = sa.select(Port.table, physnet.physical_network(Port.table)).where(in_list(Port.id))


def group_id(port: Port, rules: Sequence[QosRule]) -> str:
    """Nova looks it up again when it detaches the port. Neutron took the rules in any order."""
    orders = permutations(sorted(rule.id for rule in rules))
    ids = [str(uuid.uuid5(uuid.UUID(port.id), ":".join(order))) for order in orders]
    held = port.profile.get("allocation")
    return next((id_ for id_ in ids if isinstance(held, dict) and id_ in held), ids[0])


def amounts(rules: Iterable[QosRule]) -> dict[str, int]:
    classes = {
        rule_types.MINIMUM: traits.BANDWIDTH,
        rule_types.MINIMUM_PACKETS: traits.PACKET_RATE,
    }
    return {classes[rule.type][rule.direction]: rule.rate or 0 for rule in rules}


def _request(
    ctx: Context, port: Port, network: str | None, rules: Sequence[QosRule]
) -> Json | None:
    groups = []
    for type_ in rule_types.GUARANTEES if ctx.has(REQUEST_GROUPS_PLUGIN) else [rule_types.MINIMUM]:
        if asking := [rule for rule in rules if rule.type == type_]:
            required = [traits.network_trait(network)] if type_ == rule_types.MINIMUM else []
            group = {
                "required": [*required, traits.vnic_trait(port.vnic_type)],
                "resources": amounts(asking),
            }
            if not ctx.has(REQUEST_GROUPS_PLUGIN):
                return group
            groups.append({"id": group_id(port, asking), **group})
    return (
        {"request_groups": groups, "same_subtree": [group["id"] for group in groups]}
        if groups
        else None
    )


def _fill(ctx: Context, items: Mapping[Any, Json]) -> None:
    policies = {
        id_: item["resource_request"] for id_, item in items.items() if item["resource_request"]
    }
    rules = ctx.tx.grouped(QosRule.qos_policy_id, set(policies.values()))
    for row in ctx.tx.all_in(_PORTS, policies):
        port = Port.from_values(row)
        items[port.id]["resource_request"] = _request(ctx, port, row[-1], rules[policies[port.id]])


PORT_FIELDS = (
    Field("qos_network_policy_id", v.optional(v.UUID), source=_NETWORKS_POLICY, plugin=QOS_PLUGIN),
    Field(
        "resource_request",
        v.optional(v.OBJECT),
        source=sa.func.coalesce(Port.qos_policy_id, _NETWORKS_POLICY),
        fill=_fill,
        plugin=QOS_PLUGIN,
    ),
)
