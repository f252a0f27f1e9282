"""Creates and deletes trunks, and adds and removes their subports. The parent is locked first."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NotRequired, TypedDict

from deuteron.core import names
from deuteron.core.config.parsers import MAX_VLAN
from deuteron.core.errors import Conflict, NotFound, invalid_input
from deuteron.core.resources import records, references
from deuteron.core.resources.context import Context
from deuteron.features.ids import PortId, TrunkId
from deuteron.features.networks import segments
from deuteron.features.ports import binding, related
from deuteron.features.ports.tables import PORT, Port
from deuteron.features.trunks import subports
from deuteron.features.trunks.extension_points import TrunkHooks
from deuteron.features.trunks.tables import SUBPORT_OWNER, TRUNK, Trunk


class SubportRequest(TypedDict):
    port_id: PortId
    segmentation_type: NotRequired[str | None]
    segmentation_id: NotRequired[int | None]


class TrunkRequest(TypedDict, total=False):
    sub_ports: list[SubportRequest]


def create(ctx: Context, request: TrunkRequest) -> Trunk:
    trunk = Trunk().updated_from(request)
    parent = references.lock(ctx, PORT, trunk.port_id, trunk.project_id)
    _require_free(parent)
    if parent.host and parent.vif_type not in ("ovs", "vhostuser", binding.BARE_METAL):
        raise _no_parent(parent)
    trunk = records.add(
        ctx, TRUNK, replace(trunk, status=parent.status if parent.is_external else "ACTIVE")
    )
    ctx.tx.set_value(Port.trunk_id, parent.id, trunk.id)
    _attach(ctx, trunk, parent, request["sub_ports"])
    _tell_hooks(ctx, trunk)
    return trunk


def lock_first(ctx: Context, id_: TrunkId, _request: TrunkRequest | None) -> None:
    records.lock_parent(ctx, TRUNK, id_, PORT)


def delete(ctx: Context, trunk: Trunk) -> None:
    _require_enabled(trunk)
    for subport in subports.of_trunk(ctx, trunk):
        _detach(ctx, subport.id)
    ctx.tx.set_value(Port.trunk_id, trunk.port_id, None)
    records.remove(ctx, TRUNK, trunk)
    _tell_hooks(ctx, trunk)


def add_subports(ctx: Context, trunk: Trunk, entries: Sequence[SubportRequest]) -> None:
    _require_enabled(trunk)
    _attach(ctx, trunk, records.get(ctx.elevated(), PORT, trunk.port_id), entries)
    records.revise(ctx, TRUNK, trunk)
    _tell_hooks(ctx, trunk)


def remove_subports(ctx: Context, trunk: Trunk, port_ids: Sequence[PortId]) -> None:
    _require_enabled(trunk)
    present = {
        p.id for p in ctx.tx.select(Port.id, port_ids) if p.is_subport and p.trunk_id == trunk.id
    }
    for port_id in port_ids:
        if port_id not in present:
            raise NotFound(
                "SubPortNotFound", f"SubPort {port_id} on trunk {trunk.id} could not be found."
            )
        _detach(ctx, port_id)
    records.revise(ctx, TRUNK, trunk)
    _tell_hooks(ctx, trunk)


def _tell_hooks(ctx: Context, trunk: Trunk) -> None:
    for hooks in ctx.registered(TrunkHooks):
        hooks.after_change(ctx, records.get(ctx.elevated(), PORT, trunk.port_id))


def _attach(ctx: Context, trunk: Trunk, parent: Port, entries: Sequence[SubportRequest]) -> None:
    room = related.network_of(ctx, parent).mtu
    for entry in entries:
        tag = _tag(ctx, trunk, entry)
        port = references.lock(ctx, PORT, entry["port_id"], trunk.project_id)
        _require_free(port)
        if port.device_id or port.vif_type == binding.BARE_METAL:
            raise binding.in_use(port)
        if (mtu := related.network_of(ctx, port).mtu) > room:
            raise Conflict(
                "SubPortMtuGreaterThanTrunkPortMtu",
                f"MTU {mtu} of subport {port.id} cannot be greater than MTU {room} of trunk "
                f"{parent.id}.",
            )
        if subports.has_tag(ctx, trunk, tag):
            raise Conflict(
                "DuplicateSubPort",
                f"segmentation_type vlan and segmentation_id {tag} already in use on trunk "
                f"{trunk.id}.",
            )
        wanted = replace(binding.unbound(port), device_owner=SUBPORT_OWNER, vif_type="ovs")
        subports.store(ctx, port, subports.following(subports.tagged(wanted, trunk, tag), parent))


def _detach(ctx: Context, port_id: PortId) -> None:
    port = records.lock(ctx.elevated(), PORT, port_id)
    free = replace(
        binding.unbound(port),
        trunk_id=None,
        trunk_tag=None,
        device_owner="",
        host="",
        status="DOWN",
        up_on_host=None,
        profile={
            name: value
            for name, value in port.profile.items()
            if name not in ("parent_name", "tag")
        },
    )
    records.change(ctx, PORT, port, free)


def _tag(ctx: Context, trunk: Trunk, entry: SubportRequest) -> int:
    type_, tag = entry.get("segmentation_type"), entry.get("segmentation_id")
    if type_ == "inherit":
        port = references.get(ctx, PORT, entry["port_id"], trunk.project_id)
        for segment in segments.of_network(ctx, port.network_id)[:1]:
            type_, tag = segment.network_type, segment.segmentation_id or 0
    if type_ is None or tag is None:
        raise invalid_input(
            f"Invalid subport details '{entry}': missing segmentation information. "
            "Must specify both segmentation_id and segmentation_type"
        )
    if type_ != "vlan":
        raise invalid_input(f"Unknown segmentation_type '{type_}'")
    if not 1 <= tag <= MAX_VLAN:
        raise invalid_input(f"Segmentation ID '{tag}' is not in range")
    return tag


def _require_free(port: Port) -> None:
    if port.is_subport:
        raise Conflict("TrunkPortInUse", f"Port {port.id} is in use by another trunk.")
    if port.trunk_id or names.is_network_device(port.device_owner):
        raise _no_parent(port)


def _no_parent(port: Port) -> Conflict:
    return Conflict(
        "ParentPortInUse",
        f"Port {port.id} is currently in use and is not eligible for use as a parent port.",
    )


def _require_enabled(trunk: Trunk) -> None:
    if not trunk.admin_state_up:
        raise Conflict("TrunkDisabled", f"Trunk {trunk.id} is currently disabled.")
