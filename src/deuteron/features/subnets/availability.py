"""How full each network's subnets are."""

from collections.abc import Mapping, Sequence
from ipaddress import ip_address, ip_network
from typing import Any

import sqlalchemy as sa

from deuteron.core.db.common_statements import in_list
from deuteron.core.json import Json
from deuteron.core.resources import values as v
from deuteron.core.resources.context import Context
from deuteron.core.resources.declaration import Field, PlainRequest, Resource
from deuteron.features.networks.tables import Network
from deuteron.features.subnets.tables import IP_AVAILABILITY, FreeRange, PortAddress, Subnet

_subnet_id = PortAddress.subnet_id
_USED = sa.select(_subnet_id, sa.func.count()).where(in_list(_subnet_id)).group_by(_subnet_id)
_DETAILS = "ip_availability_details"
_COUNTS = tuple(
    f"{count}_ips_in_{place}"
    for count in ("total", "used")
    for place in ("subnet", "allocation_pool")
)


def _fill(ctx: Context, networks: Mapping[Any, Json]) -> None:
    by_network = ctx.tx.grouped(Subnet.network_id, networks)
    ids = [subnet.id for subnets in by_network.values() for subnet in subnets]
    used = dict(ctx.tx.all_in(_USED, ids))
    free = ctx.tx.grouped(FreeRange.subnet_id, ids)
    for network_id, subnets in by_network.items():
        counted = [_count(subnet, used.get(subnet.id, 0), free[subnet.id]) for subnet in subnets]
        networks[network_id].update(_totals(counted))


def pool_use(subnet: Subnet, free: Sequence[FreeRange]) -> tuple[int, int]:
    """How many addresses its allocation pools have, and how many of those are in use."""
    edges = (
        (ip_address(pool["start"]), ip_address(pool["end"])) for pool in subnet.allocation_pools
    )
    total = sum(int(end) - int(start) + 1 for start, end in edges)
    return total, total - sum(int(span.high, 16) - int(span.low, 16) + 1 for span in free)


def _count(subnet: Subnet, used: int, free: Sequence[FreeRange]) -> Json:
    cidr = ip_network(subnet.cidr)
    in_pools, used_in_pools = pool_use(subnet, free)
    reserved = 2 if cidr.version == 4 and cidr.num_addresses > 2 else 0
    counts = cidr.num_addresses - reserved, in_pools, used, used_in_pools
    return {
        "subnet_id": subnet.id,
        "subnet_name": subnet.name,
        "ip_version": subnet.ip_version,
        "cidr": subnet.cidr,
        "used_ips": used,
        "total_ips": in_pools or cidr.num_addresses,
        _DETAILS: dict(zip(_COUNTS, counts, strict=True)),
    }


def _totals(subnets: list[Json]) -> Json:
    return {
        "subnet_ip_availability": subnets,
        **{name: sum(subnet[name] for subnet in subnets) for name in ("used_ips", "total_ips")},
        _DETAILS: {name: sum(subnet[_DETAILS][name] for subnet in subnets) for name in _COUNTS},
    }


def _narrow(network: Json, filters: Mapping[str, Sequence[Any]]) -> None:
    if "ip_version" in filters and "subnet_ip_availability" in network:
        subnets = network["subnet_ip_availability"]
        totals = _totals([s for s in subnets if s["ip_version"] in filters["ip_version"]])
        network.update({name: value for name, value in totals.items() if name in network})


def _has_version(versions: Sequence[int]) -> sa.ColumnElement[bool]:
    subnets = Subnet.table.c
    return Network.id.in_(sa.select(subnets.network_id).where(subnets.ip_version.in_(versions)))


IP_AVAILABILITIES: Resource[Network, PlainRequest] = Resource(
    IP_AVAILABILITY,
    "network_ip_availabilities",
    "network-ip-availabilities",
    (
        Field("network_id", v.UUID, source=Network.id),
        Field("network_name", v.TEXT, source=Network.name),
        Field("project_id", v.TEXT),
        Field("tenant_id", v.TEXT, source=Network.project_id),
        Field("ip_version", v.IP_VERSION, where=_has_version),
        Field("total_ips", v.NON_NEGATIVE, fill=_fill),
        Field("used_ips", v.NON_NEGATIVE, fill=_fill),
        Field("subnet_ip_availability", v.list_of(v.OBJECT), fill=_fill),
        Field(_DETAILS, v.OBJECT, fill=_fill),
    ),
    narrow=_narrow,
)
