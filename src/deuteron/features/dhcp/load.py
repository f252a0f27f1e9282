from collections.abc import Collection, Iterable, Mapping

import sqlalchemy as sa

from deuteron.core import names
from deuteron.core.db.common_statements import in_list
from deuteron.core.db.transaction import Tx
from deuteron.core.reconcile.fanout import Trigger, ids_where
from deuteron.core.reconcile.projection import Contribution, Projection
from deuteron.features.dhcp import ovn
from deuteron.features.ids import NetworkId, PortId, SubnetId
from deuteron.features.networks.tables import Network
from deuteron.features.ports import aggregates
from deuteron.features.ports.load import PORT_ROWS, PORTS_OF_SUBNET
from deuteron.features.ports.ovn import PortState
from deuteron.features.ports.tables import FIXED_IP_LIST, PORT_KEY, Port
from deuteron.features.subnets.tables import SUBNET_KEY, Subnet

_SUBNETS = (
    sa.select(Subnet.table, Network.mtu)
    .join_from(Subnet.table, Network.table)
    .where(in_list(Subnet.id))
)
# Joined to the subnets, it would have MariaDB walk all addresses.
_OF_METADATA_PORTS = sa.select(Port.network_id, Port.device_id, aggregates.ADDRESSES).where(
    in_list(Port.device_id), Port.device_owner == names.METADATA_OWNER
)


def _metadata_addresses(tx: Tx, network_ids: Iterable[NetworkId]) -> dict[str, str]:
    """By subnet, the address to which DHCP routes requests for metadata."""
    devices = set(map(names.metadata_name, network_ids))
    # A port on another network may carry the name too.
    own = (
        joined
        for network_id, device_id, joined in tx.all_in(_OF_METADATA_PORTS, devices)
        if device_id == names.metadata_name(network_id)
    )
    held = sorted((entry for each in own for entry in aggregates.addresses(each)), reverse=True)
    return {subnet_id: address for address, subnet_id in held}


def _load_subnets(tx: Tx, ids: Collection[SubnetId]) -> dict[SubnetId, ovn.SubnetState]:
    found = [(Subnet.from_values(row), row[-1]) for row in tx.all_in(_SUBNETS, ids)]
    metadata = _metadata_addresses(tx, (subnet.network_id for subnet, _ in found))
    return {s.id: ovn.SubnetState(s, mtu, metadata.get(s.id)) for s, mtu in found}


def _load_for_ports(tx: Tx, states: Mapping[PortId, PortState]) -> dict[PortId, dict[str, str]]:
    with_own_rows = (state.network.id for state in states.values() if state.port.has_dhcp_opts)
    return dict.fromkeys(states, _metadata_addresses(tx, with_own_rows))


def _is_metadata_port(port: Port) -> bool:
    return port.device_owner == names.METADATA_OWNER


SUBNET_ROWS = Projection(SUBNET_KEY, _load_subnets, ovn.subnet_rows)
PORT_OPTIONS = Contribution(PORT_ROWS, _load_for_ports, ovn.port_rows)

_SUBNETS_OF_NETWORK = ids_where(Subnet.id, Subnet.network_id)
_PORTS_WITH_OWN_ROWS = ids_where(Port.id, Port.network_id, Port.has_dhcp_opts)
_METADATA_ROUTE = (FIXED_IP_LIST, Port.device_owner, Port.device_id)

TRIGGERS = (
    Trigger(Network.id, [Network.mtu], SUBNET_KEY, _SUBNETS_OF_NETWORK),
    Trigger(Network.id, [Network.mtu], PORT_KEY, _PORTS_WITH_OWN_ROWS),
    Trigger(Subnet.id, [Subnet.enable_dhcp], PORT_KEY, PORTS_OF_SUBNET),
    Trigger(Subnet.network_id, [], PORT_KEY, _PORTS_WITH_OWN_ROWS),
    Trigger(Port.network_id, _METADATA_ROUTE, SUBNET_KEY, _SUBNETS_OF_NETWORK, _is_metadata_port),
    Trigger(Port.network_id, _METADATA_ROUTE, PORT_KEY, _PORTS_WITH_OWN_ROWS, _is_metadata_port),
)
