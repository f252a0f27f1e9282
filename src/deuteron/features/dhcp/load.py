from collections.abc import Collection, Mapping, Sequence

import sqlalchemy as sa

from deuteron.core import names
from deuteron.core.db.common_statements import in_list
from deuteron.core.db.transaction import Tx, chunks
from deuteron.core.reconcile.fanout import Trigger, ids_where
from deuteron.core.reconcile.projection import Contribution, Projection
from deuteron.features.dhcp import ovn
from deuteron.features.ids import PortId, SubnetId
from deuteron.features.networks.tables import Network
from deuteron.features.ports.load import PORT_ROWS, PORTS_OF_SUBNET
from deuteron.features.ports.ovn import PortState
from deuteron.features.ports.tables import FIXED_IP_LIST, PORT_KEY, Port
from deuteron.features.subnets.tables import SUBNET_KEY, PortAddress, Subnet

_SUBNETS = (
    sa.select(Subnet.table, Network.mtu)
    .join_from(Subnet.table, Network.table)
    .where(in_list(Subnet.id))
)
# Joined to the subnets, it would have MariaDB walk all addresses.
_METADATA_PORTS = sa.select(Port.network_id, Port.device_id, Port.id).where(
    in_list(Port.device_id), Port.device_owner == names.METADATA_OWNER
)
_ADDRESSES = sa.select(PortAddress.subnet_id, PortAddress.ip_address).where(
    in_list(PortAddress.port_id), in_list(PortAddress.subnet_id, "_subnets")
)


def _metadata_addresses(tx: Tx, subnets: Sequence[Subnet]) -> dict[SubnetId, str]:
    """By subnet, the address to which DHCP routes requests for metadata."""
    devices = {names.metadata_name(subnet.network_id) for subnet in subnets}
    # A port on another network may carry the name too.
    port_ids = [
        port_id
        for network_id, device_id, port_id in tx.all_in(_METADATA_PORTS, devices)
        if device_id == names.metadata_name(network_id)
    ]
    parts = chunks(subnet.id for subnet in subnets)
    held = (row for ids in parts for row in tx.all_in(_ADDRESSES, port_ids, in_list_subnets=ids))
    return dict(sorted(held, reverse=True))


def _load_subnets(tx: Tx, ids: Collection[SubnetId]) -> dict[SubnetId, ovn.SubnetState]:
    found = [(Subnet.from_values(row), row[-1]) for row in tx.all_in(_SUBNETS, ids)]
    metadata = _metadata_addresses(tx, [subnet for subnet, _ in found])
    return {s.id: ovn.SubnetState(s, mtu, metadata.get(s.id)) for s, mtu in found}


def _load_for_ports(
    tx: Tx, states: Mapping[PortId, PortState]
) -> dict[PortId, dict[SubnetId, ovn.SubnetState]]:
    with_own_rows = (state for state in states.values() if state.port.extra_dhcp_opts)
    ids = {held.subnet_id for state in with_own_rows for held in state.addresses}
    return dict.fromkeys(states, _load_subnets(tx, ids))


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
