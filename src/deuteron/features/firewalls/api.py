from collections.abc import Callable, Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from deuteron.core.json import Json
from deuteron.core.resources import reading, records
from deuteron.core.resources import values as v
from deuteron.core.resources.context import Context
from deuteron.core.resources.declaration import ALWAYS, Action, Field, FirstUse, Resource
from deuteron.core.resources.extensions import Extension
from deuteron.core.resources.kind import Kind
from deuteron.core.resources.standard import standard
from deuteron.features.firewalls import groups, matching, policies, rules
from deuteron.features.firewalls.options import FIREWALL_PLUGIN
from deuteron.features.firewalls.tables import (
    FIREWALL_GROUP,
    FIREWALL_POLICY,
    FIREWALL_RULE,
    FirewallGroup,
    FirewallPolicy,
    FirewallPort,
    PolicyEntry,
)

_HAS_PORTS = sa.exists().where(FirewallPort.group_id == FirewallGroup.id)
_DEFAULT_GROUP = FirstUse("get_firewall_group", groups.lacks_default, groups.ensure_default)


def _common(kind: Kind[Any, Any]) -> tuple[Field, ...]:
    return (
        *standard(kind),
        Field("name", v.NAME, ALWAYS, ""),
        Field("shared", v.BOOLEAN, ALWAYS, False),
    )


def _fill_policies(ctx: Context, items: Mapping[Any, Json]) -> None:
    entries = ctx.tx.grouped(PolicyEntry.rule_id, items)
    named = {entry.policy_id for its in entries.values() for entry in its}
    seen = {policy.id for policy in records.find(ctx, FIREWALL_POLICY, named)}
    for id_, its in entries.items():
        items[id_]["firewall_policy_id"] = [e.policy_id for e in its if e.policy_id in seen] or None


def _fill_rules(ctx: Context, items: Mapping[Any, Json]) -> None:
    for id_, listed in policies.rule_ids(ctx.tx, items).items():
        items[id_]["firewall_rules"] = listed


def _fill_ports(ctx: Context, items: Mapping[Any, Json]) -> None:
    for id_, rows in ctx.tx.grouped(FirewallPort.group_id, items).items():
        items[id_]["ports"] = [row.port_id for row in rows]


def _with_rules(ids: Sequence[str]) -> sa.ColumnElement[bool]:
    return FirewallPolicy.id.in_(
        sa.select(PolicyEntry.policy_id).where(PolicyEntry.rule_id.in_(ids))
    )


def _with_ports(ids: Sequence[str]) -> sa.ColumnElement[bool]:
    return FirewallGroup.id.in_(
        sa.select(FirewallPort.group_id).where(FirewallPort.port_id.in_(ids))
    )


def _rule_action(
    name: str, run: Callable[[Context, FirewallPolicy, Any], None]
) -> Action[FirewallPolicy]:
    def with_reply(ctx: Context, policy: FirewallPolicy, place: Any) -> Json:
        """Unlike other replies, this one is not wrapped in the resource's name."""
        run(ctx, policy, place)
        return reading.show(ctx, FIREWALL_POLICIES, policy.id)

    neighbours = dict.fromkeys(("insert_before", "insert_after"), v.optional(v.TEXT))
    return Action(
        name, v.open_object_of({}, {"firewall_rule_id": v.TEXT, **neighbours}), with_reply
    )


FIREWALL_RULES = Resource(
    FIREWALL_RULE,
    "firewall_rules",
    "fwaas/firewall_rules",
    (
        *_common(FIREWALL_RULE),
        Field("action", matching.ACTION, ALWAYS, "deny"),
        Field("enabled", v.BOOLEAN, ALWAYS, True),
        Field("ip_version", v.IP_VERSION, ALWAYS, 4),
        Field("protocol", matching.PROTOCOL, ALWAYS, None),
        Field("source_ip_address", matching.ADDRESSES, ALWAYS, None),
        Field("destination_ip_address", matching.ADDRESSES, ALWAYS, None),
        Field("source_port", matching.PORTS, ALWAYS, None),
        Field("destination_port", matching.PORTS, ALWAYS, None),
        Field("firewall_policy_id", v.optional(v.list_of(v.UUID)), fill=_fill_policies),
        # The original knows it, and neither takes nor shows it.
        Field("position", v.INTEGER, is_shown=False),
    ),
    create=rules.create,
    update=rules.update,
    delete=rules.delete,
    first_use=_DEFAULT_GROUP,
    plugin=FIREWALL_PLUGIN,
)
FIREWALL_POLICIES: Resource[FirewallPolicy, Any] = Resource(
    FIREWALL_POLICY,
    "firewall_policies",
    "fwaas/firewall_policies",
    (
        *_common(FIREWALL_POLICY),
        Field("audited", v.BOOLEAN, ALWAYS, False),
        Field(
            "firewall_rules",
            v.optional(v.list_of(v.UUID, max_length=policies.MOST_RULES), list),
            ALWAYS,
            [],
            fill=_fill_rules,
            where=_with_rules,
        ),
    ),
    create=policies.create,
    update=policies.update,
    delete=policies.delete,
    actions=(
        _rule_action("insert_rule", policies.insert_rule),
        _rule_action("remove_rule", policies.remove_rule),
    ),
    first_use=_DEFAULT_GROUP,
    items_in_a_part=16,
    plugin=FIREWALL_PLUGIN,
)
FIREWALL_GROUPS = Resource(
    FIREWALL_GROUP,
    "firewall_groups",
    "fwaas/firewall_groups",
    (
        *_common(FIREWALL_GROUP),
        Field("admin_state_up", v.BOOLEAN, ALWAYS, True),
        Field("ingress_firewall_policy_id", v.optional(v.UUID), ALWAYS, None),
        Field("egress_firewall_policy_id", v.optional(v.UUID), ALWAYS, None),
        Field(
            "ports",
            v.optional(v.list_of(v.UUID), list),
            ALWAYS,
            [],
            fill=_fill_ports,
            where=_with_ports,
        ),
        Field("status", v.TEXT, source=sa.case((_HAS_PORTS, "ACTIVE"), else_="INACTIVE")),
    ),
    create=groups.create,
    update=groups.update,
    delete=groups.delete,
    first_use=_DEFAULT_GROUP,
    plugin=FIREWALL_PLUGIN,
)

EXTENSIONS = (
    Extension("fwaas_v2", "FWaaS v2", "Firewall groups, policies and rules", FIREWALL_PLUGIN),
)
