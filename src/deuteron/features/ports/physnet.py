"""The segment that a port is on, as SQL expressions."""

from typing import Any

import sqlalchemy as sa

from deuteron.features.networks.tables import Segment
from deuteron.features.subnets.tables import PortAddress, Subnet


def physical_network(port: sa.FromClause) -> sa.ColumnElement[Any]:
    """That of its addresses' segment on a routed network, else that of the network's first."""
    held, subnet = PortAddress.table.alias(), Subnet.table.alias()
    first, segment = Segment.table.alias(), Segment.table.alias()
    by_address = (
        sa.select(sa.func.min(subnet.c.segment_id))
        .join_from(held, subnet, subnet.c.id == held.c.subnet_id)
        .where(held.c.port_id == port.c.id)
    )
    by_position = sa.select(first.c.id).where(
        first.c.network_id == port.c.network_id, first.c.position == 0
    )
    choices = (each.correlate(port).scalar_subquery() for each in (by_address, by_position))
    chosen = sa.select(segment.c.physical_network).where(
        segment.c.network_id == port.c.network_id, segment.c.id == sa.func.coalesce(*choices)
    )
    return chosen.correlate(port).scalar_subquery()
