"""Reads which subnets and prefixes connections join."""

import functools
from collections.abc import Iterable, Sequence
from ipaddress import ip_network
from typing import NamedTuple

import sqlalchemy as sa

from deuteron.core.db.common_statements import in_list
from deuteron.core.db.rows import split
from deuteron.core.db.transaction import Tx
from deuteron.features.ids import RouterId, SubnetId
from deuteron.features.vpn.tables import EndpointGroupId, GroupEndpoint, SiteConnection, VpnService

_OF_ROUTERS = (
    sa.select(SiteConnection.table, VpnService.table)
    .join_from(SiteConnection.table, VpnService.table)
    .where(in_list(VpnService.router_id))
)


class Ends(NamedTuple):
    connection: SiteConnection
    service: VpnService
    local_subnet_ids: list[SubnetId]
    # Without host bits.
    peer_cidrs: list[str]


def of_routers(tx: Tx, router_ids: Iterable[RouterId]) -> list[Ends]:
    found = (
        split(row, SiteConnection, VpnService)[:2] for row in tx.all_in(_OF_ROUTERS, router_ids)
    )
    return of(tx, sorted(found, key=lambda pair: pair[0].id))


def of(tx: Tx, pairs: Sequence[tuple[SiteConnection, VpnService]]) -> list[Ends]:
    group_ids = {
        id_ for each, _ in pairs for id_ in (each.local_ep_group_id, each.peer_ep_group_id) if id_
    }
    groups = tx.grouped(GroupEndpoint.group_id, group_ids)

    def members(id_: EndpointGroupId | None) -> list[str]:
        return [row.endpoint for row in groups[id_]] if id_ else []

    return [
        Ends(
            connection,
            service,
            [service.subnet_id]
            if service.subnet_id
            else [*map(SubnetId, members(connection.local_ep_group_id))],
            [
                *map(
                    without_host_bits, connection.peer_cidrs or members(connection.peer_ep_group_id)
                )
            ],
        )
        for connection, service in pairs
    ]


@functools.lru_cache(4096)
def without_host_bits(cidr: str) -> str:
    return str(ip_network(cidr, strict=False))
