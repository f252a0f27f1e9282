"""Converts what a cloud has kept from ML2/OVS. It is safe to run twice."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

import sqlalchemy as sa

from deuteron.model import names
from deuteron.resources.kinds import NETWORK, PORT, SEGMENT
from deuteron.resources.machinery import records
from deuteron.resources.machinery.context import Context
from deuteron.resources.networks import segments
from deuteron.resources.networks.segments import Segment
from deuteron.store import tables as t
from deuteron.store.transaction import Record, chunks

_BATCH = 200

_VXLAN = sa.select(t.segments).where(t.segments.c.network_type == "vxlan").limit(_BATCH)
_PLUGGED = sa.select(t.ports.c.id, t.ports.c.vif_details).where(
    t.ports.c.vif_type == "ovs", t.ports.c.vnic_type == "normal", t.ports.c.trunk_tag.is_(None)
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
    found = ctx.tx.all(_VXLAN)
    records.lock_all(ctx, NETWORK, (segment.network_id for segment in found))
    for segment in records.find(ctx, SEGMENT, (segment.id for segment in found)):
        wire = Segment("geneve", None, segment.segmentation_id)
        # OVN puts keys of its own on the wire, so another id serves as well.
        if ctx.tx.select(t.segments.c.claim, [wire.claim]):
            (wire,) = segments.allocate(ctx, segment.project_id, [Segment("geneve")])
        records.change(ctx, SEGMENT, segment, {**wire._asdict(), "claim": wire.claim})
        network = records.get(ctx, NETWORK, segment.network_id)
        records.change(ctx, NETWORK, network, also=["segments"])
    return len(found)


def _ports_to_convert(ctx: Context) -> list[str]:
    return [port.id for port in ctx.tx.all(_PLUGGED) if _is_on_another_bridge(port)]


def _convert_ports(ctx: Context, ids: list[str]) -> None:
    """OVN has no bridges for trunks: every port is on the integration bridge."""
    records.lock_all(ctx, PORT, ids)
    for port in filter(_is_on_another_bridge, records.find(ctx, PORT, ids)):
        details = {**port.vif_details, "bridge_name": names.DEFAULT_BRIDGE}
        records.change(ctx, PORT, port, {"vif_details": details} if port.vif_type == "ovs" else {})


def _is_on_another_bridge(port: Record) -> bool:
    """OVN's own bindings name the bridge that their host has."""
    is_ovns = "ovn" in port.vif_details.get("bound_drivers", {}).values()
    return not is_ovns and port.vif_details.get("bridge_name") != names.DEFAULT_BRIDGE
