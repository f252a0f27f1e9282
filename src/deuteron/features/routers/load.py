from collections import defaultdict
from collections.abc import Collection, Mapping

import sqlalchemy as sa

from deuteron.core import names
from deuteron.core.db.common_statements import in_list
from deuteron.core.db.transaction import Tx
from deuteron.core.reconcile.fanout import Trigger, ids_where
from deuteron.core.reconcile.projection import Contribution, Projection, for_every_key
from deuteron.features.ids import NetworkId, PortId, RouterId
from deuteron.features.networks.load import NETWORK_ROWS
from deuteron.features.networks.ovn import NetworkState
from deuteron.features.networks.tables import NETWORK_KEY, SEGMENT_LIST, Network
from deuteron.features.ports import load as port_load
from deuteron.features.ports import physnet
from deuteron.features.ports.load import PORT_ROWS
from deuteron.features.ports.ovn import PortState
from deuteron.features.ports.tables import Port
from deuteron.features.routers import ovn
from deuteron.features.routers.tables import (
    CHASSIS_LIST,
    GATEWAYS,
    ROUTER_KEY,
    Router,
    RouterChassis,
    is_interface,
)
from deuteron.features.security_groups.load import CLOUD_ROWS
from deuteron.features.subnets.tables import PortAddress, Subnet

_ROUTER_PORTS = (
    sa.select(
        Port.router_id,
        Port.id,
        Port.network_id,
        Port.mac_address,
        Port.revision_number,
        Port.device_owner == names.ROUTER_GATEWAY_OWNER,
        Network.mtu,
        Network.qos_policy_id,
        physnet.physical_network(Port.table),
    )
    .join_from(Port.table, Network.table)
    .where(in_list(Port.router_id))
)
_ADDRESSES = port_load.HELD_ADDRESSES.join_from(PortAddress.table, Port.table).where(
    in_list(Port.router_id)
)
_gateway = Port.table.alias("gateway")
_HAS_A_PHYSNET = sa.exists().where(
    _gateway.c.router_id == Port.router_id,
    _gateway.c.device_owner == names.ROUTER_GATEWAY_OWNER,
    physnet.physical_network(_gateway).is_not(None),
)
# The oldest interface comes last.
_ROUTERS_WITH_CHASSIS = (
    sa.select(Port.network_id, Port.router_id)
    .where(
        in_list(Port.network_id),
        Port.router_id.is_not(None),
        Port.device_owner != names.ROUTER_GATEWAY_OWNER,
        sa.exists().where(RouterChassis.router_id == Port.router_id),
        _HAS_A_PHYSNET,
    )
    .order_by(Port.created_at.desc(), Port.id)
)


def _load_routers(tx: Tx, ids: Collection[RouterId]) -> dict[RouterId, ovn.RouterState]:
    addresses = port_load.by_port(tx.all_in(_ADDRESSES, ids))
    ports, priorities = defaultdict(list), _priorities(tx, ids)
    # Asked to sort them, MariaDB would walk all ports.
    for row in sorted(tx.all_in(_ROUTER_PORTS, ids)):
        ports[row[0]].append(ovn.RouterPort(*row[1:], addresses[row[1]]))
    return {
        router.id: ovn.RouterState(router, ports[router.id], priorities[router.id])
        for router in tx.select(Router.id, ids)
    }


def _priorities(tx: Tx, ids: Collection[RouterId]) -> dict[RouterId, dict[str, int]]:
    placed = tx.grouped(RouterChassis.router_id, ids)
    return {id_: {row.chassis: row.priority for row in rows} for id_, rows in placed.items()}


def followed_routers(tx: Tx, ids: Collection[NetworkId]) -> dict[NetworkId, RouterId]:
    """A network's ports outside of OVN are served where this router's gateway is."""
    return {network: router for network, router in tx.all_in(_ROUTERS_WITH_CHASSIS, ids) if router}


def _load_followed(
    tx: Tx, states: Mapping[NetworkId, NetworkState]
) -> dict[NetworkId, ovn.Followed]:
    followed = followed_routers(tx, states)
    priorities = _priorities(tx, set(followed.values()))
    return {
        id_: ovn.Followed(router_id, priorities[router_id]) for id_, router_id in followed.items()
    }


def _of_routers(_tx: Tx, states: Mapping[PortId, PortState]) -> dict[PortId, None]:
    return dict.fromkeys(id_ for id_, state in states.items() if state.port.router_id)


ROUTER_ROWS = Projection(ROUTER_KEY, _load_routers, ovn.router_rows)

CONTRIBUTIONS = (
    Contribution(PORT_ROWS, _of_routers, ovn.switch_port_rows),
    Contribution(NETWORK_ROWS, _load_followed, ovn.network_rows),
    Contribution(CLOUD_ROWS, for_every_key, ovn.global_rows),
)

ROUTERS_ON_NETWORK = ids_where(Port.router_id, Port.network_id, Port.router_id.is_not(None))
NETWORKS_BEHIND_ROUTER = ids_where(
    Port.network_id, Port.router_id, Port.device_owner != names.ROUTER_GATEWAY_OWNER
)

TRIGGERS = (
    Trigger(Network.id, [Network.mtu, SEGMENT_LIST], ROUTER_KEY, ROUTERS_ON_NETWORK),
    Trigger(Subnet.network_id, [Subnet.gateway_ip], ROUTER_KEY, ROUTERS_ON_NETWORK),
    Trigger(Port.router_id, [], ROUTER_KEY),
    Trigger(Port.network_id, [Port.router_id], NETWORK_KEY, applies=is_interface),
    Trigger(Router.id, [GATEWAYS, CHASSIS_LIST], NETWORK_KEY, NETWORKS_BEHIND_ROUTER),
)
