"""Reads from SQL the state that each projection needs, for many keys at once.

What a loader reads from another resource must also be listed in `resources/machinery/fanout.py`.
"""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, NamedTuple, TypeVar

import sqlalchemy as sa

from deuteron.config.settings import RowSettings
from deuteron.model import names
from deuteron.model.keys import KeyKind
from deuteron.ovn.rows import networks, ports, routers, security_groups, subnets
from deuteron.ovn.rows.row import DesiredRow
from deuteron.store import tables as t
from deuteron.store.transaction import Record, Tx, among

T = TypeVar("T")


class Projection(NamedTuple):
    # A resource that is gone is left out.
    load: Callable[[Tx, Collection[str]], Mapping[str, Any]]
    project: Callable[[Any, RowSettings], list[DesiredRow]]


def _state(state_type: type[T], record: Record, **extra: Any) -> T:
    """The state's fields are the record's columns of the same names, and `extra`."""
    fields = state_type.__dataclass_fields__  # type: ignore[attr-defined]
    own = {name: getattr(record, name) for name in fields if name not in extra}
    return state_type(**own, **extra)


def _states(state_type: type[T], records: Iterable[Record]) -> dict[str, T]:
    return {record.id: _state(state_type, record) for record in records}


def _plain(state_type: type[T], table: sa.Table) -> Callable[[Tx, Collection[str]], dict[str, T]]:
    return lambda tx, ids: _states(state_type, tx.select(table.c.id, ids))


def _networks(tx: Tx, ids: Collection[str]) -> dict[str, networks.Network]:
    segments = tx.grouped(t.segments.c.network_id, ids)
    return {
        row.id: _state(
            networks.Network,
            row,
            segments=list(_states(networks.Segment, segments[row.id]).values()),
        )
        for row in tx.select(t.networks.c.id, ids)
    }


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
_PORTS = (
    sa.select(t.ports, t.networks.c.mtu).join_from(t.ports, t.networks).where(among(t.ports.c.id))
)
_RULES = (
    sa.select(t.security_group_rules, t.security_groups.c.stateful)
    .join(t.security_groups, t.security_groups.c.id == t.security_group_rules.c.security_group_id)
    .where(among(t.security_group_rules.c.id))
)


def _subnets(tx: Tx, ids: Collection[str]) -> dict[str, subnets.Subnet]:
    return _states(subnets.Subnet, tx.all_in(_SUBNETS, ids))


def _ports(tx: Tx, ids: Collection[str]) -> dict[str, ports.Port]:
    records = tx.all_in(_PORTS, ids)
    ids = [record.id for record in records]
    addresses = tx.grouped(t.port_addresses.c.port_id, ids)
    groups = tx.grouped(t.port_security_groups.c.port_id, ids)
    pairs = tx.grouped(t.address_pairs.c.port_id, ids)
    subnet = _subnets(tx, {row.subnet_id for rows in addresses.values() for row in rows})
    return {
        record.id: _state(
            ports.Port,
            record,
            addresses=[
                (row.ip_address, subnet[row.subnet_id])
                for row in sorted(addresses[record.id], key=t.address_order)
            ],
            pairs=[(row.mac_address, row.ip_address) for row in pairs[record.id]],
            security_group_ids=[row.security_group_id for row in groups[record.id]],
        )
        for record in records
    }


PROJECTIONS = {
    KeyKind.GLOBAL: Projection(lambda _tx, ids: dict.fromkeys(ids), security_groups.global_rows),
    KeyKind.NETWORK: Projection(_networks, networks.network_rows),
    KeyKind.SEGMENT: Projection(_plain(networks.Segment, t.segments), networks.segment_rows),
    KeyKind.SUBNET: Projection(_subnets, subnets.subnet_rows),
    KeyKind.ROUTER: Projection(_plain(routers.Router, t.routers), routers.router_rows),
    KeyKind.ADDRESS_GROUP: Projection(
        _plain(security_groups.AddressGroup, t.address_groups), security_groups.address_group_rows
    ),
    KeyKind.SECURITY_GROUP: Projection(
        _plain(security_groups.Group, t.security_groups), security_groups.group_rows
    ),
    KeyKind.SECURITY_GROUP_RULE: Projection(
        lambda tx, ids: _states(security_groups.Rule, tx.all_in(_RULES, ids)),
        security_groups.rule_rows,
    ),
    KeyKind.PORT: Projection(_ports, ports.port_rows),
}
