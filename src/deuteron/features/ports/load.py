from collections import defaultdict
from collections.abc import Collection, Iterable
from operator import attrgetter
from typing import Any

import sqlalchemy as sa

from deuteron.core import names
from deuteron.core.db.common_statements import in_list
from deuteron.core.db.rows import split
from deuteron.core.db.transaction import Tx
from deuteron.core.reconcile.fanout import Trigger, ids_where
from deuteron.core.reconcile.projection import Projection
from deuteron.features.ids import NetworkId, PortId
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
        aggregates.GROUPS,
        aggregates.PAIRS,
    )
    .join_from(Port.table, Network.table)
    # Such a port only reserves an address, and has no rows.
    .where(in_list(Port.id), Port.device_owner != names.FLOATING_IP_OWNER)
)
HELD_ADDRESSES = (
    sa.select(
        PortAddress.port_id,
        PortAddress.ip_address,
        Subnet.id,
        Subnet.ip_version,
        Subnet.cidr,
        Subnet.gateway_ip,
        Subnet.enable_dhcp,
        Subnet.ipv6_address_mode,
        SubnetPool.address_scope_id,
    )
    .join_from(PortAddress.table, Subnet.table)
    .outerjoin(SubnetPool.table)
)
_ADDRESSES_OF_PORTS = HELD_ADDRESSES.where(in_list(PortAddress.port_id))
_HOLDERS = (
    sa.select(PortAddress.port_id)
    .join(Subnet.table)
    .where(in_list(PortAddress.ip_address), Subnet.network_id == sa.bindparam("network"))
)


def _load_ports(tx: Tx, ids: Collection[PortId]) -> dict[PortId, ovn.PortState]:
    found = [split(values, Port, Network) for values in tx.all_in(_PORTS, ids)]
    addresses = by_port(tx.all_in(_ADDRESSES_OF_PORTS, ids))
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
        for port, network, (_, group_ids, pairs) in found
    }


def by_port(rows: Iterable[Iterable[Any]]) -> defaultdict[PortId, list[ovn.HeldAddress]]:
    """From a query of `HELD_ADDRESSES`. Each port's are in Neutron's order: as text."""
    found = defaultdict(list)
    for held in sorted(map(ovn.HeldAddress._make, rows), key=attrgetter("address")):
        found[held.port_id].append(held)
    return found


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
