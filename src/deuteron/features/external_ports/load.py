from collections.abc import Collection, Mapping

import sqlalchemy as sa

from deuteron.core.db.common_statements import in_list
from deuteron.core.db.transaction import Tx
from deuteron.core.reconcile.fanout import Trigger, ids_where, through
from deuteron.core.reconcile.projection import Contribution
from deuteron.features.external_ports import ovn
from deuteron.features.external_ports.tables import InheritedChassis
from deuteron.features.ids import NetworkId, PortId
from deuteron.features.networks import load as network_load
from deuteron.features.networks.load import NETWORK_ROWS
from deuteron.features.networks.ovn import NetworkState
from deuteron.features.networks.tables import NETWORK_KEY, Network
from deuteron.features.ports.load import PORT_ROWS
from deuteron.features.ports.ovn import PortState
from deuteron.features.ports.tables import PORT_KEY, Port
from deuteron.features.routers import load as router_load
from deuteron.features.routers import placement
from deuteron.features.routers.load import NETWORKS_BEHIND_ROUTER
from deuteron.features.routers.tables import CHASSIS_LIST, GATEWAYS, Router, is_interface

_WITH_EXTERNAL_PORTS = sa.select(Network.id).where(
    in_list(Network.id),
    sa.exists().where(Port.network_id == Network.id, Port.is_external == sa.true()),
)


def _choices(tx: Tx, ids: Collection[NetworkId]) -> dict[NetworkId, ovn.Choices]:
    if not ids:
        return {}
    physnets, followed = network_load.sole_physnets(tx, ids), router_load.followed_routers(tx, ids)
    hosts, inherited = placement.hosts(tx), tx.grouped(InheritedChassis.network_id, ids)
    drained = placement.drained_hosts(tx)
    return {
        id_: ovn.Choices(
            physnets.get(id_),
            id_ in followed,
            hosts,
            drained,
            {row.id: row.chassis for row in inherited[id_]},
        )
        for id_ in ids
    }


def _for_networks(tx: Tx, states: Mapping[NetworkId, NetworkState]) -> dict[NetworkId, ovn.Choices]:
    return _choices(tx, [id_ for (id_,) in tx.all_in(_WITH_EXTERNAL_PORTS, states)])


def _for_ports(tx: Tx, states: Mapping[PortId, PortState]) -> dict[PortId, ovn.Choices]:
    ports = [state.port for state in states.values() if state.port.is_external]
    by_network = _choices(tx, {port.network_id for port in ports})
    return {port.id: by_network[port.network_id] for port in ports}


CONTRIBUTIONS = (
    Contribution(NETWORK_ROWS, _for_networks, ovn.network_rows),
    Contribution(PORT_ROWS, _for_ports, ovn.port_rows),
)

_ON_NETWORK = ids_where(Port.id, Port.network_id, Port.is_external == sa.true())

TRIGGERS = (
    Trigger(
        Port.network_id, [Port.is_external], NETWORK_KEY, applies=lambda port: port.is_external
    ),
    Trigger(Port.network_id, [Port.router_id], PORT_KEY, _ON_NETWORK, is_interface),
    Trigger(
        Router.id, [GATEWAYS, CHASSIS_LIST], PORT_KEY, through(NETWORKS_BEHIND_ROUTER, _ON_NETWORK)
    ),
)
