from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

from deuteron.config.features import Feature
from deuteron.resources import kinds
from deuteron.resources.kinds import QOS_POLICY, SHARED, granted
from deuteron.resources.machinery import values as v
from deuteron.resources.machinery.context import Context, Json
from deuteron.resources.machinery.declaration import ALWAYS, Field, Resource
from deuteron.resources.machinery.standard import standard, unowned
from deuteron.resources.qos import policies, types
from deuteron.store import tables as t


def _fill_rules(ctx: Context, items: Mapping[str, Json]) -> None:
    for policy_id, rules in ctx.tx.grouped(t.qos_rules.c.qos_policy_id, items).items():
        items[policy_id]["rules"] = [
            {
                **{name: getattr(rule, name) for name in ("id", "type", "qos_policy_id")},
                **{field.name: getattr(rule, field.stored_as) for field in types.FIELDS[rule.type]},
            }
            for rule in rules
        ]


POLICIES = Resource(
    QOS_POLICY,
    "policies",
    "qos/policies",
    (
        *standard(QOS_POLICY),
        Field("name", v.NAME, ALWAYS, ""),
        Field("shared", v.BOOLEAN, ALWAYS, False, source=granted(t.qos_policies.c.id, SHARED)),
        Field(
            "is_default", v.BOOLEAN, ALWAYS, False, source=t.qos_policies.c.default_of.is_not(None)
        ),
        Field("rules", v.list_of(v.OBJECT), fill=_fill_rules),
    ),
    not_sharing_tags=("shared",),
    create=policies.create,
    update=policies.update,
    delete=policies.delete,
    called="policy",
    forgives_markers=True,
    feature=Feature.QOS,
)


def _rules(type_: str) -> Iterator[Resource]:
    kind = kinds.qos_rule(type_)
    rules = Resource(
        kind,
        f"{kind.name}s",
        f"{kind.name}s",
        (*unowned(), *types.FIELDS[type_]),
        create=partial(policies.add_rule, kind, type_),
        update=partial(policies.change_rule, kind),
        delete=partial(policies.remove_rule, kind),
        parent=POLICIES,
        known_to_policy_as=f"policy_{kind.name}",
        feature=Feature.QOS,
    )
    yield rules
    if type_ != "packet_rate_limit":
        yield replace(
            rules,
            collection=f"alias_{kind.name}s",
            path=f"qos/alias-{kind.name.replace('_', '-')}s",
            called=f"alias_{kind.name}",
            known_to_policy_as="",
            is_alias=True,
            create=None,
            lock_first=partial(policies.lock_policy_of, kind),
        )


RESOURCES = (POLICIES, *(resource for type_ in types.FIELDS for resource in _rules(type_)))
