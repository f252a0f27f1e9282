"""Segments as a resource of their own. The network's row is their lock."""

import sqlalchemy as sa

from deuteron.config.features import Feature
from deuteron.model.errors import Conflict, bad_request
from deuteron.resources.kinds import NETWORK, ROUTER, SEGMENT
from deuteron.resources.machinery import records
from deuteron.resources.machinery import values as v
from deuteron.resources.machinery.context import Context, Json
from deuteron.resources.machinery.declaration import ALWAYS, ON_CREATE, REQUIRED, Field, Resource
from deuteron.resources.machinery.standard import standard
from deuteron.resources.networks import segments
from deuteron.resources.routers import placement
from deuteron.store import tables as t
from deuteron.store.transaction import Record

_MOST_SEGMENTS = 1000
_BOUND = sa.select(sa.func.count()).where(
    t.ports.c.network_id == sa.bindparam("network"), t.ports.c.segment_id == sa.bindparam("segment")
)


def _create(ctx: Context, values: Json) -> Record:
    network = records.lock(ctx, NETWORK, values["network_id"])
    wanted = segments.checked(ctx, {f"provider:{name}": value for name, value in values.items()})
    (chosen,) = segments.allocate(ctx, network.project_id, [wanted])
    others = segments.of_network(ctx, network.id)
    if len(others) >= _MOST_SEGMENTS:
        raise bad_request("segment", f"A network has at most {_MOST_SEGMENTS} segments")
    segments.fitting_mtu(ctx.settings.segments, [chosen], network.mtu)
    segments.check_inner_tags(network._asdict(), [chosen])
    segment = segments.store(
        ctx, network, chosen, {**values, "position": len(others), "revision_number": 1}
    )
    _follow(ctx, network, is_first=not others)
    return segment


def _delete(ctx: Context, segment: Record) -> None:
    reason = ""
    if subnets := ctx.tx.select(t.subnets.c.segment_id, [segment.id]):
        reason = (
            f"The segment is still associated with subnet(s) {', '.join(s.id for s in subnets)}"
        )
    elif bound := ctx.tx.values(_BOUND, network=segment.network_id, segment=segment.id)[0]:
        reason = f"The segment is still bound with {bound} port(s)"
    if reason:
        raise Conflict("SegmentInUse", f"Segment '{segment.id}' cannot be deleted: {reason}.")
    records.remove(ctx, SEGMENT, segment)
    for position, other in enumerate(segments.of_network(ctx, segment.network_id)):
        ctx.tx.update(t.segments, other.id, position=position)
    _follow(
        ctx,
        records.get(ctx.elevated(), NETWORK, segment.network_id),
        is_first=segment.position == 0,
    )


def _follow(ctx: Context, network: Record, *, is_first: bool) -> None:
    records.change(ctx, NETWORK, network, also=["segments"])
    # Gateways whose subnets have no segment go where the first one is.
    if is_first and network.external:
        placements = placement.refill_all(ctx)
        for router in placements.routers.values():
            records.touch(ctx, ROUTER, router, "gateways")


SEGMENTS = Resource(
    SEGMENT,
    "segments",
    "segments",
    (
        *standard(SEGMENT, shows_owner=False),
        Field("network_id", v.UUID, ON_CREATE, REQUIRED),
        Field("network_type", v.text(32), ON_CREATE, REQUIRED),
        Field("physical_network", v.optional(v.text(64)), ON_CREATE),
        Field("segmentation_id", v.optional(v.INTEGER), ON_CREATE),
        Field("name", v.optional(v.NAME), ALWAYS, None),
    ),
    create=_create,
    update=lambda ctx, segment, values: records.change(ctx, SEGMENT, segment, values),
    delete=_delete,
    lock_first=lambda ctx, id_, _values: records.lock_parent(ctx, SEGMENT, id_, NETWORK),
    feature=Feature.SEGMENTS,
)
