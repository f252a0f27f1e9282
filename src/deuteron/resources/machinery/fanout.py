"""Whose NB rows, besides a resource's own, follow a change to it.

This is the mirror image of `ovn/loaders/`: whatever a loader reads from another resource must be
listed here. The property test of API histories fails when the two drift apart.
"""

from collections.abc import Callable, Collection, Iterable
from typing import Any, NamedTuple

import sqlalchemy as sa

from deuteron.model import names
from deuteron.model.keys import GLOBAL_KEY, Key, KeyKind
from deuteron.store import tables as t
from deuteron.store.transaction import Record, Tx, among

# Turns the value of a changed record's column into the ids of keys.
_Reach = Callable[[Tx, str], Iterable[str]]

_source: sa.BindParameter[str] = sa.bindparam("source")
_ports, _addresses, _rules = t.ports.c, t.port_addresses.c, t.security_group_rules.c


def _ids(column: sa.Column[Any], equals: sa.Column[Any], *conditions: Any) -> _Reach:
    statement = sa.select(column).where(equals == _source, *conditions)
    return lambda tx, source: tx.values(statement, source=source)


def _itself(_tx: Tx, id_: str) -> list[str]:
    return [id_]


def _forwardings_of_router(tx: Tx, router_id: str) -> Iterable[str]:
    ids = _FLOATING_IPS_OF_ROUTER(tx, router_id)
    for row in tx.select(t.port_forwardings.c.floatingip_id, ids):
        yield from forwarding_ids(row)


def _shared_forwardings(tx: Tx, floating_ip_id: str) -> Iterable[str]:
    rows = tx.select(t.port_forwardings.c.floatingip_id, [floating_ip_id])
    return (forwarding_ids(row)[0] for row in rows if row.external_low == row.external_high)


def forwarding_ids(row: Record) -> list[str]:
    return names.forwarding_ids(
        row.floatingip_id, row.protocol, row.external_low, row.external_high
    )


_SUBNETS_OF_NETWORK = _ids(t.subnets.c.id, t.subnets.c.network_id)
_PORTS_WITH_DHCP_ROWS = _ids(_ports.id, _ports.network_id, _ports.has_dhcp_opts)
_LOCAL_PORTS = _ids(
    _ports.id,
    _ports.network_id,
    _ports.device_owner.in_([names.METADATA_OWNER, names.HEALTH_MONITOR_OWNER]),
)
_PORTS_OF_SUBNET = _ids(_addresses.port_id, _addresses.subnet_id)
_PORTS_OF_POOL = _ids(
    _addresses.port_id, t.subnets.c.subnetpool_id, t.subnets.c.id == _addresses.subnet_id
)
_RULES_OF_GROUP = _ids(_rules.id, _rules.security_group_id)
_ROUTERS_ON_NETWORK = _ids(_ports.router_id, _ports.network_id, _ports.router_id.is_not(None))
_NETWORKS_BEHIND_ROUTER = _ids(
    _ports.network_id, _ports.router_id, _ports.device_owner != names.ROUTER_GATEWAY_OWNER
)
_FLOATING_IPS_OF_ROUTER = _ids(t.floatingips.c.id, t.floatingips.c.router_id)
_PORTS_OF_NETWORK = _ids(_ports.id, _ports.network_id)
_FLOATING_IPS_OF_NETWORK = _ids(t.floatingips.c.id, t.floatingips.c.floating_network_id)
_EXTERNAL_PORTS = _ids(_ports.id, _ports.network_id, _ports.is_external == sa.true())
_NETWORKS_OF_POLICY = _ids(t.networks.c.id, t.networks.c.qos_policy_id)
_HOLDERS = (
    sa.select(_addresses.port_id)
    .join(t.subnets)
    .where(among(_addresses.ip_address), t.subnets.c.network_id == _source)
)


def _through(first: _Reach, then: _Reach) -> _Reach:
    return lambda tx, source: (id_ for each in first(tx, source) for id_ in then(tx, each))


def _the_cloud(_tx: Tx, _id: str) -> list[str]:
    return [GLOBAL_KEY.id]


class _Edge(NamedTuple):
    table: sa.Table
    # Empty: any change.
    fields: set[str]
    reaches: KeyKind
    ids: _Reach
    # The column whose value `ids` is given, unless that is null.
    source: str = "id"
    applies: Callable[[Record], bool] = lambda _record: True


def _is_metadata_port(port: Record) -> bool:
    return bool(port.device_owner == names.METADATA_OWNER)


def _is_interface(port: Record) -> bool:
    return bool(port.router_id and port.device_owner != names.ROUTER_GATEWAY_OWNER)


def _is_gateway(port: Record) -> bool:
    return bool(port.device_owner == names.ROUTER_GATEWAY_OWNER)


def _is_external(port: Record) -> bool:
    return bool(port.is_external)


def _has_name(port: Record) -> bool:
    return bool(port.dns_name and port.device_id)


def _in_community(port: Record) -> bool:
    return port.pvlan_community is not None


def _shaped(reaches: KeyKind, table: sa.Table, on_network: _Reach) -> tuple[_Edge, ...]:
    """Each has a QoS policy of its own, or its network's."""
    return (
        _Edge(t.qos_policies, {"rules"}, reaches, _ids(table.c.id, table.c.qos_policy_id)),
        _Edge(t.qos_policies, {"rules"}, reaches, _through(_NETWORKS_OF_POLICY, on_network)),
        _Edge(t.networks, {"qos_policy_id"}, reaches, on_network),
    )


_NAMING = {"dns_name", "dns_domain", "device_id", "fixed_ips"}
# DHCP routes metadata requests to the metadata port's address.
_ROUTE = {"fixed_ips", "device_owner", "device_id"}
_GATEWAYS = {"gateways", "chassis"}

_EDGES = (
    _Edge(t.networks, {"mtu"}, KeyKind.SUBNET, _SUBNETS_OF_NETWORK),
    _Edge(t.networks, {"mtu"}, KeyKind.PORT, _PORTS_WITH_DHCP_ROWS),
    _Edge(t.networks, {"mtu"}, KeyKind.PORT, _LOCAL_PORTS),
    _Edge(t.networks, {"mtu", "segments"}, KeyKind.ROUTER, _ROUTERS_ON_NETWORK),
    _Edge(t.subnets, {"enable_dhcp", "subnetpool_id"}, KeyKind.PORT, _PORTS_OF_SUBNET),
    _Edge(t.subnets, set(), KeyKind.PORT, _PORTS_WITH_DHCP_ROWS, "network_id"),
    _Edge(t.subnets, {"gateway_ip"}, KeyKind.ROUTER, _ROUTERS_ON_NETWORK, "network_id"),
    _Edge(t.subnetpools, {"address_scope_id"}, KeyKind.PORT, _PORTS_OF_POOL),
    _Edge(t.ports, _ROUTE, KeyKind.SUBNET, _SUBNETS_OF_NETWORK, "network_id", _is_metadata_port),
    _Edge(t.ports, _ROUTE, KeyKind.PORT, _PORTS_WITH_DHCP_ROWS, "network_id", _is_metadata_port),
    _Edge(t.ports, set(), KeyKind.ROUTER, _itself, "router_id"),
    _Edge(
        t.ports,
        {"fixed_ips"},
        KeyKind.FLOATING_IP,
        _FLOATING_IPS_OF_ROUTER,
        "router_id",
        _is_gateway,
    ),
    _Edge(t.ports, {"router_id"}, KeyKind.NETWORK, _itself, "network_id", _is_interface),
    _Edge(t.routers, {"interfaces"}, KeyKind.FORWARDING, _forwardings_of_router),
    _Edge(t.routers, _GATEWAYS, KeyKind.NETWORK, _NETWORKS_BEHIND_ROUTER),
    _Edge(t.routers, _GATEWAYS, KeyKind.FLOATING_IP, _FLOATING_IPS_OF_ROUTER),
    _Edge(t.floatingips, {"port_id"}, KeyKind.PORT, _itself, "port_id"),
    _Edge(t.floatingips, set(), KeyKind.FORWARDING, _shared_forwardings),
    _Edge(t.security_groups, {"stateful", "logs"}, KeyKind.SECURITY_GROUP_RULE, _RULES_OF_GROUP),
    _Edge(t.logs, set(), KeyKind.GLOBAL, _the_cloud),
    *_shaped(KeyKind.PORT, t.ports, _PORTS_OF_NETWORK),
    *_shaped(KeyKind.FLOATING_IP, t.floatingips, _FLOATING_IPS_OF_NETWORK),
    *_shaped(KeyKind.ROUTER, t.routers, _ROUTERS_ON_NETWORK),
    _Edge(t.networks, {"segments"}, KeyKind.PORT, _PORTS_OF_NETWORK),
    _Edge(t.networks, {"segments"}, KeyKind.FLOATING_IP, _FLOATING_IPS_OF_NETWORK),
    _Edge(
        t.networks,
        {"mtu"},
        KeyKind.PORT,
        _ids(_ports.id, _ports.network_id, _ports.card_host.is_not(None)),
    ),
    _Edge(
        t.networks, {"dns_domain"}, KeyKind.DNS, _itself, applies=lambda row: bool(row.dns_domain)
    ),
    _Edge(t.ports, _NAMING, KeyKind.DNS, _itself, "network_id", _has_name),
    _Edge(t.ports, {"pvlan_community"}, KeyKind.NETWORK, _itself, "network_id", _in_community),
    _Edge(t.ports, {"is_external"}, KeyKind.NETWORK, _itself, "network_id", _is_external),
    _Edge(t.ports, {"router_id"}, KeyKind.PORT, _EXTERNAL_PORTS, "network_id", _is_interface),
    _Edge(t.routers, _GATEWAYS, KeyKind.PORT, _through(_NETWORKS_BEHIND_ROUTER, _EXTERNAL_PORTS)),
)


def mark_dependents(
    tx: Tx, table: sa.Table, versions: Collection[Record], changed: Collection[str] | None
) -> None:
    """`versions`: the record before and after. `changed` is None when it comes or goes."""
    if table is t.port_forwardings:
        tx.marked.update(
            Key(KeyKind.FORWARDING, i) for row in versions for i in forwarding_ids(row)
        )
    for edge in _EDGES:
        if edge.table is not table or not any(map(edge.applies, versions)):
            continue
        if changed is None or not edge.fields or not edge.fields.isdisjoint(changed):
            for source in {getattr(record, edge.source) for record in versions} - {None}:
                tx.marked.update(Key(edge.reaches, id_) for id_ in edge.ids(tx, source))


def mark_holders(tx: Tx, network_id: str, addresses: Collection[str]) -> None:
    """A port whose address is in another's address pairs is virtual."""
    tx.marked.update(
        Key(KeyKind.PORT, id_) for (id_,) in tx.all_in(_HOLDERS, addresses, source=network_id)
    )


def mark_external_ports(tx: Tx) -> None:
    """Their chassis are chosen from all gateway hosts."""
    for port in tx.select(_ports.is_external, [True]):
        tx.marked.update((Key(KeyKind.PORT, port.id), Key(KeyKind.NETWORK, port.network_id)))
