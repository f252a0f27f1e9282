from collections.abc import Collection, Iterable, Mapping

import sqlalchemy as sa

from deuteron.core.db.transaction import Tx
from deuteron.core.keys import CLOUD, GLOBAL_KEY
from deuteron.core.reconcile.fanout import Trigger
from deuteron.core.reconcile.projection import Contribution
from deuteron.features.ids import SecurityGroupId
from deuteron.features.logs import coverage, ovn
from deuteron.features.logs.tables import LOGGING, Log
from deuteron.features.security_groups.load import CLOUD_ROWS, GROUP_ROWS, RULE_ROWS, RULES_OF_GROUP
from deuteron.features.security_groups.ovn import RuleState
from deuteron.features.security_groups.tables import SECURITY_GROUP_RULE_KEY, SecurityGroup

_ANY_LOG = sa.select(Log.id).limit(1)


def _for_groups(
    tx: Tx, group_ids: Collection[SecurityGroupId]
) -> dict[SecurityGroupId, ovn.Logged]:
    # Default deny logs for the whole cloud.
    return {
        id_: ovn.Logged(
            _first(logs, "ACCEPT"), _first((g for g in logs if not g.is_cloud_wide), "DROP")
        )
        for id_, logs in coverage.logs_of(tx, group_ids).items()
    }


def _for_rules(tx: Tx, states: Mapping[str, RuleState]) -> dict[str, ovn.Logged]:
    groups = {id_: state.rule.security_group_id for id_, state in states.items()}
    logged = _for_groups(tx, set(groups.values()))
    return {id_: logged[group_id] for id_, group_id in groups.items() if group_id in logged}


def _for_cloud(tx: Tx, states: Mapping[str, None]) -> dict[str, ovn.Logged]:
    if tx.first(_ANY_LOG) is None:
        return {}
    return dict.fromkeys(
        states, ovn.Logged(drops=_first(tx.select(Log.is_cloud_wide, [True]), "DROP"))
    )


def _first(logs: Iterable[Log], event: str) -> str | None:
    """An ACL has one name, so the oldest log gets its packets."""
    wanted = [log for log in logs if log.enabled and log.event in (event, "ALL")]
    return str(min(wanted, key=lambda log: (log.created_at, log.id)).id) if wanted else None


CONTRIBUTIONS = (
    Contribution(CLOUD_ROWS, _for_cloud, ovn.global_rows),
    Contribution(GROUP_ROWS, _for_groups, ovn.group_rows),
    Contribution(RULE_ROWS, _for_rules, ovn.rule_rows),
)

TRIGGERS = (
    Trigger(SecurityGroup.id, [LOGGING], SECURITY_GROUP_RULE_KEY, RULES_OF_GROUP),
    Trigger(Log.id, [], GLOBAL_KEY, lambda _tx, _id: [CLOUD.id]),
)
