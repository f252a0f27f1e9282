from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from deuteron.core.json import Json
from deuteron.core.resources import values as v
from deuteron.core.resources.context import Context
from deuteron.core.resources.declaration import ALWAYS, AnyResource, ExtraFields, Field, Resource
from deuteron.core.resources.extensions import Extension
from deuteron.core.resources.standard import standard, unowned
from deuteron.features.floating_ips.api import FLOATING_IPS
from deuteron.features.networks.api import NETWORKS
from deuteron.features.ports.api import PORTS
from deuteron.features.qos import resource_requests, rule_types, service
from deuteron.features.qos.options import QOS_PLUGIN, REQUEST_GROUPS_PLUGIN
from deuteron.features.qos.tables import QOS_POLICY, QosPolicy, QosRule, rule_kind
from deuteron.features.rbac.tables import SHARED, granted


def _fill_rules(ctx: Context, items: Mapping[Any, Json]) -> None:
    for policy_id, rules in ctx.tx.grouped(QosRule.qos_policy_id, items).items():
        items[policy_id]["rules"] = [
            {
                **{name: getattr(rule, name) for name in ("id", "type", "qos_policy_id")},
                **{
                    field.name: getattr(rule, field.stored_as)
                    for field in rule_types.FIELDS[rule.type]
                },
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
        Field("shared", v.BOOLEAN, ALWAYS, False, source=granted(QosPolicy.id, SHARED)),
        Field("is_default", v.BOOLEAN, ALWAYS, False, source=QosPolicy.default_of.is_not(None)),
        Field("rules", v.list_of(v.OBJECT), fill=_fill_rules),
    ),
    not_sharing_tags=("shared",),
    create=service.create,
    update=service.update,
    delete=service.delete,
    called="policy",
    forgives_markers=True,
    plugin=QOS_PLUGIN,
)


def _rules(type_: str) -> Iterator[Resource[QosRule, Any]]:
    kind = rule_kind(type_)
    rules = Resource(
        kind,
        f"{kind.name}s",
        f"{kind.name}s",
        (*unowned(), *rule_types.FIELDS[type_]),
        create=partial(service.add_rule, kind, type_),
        update=partial(service.change_rule, kind),
        delete=partial(service.remove_rule, kind),
        parent=POLICIES,
        is_shown_in_parent=True,
        known_to_policy_as=f"policy_{kind.name}",
        plugin=QOS_PLUGIN,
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
            lock_first=partial(service.lock_policy_of, kind),
        )


RESOURCES: Sequence[AnyResource] = (
    POLICIES,
    *(resource for type_ in rule_types.FIELDS for resource in _rules(type_)),
)


_POLICY = Field("qos_policy_id", v.optional(v.UUID), ALWAYS, plugin=QOS_PLUGIN)

EXTRA_FIELDS = (
    ExtraFields(NETWORKS, [_POLICY]),
    ExtraFields(PORTS, [_POLICY, *resource_requests.PORT_FIELDS]),
    ExtraFields(FLOATING_IPS, [_POLICY]),
)

EXTENSIONS = (
    Extension("qos", "Quality of Service", "Policies and their rules", QOS_PLUGIN),
    Extension(
        "qos-bw-limit-direction", "Direction for QoS bandwidth limit rule", "Both ways", QOS_PLUGIN
    ),
    Extension(
        "qos-bw-minimum-ingress",
        "Ingress direction for QoS minimum bandwidth rule",
        "Both ways",
        QOS_PLUGIN,
    ),
    Extension("qos-default", "QoS default policy", "For a project's new networks", QOS_PLUGIN),
    Extension("qos-fip", "Floating IP QoS", "Policies on floating IPs", QOS_PLUGIN),
    Extension("qos-gateway-ip", "Router gateway IP QoS", "Policies on gateways", QOS_PLUGIN),
    Extension(
        "qos-port-network-policy",
        "QoS port network policy ID",
        "A port shows its network's",
        QOS_PLUGIN,
    ),
    Extension(
        "qos-pps", "QoS Rule Type Packet per Second Extension", "Not enforced by OVN", QOS_PLUGIN
    ),
    Extension("qos-pps-minimum", "QoS minimum packet rate rule", "Not enforced by OVN", QOS_PLUGIN),
    Extension(
        "qos-pps-minimum-rule-alias",
        "QoS minimum packet rate rule alias",
        "By id alone",
        QOS_PLUGIN,
    ),
    Extension("qos-rule-type-details", "Details of QoS rule types", "Their parameters", QOS_PLUGIN),
    Extension(
        "qos-rule-type-filter",
        "Allow to filter the list of QoS rule types",
        "All of them",
        QOS_PLUGIN,
    ),
    Extension(
        "qos-rules-alias", "Quality of Service rules alias API", "Rules by id alone", QOS_PLUGIN
    ),
    Extension(
        "port-resource-request",
        "Port Resource Request",
        "What a port asks of Placement",
        QOS_PLUGIN,
    ),
    Extension(
        "port-resource-request-groups",
        "Port Resource Request Groups",
        "In groups",
        REQUEST_GROUPS_PLUGIN,
    ),
)
