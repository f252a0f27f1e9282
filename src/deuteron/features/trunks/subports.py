"""A subport is wherever its trunk's parent is, and up when that is."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import sqlalchemy as sa

from deuteron.core.db.common_statements import in_list
from deuteron.core.resources import records
from deuteron.core.resources.context import Context
from deuteron.features.ids import PortId, TrunkId
from deuteron.features.ports.extension_points import note_up
from deuteron.features.ports.tables import PORT, Port
from deuteron.features.trunks.tables import Trunk


class Subport(NamedTuple):
    """What clients see of one."""

    trunk_id: TrunkId | None
    id: PortId
    trunk_tag: int | None
    mac_address: str


_LISTED = (
    sa.select(Port.trunk_id, Port.id, Port.trunk_tag, Port.mac_address)
    .where(in_list(Port.trunk_id), Port.trunk_tag.is_not(None))
    .order_by(Port.trunk_id, Port.trunk_tag)
)
_WITH_TAG = sa.select(Port.id).where(
    Port.trunk_id == sa.bindparam("trunk"), Port.trunk_tag == sa.bindparam("tag")
)


def of_trunks(ctx: Context, ids: Collection[TrunkId]) -> dict[TrunkId | None, list[Subport]]:
    found: dict[TrunkId | None, list[Subport]] = {id_: [] for id_ in ids}
    for row in ctx.tx.all_in(_LISTED, ids):
        found[row[0]].append(Subport(*row))
    return found


def of_trunk(ctx: Context, trunk: Trunk) -> list[Subport]:
    return of_trunks(ctx, [trunk.id])[trunk.id]


def tagged(port: Port, trunk: Trunk, tag: int) -> Port:
    profile = {**port.profile, "parent_name": trunk.port_id, "tag": tag}
    return replace(port, trunk_id=trunk.id, trunk_tag=tag, profile=profile)


def following(subport: Port, parent: Port) -> Port:
    is_up = subport.admin_state_up and parent.status == "ACTIVE"
    return replace(
        subport,
        host=parent.host,
        status="ACTIVE" if is_up else "DOWN",
        up_on_host=parent.up_on_host if is_up else None,
    )


def store(ctx: Context, subport: Port, wanted: Port) -> None:
    """Nova hears nothing of it, since it is no server's port."""
    if records.change(ctx, PORT, subport, wanted).up_on_host:
        note_up(ctx, [subport.id])


def parent_of(ctx: Context, subport: Port) -> Port:
    return records.get(ctx.elevated(), PORT, subport.profile["parent_name"])


def has_tag(ctx: Context, trunk: Trunk, tag: int) -> bool:
    return ctx.tx.first(_WITH_TAG, trunk=trunk.id, tag=tag) is not None
