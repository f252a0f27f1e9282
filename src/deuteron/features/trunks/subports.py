"""A subport is wherever its trunk's parent is, and up when that is."""

from collections.abc import Collection
from dataclasses import replace

from deuteron.core.resources import records
from deuteron.core.resources.context import Context
from deuteron.features.ids import TrunkId
from deuteron.features.ports.extension_points import note_up
from deuteron.features.ports.tables import PORT, Port
from deuteron.features.trunks.tables import Trunk


def of_trunks(ctx: Context, ids: Collection[TrunkId]) -> dict[TrunkId | None, list[Port]]:
    return {
        id_: sorted(
            (port for port in ports if port.is_subport), key=lambda port: port.trunk_tag or 0
        )
        for id_, ports in ctx.tx.grouped(Port.trunk_id, ids).items()
    }


def of_trunk(ctx: Context, trunk: Trunk) -> list[Port]:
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
