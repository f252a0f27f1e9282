"""The ranges that segment ids are drawn from: those of the config files, and those of the API."""

import uuid
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from deuteron.core.config.parsers import MAX_VLAN, MAX_VNI
from deuteron.core.db.common_statements import in_list
from deuteron.core.db.rows import NAME
from deuteron.core.errors import BadRequest, Conflict, invalid_input
from deuteron.core.json import Json
from deuteron.core.resources import records
from deuteron.core.resources import values as v
from deuteron.core.resources.context import Context
from deuteron.core.resources.declaration import (
    ALWAYS,
    ON_CREATE,
    REQUIRED,
    Field,
    PlainRequest,
    Resource,
)
from deuteron.core.resources.standard import standard
from deuteron.features.networks.options import SegmentOptions
from deuteron.features.networks.tables import (
    SEGMENT_RANGE,
    Network,
    Segment,
    SegmentRange,
    SegmentRangeId,
)

# A range of VNIs can have millions of free ids.
MOST_AVAILABLE_SHOWN = 65536

_IS_WITHIN = sa.and_(
    Segment.network_type == SegmentRange.network_type,
    sa.func.coalesce(Segment.physical_network, "") == SegmentRange.physical_network,
    Segment.segmentation_id.between(SegmentRange.minimum, SegmentRange.maximum),
)
_USED = (
    sa.select(SegmentRange.id, Segment.segmentation_id, Network.project_id)
    .join_from(Segment.table, Network.table)
    .join(SegmentRange.table, _IS_WITHIN)
    .where(in_list(SegmentRange.id))
)


def of_type(ctx: Context, network_type: str) -> list[SegmentRange]:
    found = ctx.tx.select(SegmentRange.network_type, [network_type])
    return sorted(found, key=lambda span: (span.physical_network, span.minimum))


def open_to(ctx: Context, project_id: str, network_type: str) -> Iterator[tuple[str | None, range]]:
    """The project's own ranges, then what other projects' leave of the shared ones."""
    spans = of_type(ctx, network_type)
    private = [span for span in spans if not span.shared]
    for span in (
        *(s for s in private if s.project_id == project_id),
        *(s for s in spans if s.shared),
    ):
        physnet, start = span.physical_network or None, span.minimum
        for hole in private if span.shared else ():
            if hole.physical_network == span.physical_network and hole.minimum <= span.maximum:
                yield physnet, range(start, hole.minimum)
                start = max(start, hole.maximum + 1)
        yield physnet, range(start, span.maximum + 1)


def _used(
    ctx: Context, range_ids: Collection[SegmentRangeId]
) -> dict[SegmentRangeId, dict[int, str]]:
    """For each range, the project of each id that is in use."""
    found: dict[SegmentRangeId, dict[int, str]] = {range_id: {} for range_id in range_ids}
    for range_id, id_, project_id in ctx.tx.all_in(_USED, range_ids):
        found[range_id][id_ or 0] = project_id
    return found


def adopt_configured(ctx: Context) -> None:
    """Makes the default ranges those of the files."""
    wanted = set(_configured(ctx.options(SegmentOptions)))
    for row in ctx.tx.select(SegmentRange.is_default, [True]):
        if (span := (row.network_type, row.physical_network, row.minimum, row.maximum)) in wanted:
            wanted.remove(span)
        else:
            records.remove(ctx, SEGMENT_RANGE, row)
    for network_type, physnet, low, high in sorted(wanted):
        id_ = uuid.uuid5(uuid.NAMESPACE_OID, repr((network_type, physnet, low, high)))
        row = SegmentRange(
            id=SegmentRangeId(str(id_)),
            is_default=True,
            shared=True,
            network_type=network_type,
            physical_network=physnet,
            minimum=low,
            maximum=high,
        )
        records.add(ctx, SEGMENT_RANGE, row)


def _configured(settings: SegmentOptions) -> Iterator[tuple[str, str, int, int]]:
    configured = {
        ("vlan", physnet): spans for physnet, spans in settings.network_vlan_ranges.items()
    }
    configured |= {("geneve", ""): settings.geneve_ranges, ("vxlan", ""): settings.vxlan_ranges}
    for (network_type, physnet), spans in configured.items():
        if network_type in settings.type_drivers:
            yield from ((network_type, physnet, low, high) for low, high in spans)


def create(ctx: Context, request: PlainRequest) -> SegmentRange:
    span = SegmentRange().updated_from(request)
    if span.network_type not in ctx.options(SegmentOptions).type_drivers:
        raise BadRequest(
            "NetworkSegmentRangeNetTypeNotSupported",
            f"Network type {span.network_type} does not support network segment ranges.",
        )
    if span.network_type == "vlan" and not span.physical_network:
        raise invalid_input("physical_network is required for a VLAN range")
    span = replace(
        span,
        project_id="" if span.shared else span.project_id,
        physical_network=span.physical_network if span.network_type == "vlan" else "",
    )
    _check(ctx, span)
    return records.add(ctx, SEGMENT_RANGE, span)


def update(ctx: Context, span: SegmentRange, request: PlainRequest) -> None:
    wanted = span.updated_from(request)
    _require_changeable(ctx, span, range(wanted.minimum, wanted.maximum + 1))
    _check(ctx, wanted)
    records.change(ctx, SEGMENT_RANGE, span, wanted)


def delete(ctx: Context, span: SegmentRange) -> None:
    _require_changeable(ctx, span, range(0))
    records.remove(ctx, SEGMENT_RANGE, span)


def _require_changeable(ctx: Context, span: SegmentRange, kept: range) -> None:
    if span.is_default:
        raise BadRequest(
            "NetworkSegmentRangeDefaultReadOnly",
            f"Network Segment Range {span.id} is a default segment range which could not be "
            "updated or deleted.",
        )
    if any(id_ not in kept for id_ in _used(ctx, [span.id])[span.id]):
        raise Conflict(
            "NetworkSegmentRangeReferencedByProject",
            f"Network Segment Range {span.id} is referenced by one or more project networks.",
        )


def _check(ctx: Context, span: SegmentRange) -> None:
    low, high = span.minimum, span.maximum
    most = MAX_VLAN if span.network_type == "vlan" else MAX_VNI
    if not 1 <= low <= high <= most:
        raise invalid_input(f"{low}:{high} is not a range within 1:{most}")
    ctx.tx.lock_named(f"segment ranges {span.network_type}")
    overlapping = [
        other.id
        for other in of_type(ctx, span.network_type)
        if not other.is_default
        and other.id != span.id
        and other.physical_network == span.physical_network
        and low <= other.maximum
        and other.minimum <= high
    ]
    if overlapping:
        raise Conflict(
            "NetworkSegmentRangeOverlaps",
            f"Network segment range overlaps with range(s) with id {', '.join(overlapping)}",
        )


def _fill_use(ctx: Context, items: Mapping[Any, Json]) -> None:
    used = _used(ctx, items)
    for span in ctx.tx.select(SegmentRange.id, items):
        taken = used[span.id]
        candidates = range(span.minimum, span.maximum + 1)[: MOST_AVAILABLE_SHOWN + len(taken)]
        available = [id_ for id_ in candidates if id_ not in taken][:MOST_AVAILABLE_SHOWN]
        items[span.id].update(used={str(id_): taken[id_] for id_ in taken}, available=available)


_OWNER = sa.func.nullif(SegmentRange.project_id, "", type_=NAME)

SEGMENT_RANGES = Resource(
    SEGMENT_RANGE,
    "network_segment_ranges",
    "network_segment_ranges",
    (
        *(field for field in standard(SEGMENT_RANGE) if field.stored_as != "project_id"),
        Field("project_id", v.optional(v.TEXT, str), ON_CREATE, source=_OWNER),
        Field("tenant_id", v.optional(v.TEXT, str), ON_CREATE),
        Field("name", v.NAME, ALWAYS, ""),
        Field("default", v.BOOLEAN, source=SegmentRange.is_default),
        Field("shared", v.BOOLEAN, ON_CREATE, True),
        Field("network_type", v.one_of("vlan", "vxlan", "gre", "geneve"), ON_CREATE, REQUIRED),
        Field("physical_network", v.optional(v.text(64), str), ON_CREATE, ""),
        Field("minimum", v.INTEGER, ALWAYS, REQUIRED),
        Field("maximum", v.INTEGER, ALWAYS, REQUIRED),
        Field("used", v.OBJECT, fill=_fill_use),
        Field("available", v.list_of(v.INTEGER, max_length=MOST_AVAILABLE_SHOWN), fill=_fill_use),
    ),
    create=create,
    update=update,
    delete=delete,
)
