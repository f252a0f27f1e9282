from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

from deuteron.core.db.rows import RowColumn
from deuteron.core.db.transaction import Tx
from deuteron.core.keys import KeyKind
from deuteron.core.reconcile.fanout import Reach, Trigger, ids_where, through
from deuteron.core.reconcile.projection import Contribution
from deuteron.features.floating_ips.load import FLOATING_IP_ROWS, FLOATING_IPS_OF_NETWORK
from deuteron.features.floating_ips.ovn import FloatingIpState
from deuteron.features.floating_ips.tables import FLOATING_IP_KEY, FloatingIp
from deuteron.features.ids import FloatingIpId, PortId, QosPolicyId, RouterId
from deuteron.features.networks import load as network_load
from deuteron.features.networks.tables import SEGMENT_LIST, Network
from deuteron.features.ports.load import PORT_ROWS, PORTS_OF_NETWORK
from deuteron.features.ports.ovn import PortState
from deuteron.features.ports.tables import PORT_KEY, Port
from deuteron.features.qos import ovn
from deuteron.features.qos.tables import RULE_LIST, QosPolicy, QosRule
from deuteron.features.routers.load import ROUTER_ROWS, ROUTERS_ON_NETWORK
from deuteron.features.routers.ovn import RouterState
from deuteron.features.routers.tables import ROUTER_KEY, Router

Id = TypeVar("Id")


def _limits(tx: Tx, policies: Mapping[Id, QosPolicyId | None]) -> dict[Id, ovn.QosLimits]:
    """Of each that has a policy."""
    rules = tx.grouped(QosRule.qos_policy_id, {id_ for id_ in policies.values() if id_})
    by_policy = {policy_id: ovn.limits_of(its) for policy_id, its in rules.items()}
    return {id_: by_policy[policy_id] for id_, policy_id in policies.items() if policy_id}


def _for_ports(tx: Tx, states: Mapping[PortId, PortState]) -> dict[PortId, ovn.PortLimits]:
    found = _limits(
        tx, {id_: s.port.qos_policy_id or s.network.qos_policy_id for id_, s in states.items()}
    )
    physnets = network_load.sole_physnets(tx, {states[id_].network.id for id_ in found})
    return {
        id_: ovn.PortLimits(each, states[id_].network.id in physnets) for id_, each in found.items()
    }


def _for_routers(
    tx: Tx, states: Mapping[RouterId, RouterState]
) -> dict[RouterId, dict[PortId, ovn.QosLimits]]:
    policies = {
        each.id: state.router.qos_policy_id or each.networks_qos_policy_id
        for state in states.values()
        for each in state.gateways
    }
    return dict.fromkeys(states, _limits(tx, policies))


def _for_floating_ips(
    tx: Tx, states: Mapping[FloatingIpId, FloatingIpState]
) -> dict[FloatingIpId, ovn.QosLimits]:
    return _limits(
        tx,
        {id_: s.floating_ip.qos_policy_id or s.network.qos_policy_id for id_, s in states.items()},
    )


def _triggers(
    marks: KeyKind, holder: RowColumn[Any, Any], on_network: Reach
) -> Iterator[Trigger[Any]]:
    """Each has a policy of its own, or its network's."""
    networks = ids_where(Network.id, Network.qos_policy_id)
    yield Trigger(QosPolicy.id, [RULE_LIST], marks, ids_where(holder.table.c.id, holder))
    yield Trigger(QosPolicy.id, [RULE_LIST], marks, through(networks, on_network))
    yield Trigger(Network.id, [Network.qos_policy_id], marks, on_network)


CONTRIBUTIONS = (
    Contribution(PORT_ROWS, _for_ports, ovn.port_rows),
    Contribution(ROUTER_ROWS, _for_routers, ovn.router_rows),
    Contribution(FLOATING_IP_ROWS, _for_floating_ips, ovn.floating_ip_rows),
)

TRIGGERS = (
    *_triggers(PORT_KEY, Port.qos_policy_id, PORTS_OF_NETWORK),
    *_triggers(ROUTER_KEY, Router.qos_policy_id, ROUTERS_ON_NETWORK),
    *_triggers(FLOATING_IP_KEY, FloatingIp.qos_policy_id, FLOATING_IPS_OF_NETWORK),
    Trigger(Network.id, [SEGMENT_LIST], PORT_KEY, PORTS_OF_NETWORK),
)
