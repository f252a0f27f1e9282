from collections.abc import Iterable
from dataclasses import replace
from typing import Self

import sqlalchemy as sa

from deuteron.core.db.rows import (
    ADDRESS,
    MAC,
    NAME,
    SORTABLE_ADDRESS,
    WORD,
    Column,
    OwnedRow,
    StandardRow,
    TableRow,
    column,
    json_list,
    primary_id,
    reference,
    tag_table,
)
from deuteron.core.keys import KeyKind
from deuteron.core.ovn import tables as nb_tables
from deuteron.core.resources.kind import Kind, is_own
from deuteron.features.ids import (
    AddressScopeId,
    NetworkId,
    PortId,
    SegmentId,
    SubnetId,
    SubnetPoolId,
)
from deuteron.features.networks.tables import NETWORK, Network
from deuteron.features.rbac.tables import EXTERNAL, SHARED, granted, is_own_or_shared


class AddressScope(OwnedRow, table="address_scopes"):
    id: Column[AddressScopeId] = primary_id()
    name: Column[str] = column(NAME)
    ip_version: Column[int] = column(sa.Integer)


class SubnetPool(StandardRow, table="subnetpools"):
    id: Column[SubnetPoolId] = primary_id()
    name: Column[str] = column(NAME)
    ip_version: Column[int] = column(sa.Integer)
    prefixes: Column[list[str]] = json_list()
    default_prefixlen: Column[int] = column(sa.Integer)
    min_prefixlen: Column[int] = column(sa.Integer)
    max_prefixlen: Column[int] = column(sa.Integer)
    default_quota: Column[int | None] = column(sa.Integer, null=True)
    is_default: Column[bool] = column(sa.Boolean)
    # The IP version whose default pool this is.
    default_for: Column[int | None] = column(sa.Integer, null=True, unique=True)
    address_scope_id: Column[AddressScopeId | None] = reference(
        "address_scopes", null=True, index=True
    )


class Subnet(StandardRow, table="subnets"):
    id: Column[SubnetId] = primary_id()
    name: Column[str] = column(NAME)
    network_id: Column[NetworkId] = reference("networks", index=True)
    subnetpool_id: Column[SubnetPoolId | None] = reference("subnetpools", null=True, index=True)
    ip_version: Column[int] = column(sa.Integer)
    cidr: Column[str] = column(ADDRESS)
    gateway_ip: Column[str | None] = column(ADDRESS, null=True)
    enable_dhcp: Column[bool] = column(sa.Boolean)
    ipv6_ra_mode: Column[str | None] = column(WORD, null=True)
    ipv6_address_mode: Column[str | None] = column(WORD, null=True)
    allocation_pools: Column[list[dict[str, str]]] = json_list()
    dns_nameservers: Column[list[str]] = json_list()
    host_routes: Column[list[dict[str, str]]] = json_list()
    service_types: Column[list[str]] = json_list()
    dhcp_mac: Column[str] = column(MAC)
    # Where the search for a free address goes on.
    next_address: Column[str] = column(SORTABLE_ADDRESS)
    # Other features keep these.
    segment_id: Column[SegmentId | None] = reference("segments", null=True, index=True)
    dns_publish_fixed_ip: Column[bool] = column(sa.Boolean)
    leak_routes: Column[bool] = column(sa.Boolean, server_default=sa.false(), index=True)

    @property
    def is_automatic(self) -> bool:
        """A guest derives its address from its MAC."""
        return not {self.ipv6_address_mode, self.ipv6_ra_mode}.isdisjoint(AUTOMATIC_MODES)

    def with_routes(self, routes: Iterable[dict[str, str]]) -> Self:
        """In Neutron's order, which its DHCP row repeats. Older rows keep theirs until then."""
        return replace(
            self, host_routes=sorted(routes, key=lambda r: (r["destination"], r["nexthop"]))
        )

    def with_prefix(self, address: str) -> str:
        return f"{address}/{self.cidr.partition('/')[2]}"


class FreeRange(TableRow, table="free_ranges"):
    subnet_id: Column[SubnetId] = reference("subnets", cascade=True, primary_key=True)
    high: Column[str] = column(SORTABLE_ADDRESS, primary_key=True)
    low: Column[str] = column(SORTABLE_ADDRESS)


class PortAddress(TableRow, table="port_addresses"):
    subnet_id: Column[SubnetId] = reference("subnets", primary_key=True)
    ip_address: Column[str] = column(ADDRESS, primary_key=True, index=True)
    port_id: Column[PortId] = reference("ports", index=True)
    # Null if it was adopted, or given by an older release. The port's creation then stands for it.
    held_since: Column[float | None] = column(sa.Double, null=True)


def address_order(row: PortAddress) -> str:
    """The order in which Neutron shows and writes a port's addresses: as text."""
    return row.ip_address


AUTOMATIC_MODES = ("slaac", "dhcpv6-stateless")
SUBNET_KEY = KeyKind("subnet", nb_tables.DHCP_OPTIONS)

SUBNET = Kind(
    "subnet",
    Subnet.id,
    ("SubnetNotFound", "Subnet {id} could not be found."),
    is_own(Subnet) | granted(Subnet.network_id, SHARED, EXTERNAL),
    key_kind=SUBNET_KEY,
    tags=tag_table(Subnet),
)

ADDRESS_SCOPE = Kind(
    "address_scope",
    AddressScope.id,
    ("AddressScopeNotFound", "Address scope {id} could not be found."),
    is_own_or_shared(AddressScope),
)

SUBNETPOOL = Kind(
    "subnetpool",
    SubnetPool.id,
    ("SubnetPoolNotFound", "Subnet pool {id} could not be found."),
    is_own_or_shared(SubnetPool),
    tags=tag_table(SubnetPool),
)

IP_AVAILABILITY = Kind("network_ip_availability", Network.id, NETWORK.missing, NETWORK.visible)
