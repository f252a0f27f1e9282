from collections.abc import Collection

import sqlalchemy as sa

from deuteron.model import names
from deuteron.ovn.loaders.states import state, states
from deuteron.ovn.rows import networks, ports, security_groups, subnets
from deuteron.store import tables as t
from deuteron.store.transaction import Tx, among

_METADATA_IP = (
    sa.select(sa.func.min(t.port_addresses.c.ip_address))
    .join_from(t.ports, t.port_addresses)
    .where(
        t.ports.c.device_id == names.METADATA_PREFIX + t.subnets.c.network_id,
        t.ports.c.device_owner == names.METADATA_OWNER,
        # The expression keeps planners from walking all of the subnet's addresses.
        t.port_addresses.c.subnet_id + "" == t.subnets.c.id,
    )
    .scalar_subquery()
)
_SUBNETS = (
    sa.select(
        t.subnets,
        t.networks.c.mtu,
        _METADATA_IP.label("metadata_ip"),
        t.subnetpools.c.address_scope_id,
    )
    .select_from(t.subnets.join(t.networks).outerjoin(t.subnetpools))
    .where(among(t.subnets.c.id))
)
_FLOATING_IP = (
    sa.select(sa.func.min(t.floatingips.c.floating_ip_address))
    .where(t.floatingips.c.port_id == t.ports.c.id)
    .scalar_subquery()
)
_PORTS = (
    sa.select(t.ports, t.networks.c.mtu, _FLOATING_IP.label("floating_ip"))
    .join_from(t.ports, t.networks)
    .where(among(t.ports.c.id))
)
_gateway = t.ports.alias("gateway")
_HAS_A_WIRE = sa.exists().where(
    _gateway.c.router_id == t.ports.c.router_id,
    _gateway.c.device_owner == names.ROUTER_GATEWAY_OWNER,
    t.segments.c.network_id == _gateway.c.network_id,
    t.segments.c.position == 0,
    t.segments.c.physical_network.is_not(None),
)
# The oldest interface comes last.
_ROUTERS_WITH_CHASSIS = (
    sa.select(t.ports.c.network_id, t.ports.c.router_id)
    .where(
        among(t.ports.c.network_id),
        t.ports.c.router_id.is_not(None),
        t.ports.c.device_owner != names.ROUTER_GATEWAY_OWNER,
        sa.exists().where(t.router_chassis.c.router_id == t.ports.c.router_id),
        _HAS_A_WIRE,
    )
    .order_by(t.ports.c.created_at.desc(), t.ports.c.id)
)
_RULES = (
    sa.select(t.security_group_rules, t.security_groups.c.stateful)
    .join(t.security_groups, t.security_groups.c.id == t.security_group_rules.c.security_group_id)
    .where(among(t.security_group_rules.c.id))
)


def load_subnets(tx: Tx, ids: Collection[str]) -> dict[str, subnets.Subnet]:
    return states(subnets.Subnet, tx.all_in(_SUBNETS, ids))


def load_ports(tx: Tx, ids: Collection[str]) -> dict[str, ports.Port]:
    records = tx.all_in(_PORTS, ids)
    ids = [record.id for record in records]
    addresses = load_addresses(tx, ids)
    groups = tx.grouped(t.port_security_groups.c.port_id, ids)
    pairs = tx.grouped(t.address_pairs.c.port_id, ids)
    return {
        record.id: state(
            ports.Port,
            record,
            addresses=addresses[record.id],
            pairs=[(row.mac_address, row.ip_address) for row in pairs[record.id]],
            security_group_ids=[row.security_group_id for row in groups[record.id]],
        )
        for record in records
    }


def load_rules(tx: Tx, ids: Collection[str]) -> dict[str, security_groups.Rule]:
    return states(security_groups.Rule, tx.all_in(_RULES, ids))


def load_networks(tx: Tx, ids: Collection[str]) -> dict[str, networks.Network]:
    segments = tx.grouped(t.segments.c.network_id, ids)
    followed = {row.network_id: row.router_id for row in tx.all_in(_ROUTERS_WITH_CHASSIS, ids)}
    priorities = load_priorities(tx, set(followed.values()))
    return {
        row.id: state(
            networks.Network,
            row,
            segments=list(states(networks.Segment, segments[row.id]).values()),
            router_id=followed.get(row.id),
            priorities=priorities.get(followed.get(row.id, ""), {}),
        )
        for row in tx.select(t.networks.c.id, ids)
    }


def load_addresses(
    tx: Tx, port_ids: Collection[str]
) -> dict[str, list[tuple[str, subnets.Subnet]]]:
    held = tx.grouped(t.port_addresses.c.port_id, port_ids)
    subnet = load_subnets(tx, {row.subnet_id for rows in held.values() for row in rows})
    return {
        port_id: [
            (row.ip_address, subnet[row.subnet_id]) for row in sorted(rows, key=t.address_order)
        ]
        for port_id, rows in held.items()
    }


def load_priorities(tx: Tx, router_ids: Collection[str]) -> dict[str, dict[str, int]]:
    placed = tx.grouped(t.router_chassis.c.router_id, router_ids)
    return {id_: {row.chassis: row.priority for row in rows} for id_, rows in placed.items()}
