"""Whose NB rows, besides a resource's own, follow a change to it.

This is the mirror image of `ovn/loaders.py`: whatever a loader reads from another resource must
be listed here. The property test of API histories fails when the two drift apart.
"""

from collections.abc import Callable, Collection
from typing import Any, NamedTuple

import sqlalchemy as sa

from deuteron.model import names
from deuteron.model.keys import Key, KeyKind
from deuteron.store import tables as t
from deuteron.store.transaction import Record, Tx

_source: sa.BindParameter[str] = sa.bindparam("source")
_ports, _addresses, _rules = t.ports.c, t.port_addresses.c, t.security_group_rules.c

_SUBNETS_OF_NETWORK = sa.select(t.subnets.c.id).where(t.subnets.c.network_id == _source)
_PORTS_OF_NETWORK = sa.select(_ports.id).where(_ports.network_id == _source)
_PORTS_WITH_DHCP_ROWS = _PORTS_OF_NETWORK.where(_ports.has_dhcp_opts)
_PORTS_WITH_AN_MTU = _PORTS_OF_NETWORK.where(
    _ports.device_owner.in_([names.METADATA_OWNER, names.HEALTH_MONITOR_OWNER])
    | _ports.router_id.is_not(None)
)
_PORTS_OF_SUBNET = sa.select(_addresses.port_id).where(_addresses.subnet_id == _source)
_PORTS_OF_POOL = (
    sa.select(_addresses.port_id).join(t.subnets).where(t.subnets.c.subnetpool_id == _source)
)
_RULES_OF_GROUP = sa.select(_rules.id).where(_rules.security_group_id == _source)


class _Edge(NamedTuple):
    table: sa.Table
    # Empty: any change.
    fields: set[str]
    reaches: KeyKind
    ids: sa.Select[Any]
    # The column whose value the query is given.
    source: str = "id"
    applies: Callable[[Record], bool] = lambda _record: True


def _is_metadata_port(port: Record) -> bool:
    return bool(port.device_owner == names.METADATA_OWNER)


# DHCP routes metadata requests to the metadata port's address.
_ROUTE = {"fixed_ips", "device_owner", "device_id"}

_EDGES = (
    _Edge(t.networks, {"mtu"}, KeyKind.SUBNET, _SUBNETS_OF_NETWORK),
    _Edge(t.networks, {"mtu"}, KeyKind.PORT, _PORTS_WITH_DHCP_ROWS),
    _Edge(t.networks, {"mtu"}, KeyKind.PORT, _PORTS_WITH_AN_MTU),
    _Edge(t.subnets, {"enable_dhcp", "subnetpool_id"}, KeyKind.PORT, _PORTS_OF_SUBNET),
    _Edge(t.subnetpools, {"address_scope_id"}, KeyKind.PORT, _PORTS_OF_POOL),
    _Edge(t.subnets, set(), KeyKind.PORT, _PORTS_WITH_DHCP_ROWS, "network_id"),
    _Edge(t.ports, _ROUTE, KeyKind.SUBNET, _SUBNETS_OF_NETWORK, "network_id", _is_metadata_port),
    _Edge(t.ports, _ROUTE, KeyKind.PORT, _PORTS_WITH_DHCP_ROWS, "network_id", _is_metadata_port),
    _Edge(t.security_groups, {"stateful"}, KeyKind.SECURITY_GROUP_RULE, _RULES_OF_GROUP),
)


def mark_dependents(
    tx: Tx, table: sa.Table, versions: Collection[Record], changed: Collection[str] | None
) -> None:
    """`versions`: the record before and after. `changed` is None when it comes or goes."""
    for edge in _EDGES:
        if edge.table is not table or not any(map(edge.applies, versions)):
            continue
        if changed is None or not edge.fields or not edge.fields.isdisjoint(changed):
            ids = tx.values(edge.ids, source=getattr(next(iter(versions)), edge.source))
            tx.marked.update(Key(edge.reaches, id_) for id_ in ids)
