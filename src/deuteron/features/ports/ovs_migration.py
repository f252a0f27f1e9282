"""Converts what a cloud has kept from ML2/OVS. It is safe to run twice."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial
from typing import Any

import sqlalchemy as sa

from deuteron.core import names
from deuteron.core.db.transaction import chunks
from deuteron.core.resources import records
from deuteron.core.resources.context import Context
from deuteron.features.ids import PortId
from deuteron.features.networks import segments
from deuteron.features.networks.segments import SegmentSpec
from deuteron.features.networks.tables import NETWORK, SEGMENT, SEGMENT_LIST, Segment
from deuteron.features.ports.tables import PORT, Port

_BATCH = 200

_VXLAN = sa.select(Segment.table).where(Segment.network_type == "vxlan").limit(_BATCH)
_PLUGGED = sa.select(Port.table).where(
    Port.vif_type == "ovs", Port.vnic_type == "normal", Port.trunk_tag.is_(None)
)


async def migrate(write: Callable[[Callable[[Context], Any]], Awaitable[Any]]) -> dict[str, int]:
    """In small transactions, since the cloud may be serving. Returns how many it has converted."""
    count = 0
    while converted := await write(_convert_segments):
        count += converted
    port_ids = await write(_ports_to_convert)
    for ids in chunks(port_ids, _BATCH):
        await write(partial(_convert_ports, ids=ids))
    return {"segments": count, "ports": len(port_ids)}


def _convert_segments(ctx: Context) -> int:
    """Some VXLAN segments become Geneve ones. Returns how many."""
    found = ctx.tx.rows(Segment, _VXLAN)
    records.lock_all(ctx, NETWORK, (segment.network_id for segment in found))
    for segment in records.find(ctx, SEGMENT, (segment.id for segment in found)):
        spec = SegmentSpec("geneve", None, segment.segmentation_id)
        # OVN puts keys of its own on the wire, so another id serves as well.
        if ctx.tx.select(Segment.claim, [spec.claim]):
            (spec,) = segments.allocate(ctx, segment.project_id, [SegmentSpec("geneve")])
        records.change(ctx, SEGMENT, segment, segments.with_spec(segment, spec))
        network = records.get(ctx, NETWORK, segment.network_id)
        records.revise(ctx, NETWORK, network, SEGMENT_LIST)
    return len(found)


def _ports_to_convert(ctx: Context) -> list[PortId]:
    return [port.id for port in ctx.tx.rows(Port, _PLUGGED) if _is_on_another_bridge(port)]


def _convert_ports(ctx: Context, ids: list[PortId]) -> None:
    """OVN has no bridges for trunks: every port is on the integration bridge."""
    records.lock_all(ctx, PORT, ids)
    for port in filter(_is_on_another_bridge, records.find(ctx, PORT, ids)):
        details = {**port.vif_details, "bridge_name": names.DEFAULT_BRIDGE}
        if port.vif_type == "ovs":
            records.change(ctx, PORT, port, replace(port, vif_details=details))


def _is_on_another_bridge(port: Port) -> bool:
    """OVN's own bindings name the bridge that their host has."""
    is_ovns = "ovn" in port.vif_details.get("bound_drivers", {}).values()
    return not is_ovns and port.vif_details.get("bridge_name") != names.DEFAULT_BRIDGE
