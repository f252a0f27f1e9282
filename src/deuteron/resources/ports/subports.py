"""A subport is wherever its trunk's parent is, and up when that is."""

from collections.abc import Collection, Mapping

import sqlalchemy as sa

from deuteron.config.features import Feature
from deuteron.model.errors import Conflict
from deuteron.resources.floating import attachments
from deuteron.resources.kinds import PORT, TRUNK
from deuteron.resources.machinery import records
from deuteron.resources.machinery import values as v
from deuteron.resources.machinery.context import Context, Json
from deuteron.resources.machinery.declaration import Field
from deuteron.store import tables as t
from deuteron.store.transaction import Record

_c = t.ports.c


def of_trunks(ctx: Context, trunk_ids: Collection[str]) -> dict[str, list[Record]]:
    return {
        trunk_id: sorted(
            (port for port in ports if port.trunk_tag is not None), key=lambda port: port.trunk_tag
        )
        for trunk_id, ports in ctx.tx.grouped(_c.trunk_id, trunk_ids).items()
    }


def shown(subport: Record) -> Json:
    return {
        "port_id": subport.id,
        "segmentation_type": "vlan",
        "segmentation_id": subport.trunk_tag,
    }


def _fill_details(ctx: Context, ports: Mapping[str, Json]) -> None:
    """Only a parent shows them."""
    parents = {trunk_id: port for port in ports.values() if (trunk_id := port.pop("trunk_details"))}
    for trunk_id, subports in of_trunks(ctx, parents).items():
        listed = [{**shown(subport), "mac_address": subport.mac_address} for subport in subports]
        parents[trunk_id]["trunk_details"] = {"trunk_id": trunk_id, "sub_ports": listed}


DETAILS = Field(
    "trunk_details",
    v.OBJECT,
    source=sa.case((_c.trunk_tag.is_(None), _c.trunk_id)),
    fill=_fill_details,
    feature=Feature.TRUNKS,
)


def in_use(port: Record) -> Conflict:
    type_, role = (
        ("PortInUseAsTrunkParent", "a parent port")
        if port.trunk_tag is None
        else ("PortInUseAsSubPort", "a subport")
    )
    return Conflict(type_, f"Port {port.id} is currently {role} for trunk {port.trunk_id}.")


def like(parent: Record, admin_state_up: bool) -> Json:
    """A subport's columns."""
    is_up = admin_state_up and parent.status == "ACTIVE"
    return {
        "host": parent.host,
        "status": "ACTIVE" if is_up else "DOWN",
        "up_on_host": parent.up_on_host if is_up else None,
    }


def parent_of(ctx: Context, subport: Record) -> Record:
    return records.get(ctx.elevated(), PORT, subport.profile["parent_name"])


def follow(ctx: Context, before: Record, port: Record) -> None:
    """After a change to a port that may be in a trunk."""
    if port.trunk_tag is not None:
        if port.up_on_host:
            attachments.note_ports_up(ctx, [port.id])
    elif port.trunk_id and like(before, True) != like(port, True):
        _follow_parent(ctx.elevated(), port)


def _follow_parent(ctx: Context, parent: Record) -> None:
    trunk = records.lock(ctx, TRUNK, parent.trunk_id)
    for listed in of_trunks(ctx, [trunk.id])[trunk.id]:
        subport = records.lock(ctx, PORT, listed.id)
        changed = records.change(ctx, PORT, subport, like(parent, subport.admin_state_up))
        follow(ctx, subport, changed)
    if parent.status == "ACTIVE" or not parent.host:
        records.change(ctx, TRUNK, trunk, {"status": parent.status})
