from collections.abc import Collection, Iterator, Sequence

import sqlalchemy as sa

from deuteron.core import names
from deuteron.core.db.common_statements import in_list
from deuteron.core.db.rows import split
from deuteron.core.db.transaction import Tx
from deuteron.core.json import Json
from deuteron.core.ovn import tables as nb_tables
from deuteron.core.ovn.differences import Difference
from deuteron.core.reconcile.fanout import Trigger, ids_where
from deuteron.core.reconcile.projection import Contribution, ForeignRows, Projection
from deuteron.features.floating_ips import ovn
from deuteron.features.floating_ips.tables import FLOATING_IP_KEY, FloatingIp
from deuteron.features.ids import FloatingIpId
from deuteron.features.networks.tables import SEGMENT_LIST, Network
from deuteron.features.ports import physnet
from deuteron.features.ports.load import PORT_ROWS
from deuteron.features.ports.tables import FIXED_IP_LIST, PORT_KEY, Port
from deuteron.features.routers import mac_bindings
from deuteron.features.routers.tables import (
    CHASSIS_LIST,
    GATEWAYS,
    Router,
    RouterChassis,
    is_gateway,
)
from deuteron.features.subnets.tables import PortAddress

_gateway = Port.table.alias("gateway")
_GATEWAY = (
    sa.select(_gateway.c.id)
    .join(Router.table, Router.id == _gateway.c.router_id)
    .where(
        _gateway.c.router_id == FloatingIp.router_id,
        _gateway.c.network_id == FloatingIp.floating_network_id,
        _gateway.c.device_owner == names.ROUTER_GATEWAY_OWNER,
    )
    .order_by(_gateway.c.id != Router.gw_port_id, _gateway.c.id)
    .limit(1)
)
_CARRIED_GATEWAY = _GATEWAY.where(
    physnet.physical_network(_gateway).is_not(None),
    sa.exists().where(RouterChassis.router_id == _gateway.c.router_id),
    # Without an address it has no row to refer to.
    sa.exists().where(PortAddress.port_id == _gateway.c.id).correlate(_gateway),
)
_ON_ROUTERS = (
    sa.select(
        FloatingIp.table,
        Network.table,
        Port.mac_address,
        PortAddress.subnet_id,
        _GATEWAY.scalar_subquery(),
        _CARRIED_GATEWAY.scalar_subquery(),
    )
    .select_from(FloatingIp.table)
    .join(Port.table, Port.id == FloatingIp.floating_port_id)
    .join(Network.table, Network.id == FloatingIp.floating_network_id)
    .outerjoin(
        PortAddress.table,
        (PortAddress.port_id == FloatingIp.port_id)
        & (PortAddress.ip_address == FloatingIp.fixed_ip_address),
    )
    .where(in_list(FloatingIp.id), FloatingIp.router_id.is_not(None))
)
_LOWEST_OF_PORTS = (
    sa.select(FloatingIp.port_id, sa.func.min(FloatingIp.floating_ip_address))
    .where(in_list(FloatingIp.port_id))
    .group_by(FloatingIp.port_id)
)


def _load(tx: Tx, ids: Collection[FloatingIpId]) -> dict[FloatingIpId, ovn.FloatingIpState]:
    found = (split(values, FloatingIp, Network) for values in tx.all_in(_ON_ROUTERS, ids))
    return {row.id: ovn.FloatingIpState(row, network, *others) for row, network, others in found}


def _inform(state: ovn.FloatingIpState, foreign: ForeignRows) -> ovn.FloatingIpState:
    address = state.subnet_id, state.floating_ip.fixed_ip_address
    return state._replace(is_balancer_member=address in foreign[ovn.BALANCER_MEMBERS])


def _forget_old_macs(differences: Sequence[Difference]) -> Iterator[tuple[str, Json]]:
    """Another MAC will answer for the address."""
    for each in differences:
        if (each.table, each.where) == (nb_tables.NAT, "external_mac"):
            yield mac_bindings.RECIPIENT, {"ip": each.row}


FLOATING_IP_ROWS = Projection(
    FLOATING_IP_KEY, _load, ovn.floating_ip_rows, inform=_inform, messages=_forget_old_macs
)
PORT_LABEL = Contribution(
    PORT_ROWS, lambda tx, states: dict(tx.all_in(_LOWEST_OF_PORTS, states)), ovn.port_rows
)

FLOATING_IPS_OF_ROUTER = ids_where(FloatingIp.id, FloatingIp.router_id)
FLOATING_IPS_OF_NETWORK = ids_where(FloatingIp.id, FloatingIp.floating_network_id)

TRIGGERS = (
    Trigger(Port.router_id, [FIXED_IP_LIST], FLOATING_IP_KEY, FLOATING_IPS_OF_ROUTER, is_gateway),
    Trigger(Router.id, [GATEWAYS, CHASSIS_LIST], FLOATING_IP_KEY, FLOATING_IPS_OF_ROUTER),
    Trigger(Network.id, [SEGMENT_LIST], FLOATING_IP_KEY, FLOATING_IPS_OF_NETWORK),
    Trigger(FloatingIp.port_id, [FloatingIp.port_id], PORT_KEY),
)
