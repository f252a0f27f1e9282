"""Splits the counting rules of routers and floating IPs at the labels' prefixes."""

from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import sqlalchemy as sa

from deuteron.core.db.common_statements import in_list
from deuteron.core.db.transaction import Tx
from deuteron.core.reconcile.fanout import Trigger, ids_where, through
from deuteron.core.reconcile.projection import Contribution
from deuteron.features.floating_ips.load import FLOATING_IP_ROWS, FLOATING_IPS_OF_ROUTER
from deuteron.features.floating_ips.ovn import FloatingIpState
from deuteron.features.floating_ips.tables import FLOATING_IP_KEY
from deuteron.features.ids import RouterId
from deuteron.features.metering.tables import Label, Rule
from deuteron.features.routers.load import ROUTER_ROWS
from deuteron.features.routers.tables import ROUTER_KEY, Router
from deuteron.features.traffic import ovn

_APPLIES = Label.shared | (Label.project_id == Router.project_id)
_RULES = (
    sa.select(Router.id, Rule.id)
    .select_from(Router.table)
    .join(Label.table, _APPLIES)
    .join(Rule.table, Rule.metering_label_id == Label.id)
    .where(in_list(Router.id))
)


class _Prefixes(NamedTuple):
    inner: set[str]
    remote: set[str]


def rules_of(tx: Tx, router_ids: Collection[RouterId]) -> dict[RouterId, list[Rule]]:
    pairs, found = tx.all_in(_RULES, router_ids), dict[RouterId, list[Rule]]()
    rules = {rule.id: rule for rule in tx.select(Rule.id, {rule_id for _, rule_id in pairs})}
    for router_id, rule_id in pairs:
        found.setdefault(router_id, []).append(rules[rule_id])
    return found


def _for_routers(tx: Tx, router_ids: Collection[RouterId]) -> dict[RouterId, _Prefixes]:
    return {
        router_id: _Prefixes(
            {*ovn.ANYWHERE, *(rule.prefixes()[0] for rule in rules)},
            {*ovn.ANYWHERE, *(rule.prefixes()[1] for rule in rules)},
        )
        for router_id, rules in rules_of(tx, router_ids).items()
    }


def _for_floating_ips(tx: Tx, states: Mapping[Any, FloatingIpState]) -> dict[Any, set[str]]:
    routers = {id_: state.floating_ip.router_id for id_, state in states.items()}
    found = _for_routers(tx, {*filter(None, routers.values())})
    return {id_: found[router].remote for id_, router in routers.items() if router in found}


CONTRIBUTIONS = (
    Contribution(
        ROUTER_ROWS,
        _for_routers,
        lambda state, prefixes, settings: ovn.of_router(
            state, prefixes.inner, prefixes.remote, settings
        ),
    ),
    Contribution(FLOATING_IP_ROWS, _for_floating_ips, ovn.of_floating_ip),
)

_ROUTERS_OF_LABEL = ids_where(Router.id, Label.id, _APPLIES)
TRIGGERS = (
    Trigger(Rule.metering_label_id, [], ROUTER_KEY, _ROUTERS_OF_LABEL),
    Trigger(
        Rule.metering_label_id,
        [],
        FLOATING_IP_KEY,
        through(_ROUTERS_OF_LABEL, FLOATING_IPS_OF_ROUTER),
    ),
)
