from collections import defaultdict
from collections.abc import Collection

import sqlalchemy as sa

from deuteron.model import names
from deuteron.ovn.loaders.policies import load_logged, load_shapings
from deuteron.ovn.loaders.states import columns_for, state, states
from deuteron.ovn.rows import dns, networks, ports, security_groups, subnets
from deuteron.ovn.rows.external import Surroundings
from deuteron.resources.routers import placement
from deuteron.store import port_parts, port_segment
from deuteron.store import tables as t
from deuteron.store.transaction import Record, Tx, among

HELD = port_parts.ADDRESSES.label("held")

# Joined to the subnets, it would have MariaDB walk all addresses.
_OF_METADATA_PORTS = sa.select(
    t.ports.c.network_id, t.ports.c.device_id, port_parts.ADDRESSES
).where(among(t.ports.c.device_id), t.ports.c.device_owner == names.METADATA_OWNER)
_SUBNETS = (
    sa.select(
        *columns_for(subnets.Subnet, t.subnets),
        t.networks.c.mtu,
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
_pairs, _parent = t.address_pairs.c, t.ports.alias("parent")
_PARENTS = (
    sa.select(t.port_addresses.c.port_id, _pairs.ip_address, _parent.c.id)
    .join_from(
        t.port_addresses, t.address_pairs, _pairs.ip_address == t.port_addresses.c.ip_address
    )
    .join(_parent, _parent.c.id == _pairs.port_id)
    .where(
        t.port_addresses.c.port_id == t.ports.c.id,
        _parent.c.network_id == t.ports.c.network_id,
        _parent.c.id != t.ports.c.id,
    )
)
_PARENTS_AMONG = _PARENTS.where(among(t.ports.c.id)).order_by(_parent.c.id)
_PORTS = (
    sa.select(
        *columns_for(ports.Port, t.ports),
        t.ports.c.is_external,
        t.networks.c.mtu,
        _FLOATING_IP.label("floating_ip"),
        sa.func.coalesce(t.ports.c.qos_policy_id, t.networks.c.qos_policy_id).label("policy_id"),
        sa.and_(t.ports.c.host == "", _PARENTS.exists()).label("is_virtual"),
        HELD,
        port_parts.GROUPS.label("groups"),
        port_parts.PAIRS.label("allowed"),
    )
    .join_from(t.ports, t.networks)
    .where(among(t.ports.c.id))
)
_SEGMENTS = sa.select(t.segments, t.networks.c.qinq).join_from(t.segments, t.networks)
_SEGMENTS_AMONG = _SEGMENTS.where(among(t.segments.c.id))
_SEGMENTS_OF = _SEGMENTS.where(among(t.segments.c.network_id)).order_by(t.segments.c.position)
_NETWORKS = sa.select(
    t.networks,
    sa.exists()
    .where(t.ports.c.network_id == t.networks.c.id, t.ports.c.is_external == sa.true())
    .label("has_external_ports"),
).where(among(t.networks.c.id))
_COMMUNITIES = (
    sa.select(t.ports.c.network_id, t.ports.c.pvlan_community)
    .where(among(t.ports.c.network_id), t.ports.c.pvlan_community.is_not(None))
    .distinct()
)
_NAMES = (
    sa.select(
        t.ports.c.network_id,
        t.ports.c.dns_name,
        t.published_names.c.zone,
        t.port_addresses.c.ip_address,
        (t.ports.c.project_id != t.networks.c.project_id).label("is_guest"),
    )
    .join_from(t.ports, t.port_addresses)
    .join(t.networks, t.networks.c.id == t.ports.c.network_id)
    .outerjoin(t.published_names, t.published_names.c.id == t.ports.c.id)
    .where(among(t.ports.c.network_id), t.ports.c.dns_name != "", t.ports.c.device_id != "")
)
_gateway = t.ports.alias("gateway")
_HAS_A_WIRE = sa.exists().where(
    _gateway.c.router_id == t.ports.c.router_id,
    _gateway.c.device_owner == names.ROUTER_GATEWAY_OWNER,
    port_segment.physical_network(_gateway).is_not(None),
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


def load_subnets(
    tx: Tx, ids: Collection[str], *, for_dhcp: bool = True
) -> dict[str, subnets.Subnet]:
    """Only DHCP's rows need the address of the metadata port."""
    rows = tx.all_in(_SUBNETS, ids)
    devices = {names.metadata_name(row.network_id) for row in rows if for_dhcp}
    # A port on another network may carry the name too.
    own = (
        joined
        for network_id, device_id, joined in tx.all_in(_OF_METADATA_PORTS, devices)
        if device_id == names.metadata_name(network_id)
    )
    held = sorted((entry for each in own for entry in port_parts.pairs(each)), reverse=True)
    lowest = {subnet_id: address for address, subnet_id in held}
    return {row.id: state(subnets.Subnet, row, metadata_ip=lowest.get(row.id)) for row in rows}


def load_ports(tx: Tx, ids: Collection[str]) -> dict[str, ports.Port]:
    records = tx.all_in(_PORTS, ids)
    addresses = load_addresses(tx, records, for_dhcp=any(r.extra_dhcp_opts for r in records))
    parents: dict[str, dict[str, list[str]]] = defaultdict(dict)
    virtual = [r.id for r in records if r.is_virtual and not names.is_trusted(r.device_owner)]
    for port_id, address, parent_id in dict.fromkeys(tx.all_in(_PARENTS_AMONG, virtual)):
        parents[port_id].setdefault(address, []).append(parent_id)
    shapings = load_shapings(tx, (record.policy_id for record in records))
    wires = _wires(tx, {record.network_id for record in records if record.policy_id})
    surroundings = _surroundings(
        tx, {record.network_id for record in records if record.is_external}
    )
    return {
        record.id: state(
            ports.Port,
            record,
            addresses=addresses[record.id],
            pairs=[(mac, address) for mac, address in port_parts.pairs(record.allowed)],
            security_group_ids=port_parts.groups(record.groups),
            parents=parents[record.id],
            shaping=shapings.get(record.policy_id),
            is_on_a_wire=record.network_id in wires,
            surroundings=surroundings[record.network_id] if record.is_external else None,
        )
        for record in records
    }


def load_groups(tx: Tx, ids: Collection[str]) -> dict[str, security_groups.Group]:
    logged = load_logged(tx, [row.id for row in tx.select(t.security_groups.c.id, ids)])
    return {id_: security_groups.Group(id_, logged[id_]) for id_ in logged}


def load_rules(tx: Tx, ids: Collection[str]) -> dict[str, security_groups.Rule]:
    rules = tx.all_in(_RULES, ids)
    logged = load_logged(tx, {rule.security_group_id for rule in rules})
    return {r.id: state(security_groups.Rule, r, logged=logged[r.security_group_id]) for r in rules}


def load_segments(tx: Tx, ids: Collection[str]) -> dict[str, networks.Segment]:
    return states(networks.Segment, tx.all_in(_SEGMENTS_AMONG, ids))


def load_networks(tx: Tx, ids: Collection[str]) -> dict[str, networks.Network]:
    rows, segments, communities = tx.all_in(_NETWORKS, ids), defaultdict(list), defaultdict(list)
    for segment in tx.all_in(_SEGMENTS_OF, ids):
        segments[segment.network_id].append(state(networks.Segment, segment))
    for network_id, community in tx.all_in(_COMMUNITIES, (row.id for row in rows if row.pvlan)):
        communities[network_id].append(community)
    followed = _followed(tx, ids)
    priorities = load_priorities(tx, set(followed.values()))
    surroundings = _surroundings(tx, [row.id for row in rows if row.has_external_ports])
    return {
        row.id: state(
            networks.Network,
            row,
            segments=segments[row.id],
            router_id=followed.get(row.id),
            priorities=priorities.get(followed.get(row.id, ""), {}),
            surroundings=surroundings.get(row.id),
            communities=communities[row.id],
        )
        for row in rows
    }


def load_names(tx: Tx, network_ids: Collection[str]) -> dict[str, dns.Names]:
    found = defaultdict(list)
    for row in sorted(tx.all_in(_NAMES, network_ids), key=t.address_order):
        found[row.network_id].append(state(dns.NamedAddress, row))
    return {
        n.id: dns.Names(n.id, n.dns_domain, found[n.id]) for n in tx.select(t.networks.c.id, found)
    }


def _followed(tx: Tx, network_ids: Collection[str]) -> dict[str, str]:
    return {row.network_id: row.router_id for row in tx.all_in(_ROUTERS_WITH_CHASSIS, network_ids)}


def _wires(tx: Tx, network_ids: Collection[str]) -> dict[str, str]:
    """The physical network of each that is on just one."""
    segments = tx.grouped(t.segments.c.network_id, network_ids).items()
    return {
        id_: wire for id_, rows in segments if len(rows) == 1 and (wire := rows[0].physical_network)
    }


def _surroundings(tx: Tx, network_ids: Collection[str]) -> dict[str, Surroundings]:
    if not network_ids:
        return {}
    wires, followed = _wires(tx, network_ids), _followed(tx, network_ids)
    hosts = placement.hosts(tx)
    inherited = tx.grouped(t.inherited_chassis.c.network_id, network_ids)
    return {
        row.id: Surroundings(
            row.id,
            wires.get(row.id),
            row.availability_zone_hints,
            row.id in followed,
            hosts,
            {each.id: each.chassis for each in inherited[row.id]},
        )
        for row in tx.select(t.networks.c.id, network_ids)
    }


def load_addresses(
    tx: Tx, records: Collection[Record], *, for_dhcp: bool = False
) -> dict[str, list[tuple[str, subnets.Subnet]]]:
    """Of ports that were selected with `HELD`."""
    held = {record.id: port_parts.addresses(record.held) for record in records}
    subnet_ids = {id_ for entries in held.values() for _, id_ in entries}
    subnet = load_subnets(tx, subnet_ids, for_dhcp=for_dhcp)
    return {port: [(address, subnet[id_]) for address, id_ in held[port]] for port in held}


def load_priorities(tx: Tx, router_ids: Collection[str]) -> dict[str, dict[str, int]]:
    placed = tx.grouped(t.router_chassis.c.router_id, router_ids)
    return {id_: {row.chassis: row.priority for row in rows} for id_, rows in placed.items()}
