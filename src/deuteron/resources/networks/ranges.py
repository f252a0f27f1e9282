"""The ranges that segment ids are drawn from: those of the config files, and those of the API."""

import uuid
from collections.abc import Collection, Iterator, Mapping
from operator import attrgetter

import sqlalchemy as sa

from deuteron.config.parsers import MAX_VLAN, MAX_VNI
from deuteron.config.settings import Segments
from deuteron.model.errors import BadRequest, Conflict, invalid_input
from deuteron.resources.kinds import SEGMENT_RANGE
from deuteron.resources.machinery import records
from deuteron.resources.machinery import values as v
from deuteron.resources.machinery.context import Context, Json
from deuteron.resources.machinery.declaration import ALWAYS, ON_CREATE, REQUIRED, Field, Resource
from deuteron.resources.machinery.standard import standard
from deuteron.store import tables as t
from deuteron.store.transaction import Record, among

# A range of VNIs can have millions of free ids.
MOST_AVAILABLE_SHOWN = 65536

_ranges, _segments = t.segment_ranges.c, t.segments.c
_IS_WITHIN = sa.and_(
    _segments.network_type == _ranges.network_type,
    sa.func.coalesce(_segments.physical_network, "") == _ranges.physical_network,
    _segments.segmentation_id.between(_ranges.minimum, _ranges.maximum),
)
_USED = (
    sa.select(_ranges.id, _segments.segmentation_id, t.networks.c.project_id)
    .join_from(t.segments, t.networks)
    .join(t.segment_ranges, _IS_WITHIN)
    .where(among(_ranges.id))
)


def of_type(ctx: Context, network_type: str) -> list[Record]:
    found = ctx.tx.select(_ranges.network_type, [network_type])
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


def _used(ctx: Context, range_ids: Collection[str]) -> dict[str, dict[int, str]]:
    """For each range, the project of each id that is in use."""
    found: dict[str, dict[int, str]] = {range_id: {} for range_id in range_ids}
    for range_id, id_, project_id in ctx.tx.all_in(_USED, range_ids):
        found[range_id][id_] = project_id
    return found


def adopt_configured(ctx: Context) -> None:
    """Makes the default ranges those of the files."""
    wanted = {
        span: str(uuid.uuid5(uuid.NAMESPACE_OID, repr(span)))
        for span in _configured(ctx.settings.segments)
    }
    columns = "network_type", "physical_network", "minimum", "maximum"
    for record in ctx.tx.select(_ranges.is_default, [True]):
        if wanted.pop(attrgetter(*columns)(record), None) is None:
            records.remove(ctx, SEGMENT_RANGE, record)
    for span, id_ in wanted.items():
        values = dict(zip(columns, span, strict=True))
        default = {"id": id_, "project_id": "", "name": "", "is_default": True, "shared": True}
        records.add(ctx, SEGMENT_RANGE, {**values, **default})


def _configured(settings: Segments) -> Iterator[tuple[str, str, int, int]]:
    wires = {("vlan", physnet): spans for physnet, spans in settings.network_vlan_ranges.items()}
    wires |= {("geneve", ""): settings.geneve_ranges, ("vxlan", ""): settings.vxlan_ranges}
    for (network_type, physnet), spans in wires.items():
        if network_type in settings.type_drivers:
            yield from ((network_type, physnet, low, high) for low, high in spans)


def create(ctx: Context, values: Json) -> Record:
    network_type = values["network_type"]
    if network_type not in ctx.settings.segments.type_drivers:
        raise BadRequest(
            "NetworkSegmentRangeNetTypeNotSupported",
            f"Network type {network_type} does not support network segment ranges.",
        )
    if network_type == "vlan" and not values["physical_network"]:
        raise invalid_input("physical_network is required for a VLAN range")
    span = {
        **values,
        "is_default": False,
        "project_id": "" if values["shared"] else values["project_id"],
        "physical_network": values["physical_network"] if network_type == "vlan" else "",
    }
    _check(ctx, span)
    return records.add(ctx, SEGMENT_RANGE, span)


def update(ctx: Context, span: Record, values: Json) -> None:
    wanted = {**span._asdict(), **values}
    _require_changeable(ctx, span, range(wanted["minimum"], wanted["maximum"] + 1))
    _check(ctx, wanted)
    records.change(ctx, SEGMENT_RANGE, span, values)


def delete(ctx: Context, span: Record) -> None:
    _require_changeable(ctx, span, range(0))
    records.remove(ctx, SEGMENT_RANGE, span)


def _require_changeable(ctx: Context, span: Record, kept: range) -> None:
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


def _check(ctx: Context, span: Json) -> None:
    low, high = span["minimum"], span["maximum"]
    most = MAX_VLAN if span["network_type"] == "vlan" else MAX_VNI
    if not 1 <= low <= high <= most:
        raise invalid_input(f"{low}:{high} is not a range within 1:{most}")
    ctx.tx.take_turn(f"segment ranges {span['network_type']}")
    overlapping = [
        other.id
        for other in of_type(ctx, span["network_type"])
        if not other.is_default
        and other.id != span.get("id")
        and other.physical_network == span["physical_network"]
        and low <= other.maximum
        and other.minimum <= high
    ]
    if overlapping:
        raise Conflict(
            "NetworkSegmentRangeOverlaps",
            f"Network segment range overlaps with range(s) with id {', '.join(overlapping)}",
        )


def _fill_use(ctx: Context, items: Mapping[str, Json]) -> None:
    used = _used(ctx, items)
    for span in ctx.tx.select(_ranges.id, items):
        taken = used[span.id]
        candidates = range(span.minimum, span.maximum + 1)[: MOST_AVAILABLE_SHOWN + len(taken)]
        available = [id_ for id_ in candidates if id_ not in taken][:MOST_AVAILABLE_SHOWN]
        items[span.id].update(used={str(id_): taken[id_] for id_ in taken}, available=available)


_OWNER = sa.func.nullif(_ranges.project_id, "", type_=t.NAME)

SEGMENT_RANGES = Resource(
    SEGMENT_RANGE,
    "network_segment_ranges",
    "network_segment_ranges",
    (
        *(field for field in standard(SEGMENT_RANGE) if field.stored_as != "project_id"),
        Field("project_id", v.optional(v.TEXT, str), ON_CREATE, source=_OWNER),
        Field("tenant_id", v.optional(v.TEXT, str), ON_CREATE),
        Field("name", v.NAME, ALWAYS, ""),
        Field("default", v.BOOLEAN, source=_ranges.is_default),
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
