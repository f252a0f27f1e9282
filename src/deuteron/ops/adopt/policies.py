"""The rows of security groups, QoS policies, logs, grants and quotas."""

import dataclasses
from collections.abc import Mapping
from ipaddress import ip_network

from deuteron.config.settings import Quotas
from deuteron.ops.adopt.inventory import QUOTAS
from deuteron.ops.adopt.rows import Rows
from deuteron.resources.kinds import EVERYONE
from deuteron.resources.qos import declaration as qos
from deuteron.resources.security_groups.groups import DEFAULT_NAME
from deuteron.resources.sharing.grants import SHAREABLE
from deuteron.store import tables as t

_QOS_RULES = {each.kind.name: each for each in qos.RESOURCES if each.under}


def translate(rows: Rows) -> None:
    _security(rows)
    _qos(rows)
    for log in rows.items("logs"):
        # In Neutron, one that names nothing covers all projects, whoever owns it.
        rows.carry("logs", log, is_cloud_wide=not (log["resource_id"] or log["target_id"]))
    for grant in rows.items("rbac_policies"):
        if (kind := grant["object_type"]) in SHAREABLE:
            rows.carry("rbac_policies", grant, **{f"{kind}_id": grant["object_id"]})


def _security(rows: Rows) -> None:
    for collection in ("address_groups", "default_security_group_rules"):
        for item in rows.items(collection):
            rows.carry(collection, item)
    for item in rows.items(collection := "security_groups_default_statefulness"):
        rows.carry(collection, item, project_id=item["project_id"] or EVERYONE)
    for group in rows.items("security_groups"):
        default_of = group["project_id"] if group["name"] == DEFAULT_NAME else None
        rows.carry("security_groups", {"stateful": True, **group}, default_of=default_of)
    for rule in rows.items("security_group_rules"):
        prefix = rule["remote_ip_prefix"]
        cidr = str(ip_network(prefix, strict=False)) if prefix else None
        rows.carry("security_group_rules", rule, normalized_cidr=cidr)


def _qos(rows: Rows) -> None:
    for policy in rows.items("policies"):
        default_of = policy["project_id"] if policy.get("is_default") else None
        rows.carry("policies", policy, default_of=default_of)
        for rule in policy["rules"]:
            if resource := _QOS_RULES.get(f"{rule['type']}_rule"):
                place = {"type": rule["type"], "qos_policy_id": policy["id"]}
                rows.add_as(resource, rule, **place, direction=rule.get("direction", "egress"))


def translate_quotas(rows: Rows, theirs: Mapping[str, int], ours: Quotas) -> None:
    """Neutron does not say which limits were set, so one that equals the default follows it."""
    defaults = {name: max(limit, -1) for name, limit in dataclasses.asdict(ours).items()}
    for name in sorted(theirs.keys() & defaults.keys()):
        if theirs[name] != defaults[name]:
            reason = f"the default is {theirs[name]} in Neutron, and {defaults[name]} in [quotas]"
            rows.report.lose(f"{QUOTAS}.{name}", reason)
    for limits in rows.items(QUOTAS):
        known = {name: limit for name, limit in limits.items() if name in defaults}
        own = {name: limit for name, limit in known.items() if limit != defaults[name]}
        for name, limit in (own or known).items():
            rows.add(t.quotas, project_id=limits["project_id"], resource=name, own_limit=limit)
