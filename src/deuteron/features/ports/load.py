from collections import defaultdict
from collections.abc import Collection, Mapping

import sqlalchemy as sa

from deuteron.core import names
from deuteron.core.db.common_statements import in_list
from deuteron.core.db.rows import split
from deuteron.core.db.transaction import Tx
from deuteron.core.reconcile.fanout import Trigger, ids_where
from deuteron.core.reconcile.projection import Projection
from deuteron.features.ids import NetworkId, PortId, SubnetId
from deuteron.features.networks.tables import Network
from deuteron.features.ports import aggregates, ovn
from deuteron.features.ports.tables import PORT_KEY, AddressPair, Port
from deuteron.features.subnets.tables import PortAddress, Subnet, SubnetPool

_parent = Port.table.alias("parent")
_PARENTS = (
    sa.select(PortAddress.port_id, AddressPair.ip_address, _parent.c.id)
    .join_from(
        PortAddress.table, AddressPair.table, AddressPair.ip_address == PortAddress.ip_address
    )
    .join(_parent, _parent.c.id == AddressPair.port_id)
    .where(
        PortAddress.port_id == Port.id,
        _parent.c.network_id == Port.network_id,
        _parent.c.id != Port.id,
    )
)

_PARENTS_BY_ID = _PARENTS.where(in_list(Port.id)).order_by(_parent.c.id)
_PORTS = (
    sa.select(
        Port.table,
        Network.table,
        sa.and_(Port.host == "", _PARENTS.exists()),
        aggregates.ADDRESSES,
        aggregates.GROUPS,
        aggregates.PAIRS,
    )
    .join_from(Port.table, Network.table)
    # Such a port only reserves an address, and has no rows.
    .where(in_list(Port.id), Port.device_owner != names.FLOATING_IP_OWNER)
)
_SUBNETS = (
    sa.select(Subnet.table, SubnetPool.address_scope_id)
    .outerjoin_from(Subnet.table, SubnetPool.table)
    .where(in_list(Subnet.id))
)
_HOLDERS = (
    sa.select(PortAddress.port_id)
    .join(Subnet.table)
    .where(in_list(PortAddress.ip_address), Subnet.network_id == sa.bindparam("network"))
)


def _load_ports(tx: Tx, ids: Collection[PortId]) -> dict[PortId, ovn.PortState]:
    found = [split(values, Port, Network) for values in tx.all_in(_PORTS, ids)]
    addresses = held_addresses(tx, {port.id: joined for port, _, (_, joined, *_) in found})
    virtual = [
        port.id
        for port, _, (is_virtual, *_) in found
        if is_virtual and not names.is_trusted(port.device_owner)
    ]
    parents: dict[PortId, dict[str, list[str]]] = defaultdict(dict)
    for port_id, address, parent_id in dict.fromkeys(tx.all_in(_PARENTS_BY_ID, virtual)):
        parents[port_id].setdefault(address, []).append(parent_id)
    return {
        port.id: ovn.PortState(
            port,
            network,
            addresses[port.id],
            aggregates.pairs(pairs),
            aggregates.groups(group_ids),
            parents[port.id],
        )
        for port, network, (_, _, group_ids, pairs) in found
    }


def held_addresses(
    tx: Tx, joined: Mapping[PortId, str | None]
) -> dict[PortId, list[ovn.HeldAddress]]:
    """From each port's value of `aggregates.ADDRESSES`."""
    held = {port_id: aggregates.addresses(each) for port_id, each in joined.items()}
    rows = tx.all_in(_SUBNETS, {id_ for entries in held.values() for _, id_ in entries})
    subnets = {(subnet := Subnet.from_values(row)).id: (subnet, row[-1]) for row in rows}
    return {
        port_id: [ovn.HeldAddress(address, *subnets[SubnetId(id_)]) for address, id_ in entries]
        for port_id, entries in held.items()
    }


def mark_virtual_ports(tx: Tx, network_id: NetworkId, addresses: Collection[str]) -> None:
    """These addresses have joined or left address pairs, which makes their own ports virtual."""
    holders = tx.all_in(_HOLDERS, addresses, network=network_id)
    tx.marked.update(PORT_KEY.key(id_) for (id_,) in holders)


PORT_ROWS = Projection(PORT_KEY, _load_ports, ovn.port_rows)

PORTS_OF_NETWORK = ids_where(Port.id, Port.network_id)
PORTS_OF_SUBNET = ids_where(PortAddress.port_id, PortAddress.subnet_id)
_LOCAL_PORTS = ids_where(
    Port.id,
    Port.network_id,
    Port.device_owner.in_([names.METADATA_OWNER, names.HEALTH_MONITOR_OWNER]),
)
_PORTS_ON_CARDS = ids_where(Port.id, Port.network_id, Port.card_host.is_not(None))
_PORTS_OF_POOL = ids_where(
    PortAddress.port_id, Subnet.subnetpool_id, Subnet.id == PortAddress.subnet_id
)

TRIGGERS = (
    Trigger(Network.id, [Network.mtu], PORT_KEY, _LOCAL_PORTS),
    Trigger(Network.id, [Network.mtu], PORT_KEY, _PORTS_ON_CARDS),
    Trigger(Subnet.id, [Subnet.subnetpool_id], PORT_KEY, PORTS_OF_SUBNET),
    Trigger(SubnetPool.id, [SubnetPool.address_scope_id], PORT_KEY, _PORTS_OF_POOL),
)
