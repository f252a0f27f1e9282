"""Reads what belongs to a port, whichever project asks."""

import sqlalchemy as sa

from deuteron.core import names
from deuteron.core.resources.context import Context
from deuteron.features.ids import NetworkId, SegmentId
from deuteron.features.networks import segments
from deuteron.features.networks.tables import Network, Segment
from deuteron.features.ports.tables import Port
from deuteron.features.subnets.tables import PortAddress, Subnet

_SEGMENTS_OF_ADDRESSES = (
    sa.select(Subnet.segment_id)
    .join(PortAddress.table)
    .where(PortAddress.port_id == sa.bindparam("port"))
)


def network_of(ctx: Context, port: Port) -> Network:
    (network,) = ctx.tx.select(Network.id, [port.network_id])
    return network


def addresses_of(ctx: Context, *ports: Port) -> list[PortAddress]:
    return ctx.tx.select(PortAddress.port_id, [port.id for port in ports])


def subnets_of(ctx: Context, *ports: Port) -> list[Subnet]:
    return ctx.tx.select(Subnet.id, {row.subnet_id for row in addresses_of(ctx, *ports)})


def address_segments(ctx: Context, port: Port) -> set[SegmentId | None]:
    """Those of its addresses' subnets. None stands for a subnet that is on no segment."""
    return set(ctx.tx.values(_SEGMENTS_OF_ADDRESSES, port=port.id))


def possible_segments(ctx: Context, port: Port) -> list[Segment]:
    """On a routed network, a port with addresses can be only on their segment."""
    carriers = segments.of_network(ctx, port.network_id)
    routed_to = address_segments(ctx, port) if carriers[1:] else set()
    return [segment for segment in carriers if segment.id in routed_to] or carriers


def metadata_ports(ctx: Context, network_id: NetworkId) -> list[Port]:
    """Users can give any port the same device id."""
    ports = ctx.tx.select(Port.device_id, [names.metadata_name(network_id)])
    own = network_id, names.METADATA_OWNER
    return [port for port in ports if (port.network_id, port.device_owner) == own]
