"""QoS policies and logs, for whatever they apply to."""

from collections.abc import Collection, Iterable

import sqlalchemy as sa

from deuteron.ovn.rows.logs import Logged
from deuteron.ovn.rows.shaping import Shaping
from deuteron.resources.logs import coverage
from deuteron.store import tables as t
from deuteron.store.transaction import Record, Tx

_ANY_LOG = sa.select(t.logs.c.id).limit(1)


def load_shapings(tx: Tx, policy_ids: Iterable[str | None]) -> dict[str | None, Shaping]:
    policies = tx.grouped(t.qos_rules.c.qos_policy_id, set(filter(None, policy_ids)))
    return {policy_id: _shaping(rules) for policy_id, rules in policies.items()}


def _shaping(rules: list[Record]) -> Shaping:
    limits = {
        rule.direction: {"rate": rule.rate, **({"burst": rule.burst} if rule.burst else {})}
        for rule in rules
        # To OVN, as to Neutron's other back ends, a rate of 0 is no limit.
        if rule.type == "bandwidth_limit" and rule.rate
    }
    egress = {rule.type: rule for rule in rules if rule.direction == "egress"}
    marking, minimum = egress.get("dscp_marking"), egress.get("minimum_bandwidth")
    return Shaping(
        limits, marking.dscp_mark if marking else None, minimum.rate if minimum else None
    )


def load_logged(tx: Tx, group_ids: Collection[str]) -> dict[str, Logged]:
    logs: dict[str, list[Record]] = {group_id: [] for group_id in group_ids}
    for log in coverage.logs_of(tx, group_ids):
        logs[log.group_id].append(log)
    # Default deny logs for the whole cloud.
    return {
        id_: Logged(
            _first(found, "ACCEPT"), _first((f for f in found if not f.is_cloud_wide), "DROP")
        )
        for id_, found in logs.items()
    }


def load_cloud(tx: Tx, ids: Collection[str]) -> dict[str, Logged | None]:
    if tx.first(_ANY_LOG) is None:
        return dict.fromkeys(ids)
    return dict.fromkeys(
        ids, Logged(drops=_first(tx.select(t.logs.c.is_cloud_wide, [True]), "DROP"))
    )


def _first(logs: Iterable[Record], event: str) -> str | None:
    """An ACL has one name, so the oldest log gets its packets."""
    wanted = [log for log in logs if log.enabled and log.event in (event, "ALL")]
    return str(min(wanted, key=lambda log: (log.created_at, log.id)).id) if wanted else None
