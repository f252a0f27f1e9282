"""Adds segments to a network, and removes them. The network's row is their lock."""

from dataclasses import replace

import sqlalchemy as sa

from deuteron.core.errors import Conflict, bad_request
from deuteron.core.resources import records
from deuteron.core.resources.context import Context
from deuteron.core.resources.declaration import PlainRequest
from deuteron.features.networks import segments
from deuteron.features.networks.options import SegmentOptions
from deuteron.features.networks.tables import NETWORK, SEGMENT_LIST, Network, Segment
from deuteron.features.ports.tables import Port
from deuteron.features.routers import placement
from deuteron.features.routers.tables import GATEWAYS, ROUTER
from deuteron.features.subnets.tables import Subnet

_MOST_SEGMENTS = 1000
_BOUND = sa.select(sa.func.count()).where(
    Port.network_id == sa.bindparam("network"), Port.segment_id == sa.bindparam("segment")
)


def create(ctx: Context, request: PlainRequest) -> Segment:
    segment = Segment().updated_from(request)
    network = records.lock(ctx, NETWORK, segment.network_id)
    wanted = segments.checked(ctx, {f"provider:{name}": value for name, value in request.items()})
    (chosen,) = segments.allocate(ctx, network.project_id, [wanted])
    others = segments.of_network(ctx, network.id)
    if len(others) >= _MOST_SEGMENTS:
        raise bad_request("segment", f"A network has at most {_MOST_SEGMENTS} segments")
    segments.fitting_mtu(ctx.options(SegmentOptions), [chosen], network.mtu)
    segments.check_inner_tags(network, [chosen])
    segment = segments.store(
        ctx, network, chosen, replace(segment, position=len(others), revision_number=1)
    )
    _follow(ctx, network, is_first=not others)
    return segment


def delete(ctx: Context, segment: Segment) -> None:
    reason = ""
    if subnets := ctx.tx.select(Subnet.segment_id, [segment.id]):
        reason = (
            f"The segment is still associated with subnet(s) {', '.join(s.id for s in subnets)}"
        )
    elif bound := ctx.tx.values(_BOUND, network=segment.network_id, segment=segment.id)[0]:
        reason = f"The segment is still bound with {bound} port(s)"
    if reason:
        raise Conflict("SegmentInUse", f"Segment '{segment.id}' cannot be deleted: {reason}.")
    segments.remove(ctx, segment)
    for position, other in enumerate(segments.of_network(ctx, segment.network_id)):
        ctx.tx.set_value(Segment.position, other.id, position)
    _follow(
        ctx,
        records.get(ctx.elevated(), NETWORK, segment.network_id),
        is_first=segment.position == 0,
    )


def _follow(ctx: Context, network: Network, *, is_first: bool) -> None:
    records.revise(ctx, NETWORK, network, SEGMENT_LIST)
    # Gateways whose subnets have no segment go where the first one is.
    if is_first and network.external:
        placements = placement.refill_all(ctx)
        for router in placements.routers.values():
            records.touch(ctx, ROUTER, router, GATEWAYS)
