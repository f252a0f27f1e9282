"""A trunk is a parent port that carries its subports' frames, each with a tag."""

from collections.abc import Mapping, Sequence

from deuteron.config.features import Feature
from deuteron.config.parsers import MAX_VLAN
from deuteron.model import names
from deuteron.model.errors import Conflict, NotFound, invalid_input
from deuteron.resources.kinds import NETWORK, PORT, TRUNK
from deuteron.resources.machinery import reading, records, references
from deuteron.resources.machinery import values as v
from deuteron.resources.machinery.context import Context, Json
from deuteron.resources.machinery.declaration import (
    ALWAYS,
    ON_CREATE,
    REQUIRED,
    Action,
    Field,
    Resource,
)
from deuteron.resources.machinery.endpoint import Call, Endpoint
from deuteron.resources.machinery.standard import standard
from deuteron.resources.networks import segments
from deuteron.resources.ports import binding, subports
from deuteron.store import tables as t
from deuteron.store.transaction import Record


def _distinct(entries: list[Json]) -> list[Json]:
    ids, tags = set(), set()
    for entry in entries:
        port_id, tag = entry["port_id"], entry.get("segmentation_id")
        if port_id in ids:
            raise v.Invalid(f"Non unique UUID for subport: '{port_id}'")
        if tag in tags and entry.get("segmentation_type") != "inherit":
            raise v.Invalid(f"Segmentation ID '{tag}' for '{port_id}' is not unique")
        ids.add(port_id)
        tags |= {tag} - {None}
    return entries


_SEGMENTATION = {"segmentation_type": v.optional(v.TEXT), "segmentation_id": v.optional(v.INTEGER)}
_SUBPORTS = v.refined(
    v.list_of(
        v.open_object_of({"port_id": v.UUID}, _SEGMENTATION), repeated=None, max_length=MAX_VLAN
    ),
    _distinct,
)


def _create(ctx: Context, values: Json) -> Record:
    parent = references.lock(ctx, PORT, values["port_id"], values["project_id"])
    _require_free(parent)
    if parent.host and parent.vif_type not in ("ovs", "vhostuser"):
        raise _no_parent(parent)
    trunk = records.add(
        ctx, TRUNK, {**values, "status": "DOWN" if parent.is_external else "ACTIVE"}
    )
    ctx.tx.update(t.ports, parent.id, trunk_id=trunk.id)
    _attach(ctx, trunk, parent, values["sub_ports"])
    return trunk


def _lock_first(ctx: Context, id_: str, _values: Json | None) -> None:
    records.lock_parent(ctx, TRUNK, id_, PORT)


def _delete(ctx: Context, trunk: Record) -> None:
    _require_enabled(trunk)
    for subport in subports.of_trunks(ctx, [trunk.id])[trunk.id]:
        _detach(ctx, subport.id)
    ctx.tx.update(t.ports, trunk.port_id, trunk_id=None)
    records.remove(ctx, TRUNK, trunk)


def _add(ctx: Context, trunk: Record, body: Json) -> Json:
    _require_enabled(trunk)
    _attach(ctx, trunk, records.get(ctx.elevated(), PORT, trunk.port_id), body["sub_ports"])
    return _changed(ctx, trunk)


def _remove(ctx: Context, trunk: Record, body: Json) -> Json:
    _require_enabled(trunk)
    present = {subport.id for subport in subports.of_trunks(ctx, [trunk.id])[trunk.id]}
    for port_id in (entry["port_id"] for entry in body["sub_ports"]):
        if port_id not in present:
            raise NotFound(
                "SubPortNotFound", f"SubPort {port_id} on trunk {trunk.id} could not be found."
            )
        _detach(ctx, port_id)
    return _changed(ctx, trunk)


def _changed(ctx: Context, trunk: Record) -> Json:
    records.change(ctx, TRUNK, trunk, also=["sub_ports"])
    return reading.show(ctx, TRUNKS, trunk.id)


def _attach(ctx: Context, trunk: Record, parent: Record, entries: Sequence[Json]) -> None:
    taken = {subport.trunk_tag for subport in subports.of_trunks(ctx, [trunk.id])[trunk.id]}
    room = records.get(ctx.elevated(), NETWORK, parent.network_id).mtu
    for entry in entries:
        tag = _tag(ctx, trunk, entry)
        port = references.lock(ctx, PORT, entry["port_id"], trunk.project_id)
        _require_free(port)
        if port.device_id:
            raise binding.in_use(port)
        if (mtu := records.get(ctx.elevated(), NETWORK, port.network_id).mtu) > room:
            raise Conflict(
                "SubPortMtuGreaterThanTrunkPortMtu",
                f"MTU {mtu} of subport {port.id} cannot be greater than MTU {room} of trunk "
                f"{parent.id}.",
            )
        if tag in taken:
            raise Conflict(
                "DuplicateSubPort",
                f"segmentation_type vlan and segmentation_id {tag} already in use on trunk "
                f"{trunk.id}.",
            )
        taken.add(tag)
        place = {
            "trunk_id": trunk.id,
            "trunk_tag": tag,
            "device_owner": names.SUBPORT_OWNER,
            "vif_type": "ovs",
        }
        profile = {**port.profile, "parent_name": parent.id, "tag": tag}
        follows = subports.like(parent, port.admin_state_up)
        values = {**binding.NOT_BOUND, **place, **follows, "profile": profile}
        subports.follow(ctx, port, records.change(ctx, PORT, port, values))


def _detach(ctx: Context, port_id: str) -> None:
    port = records.lock(ctx.elevated(), PORT, port_id)
    profile = {
        name: value for name, value in port.profile.items() if name not in ("parent_name", "tag")
    }
    free = {
        "trunk_id": None,
        "trunk_tag": None,
        "device_owner": "",
        "host": "",
        "status": "DOWN",
        "up_on_host": None,
    }
    records.change(ctx, PORT, port, {**binding.NOT_BOUND, **free, "profile": profile})


def _tag(ctx: Context, trunk: Record, entry: Json) -> int:
    type_, tag = map(entry.get, _SEGMENTATION)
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
    return int(tag)


def _require_free(port: Record) -> None:
    if port.trunk_tag is not None:
        raise Conflict("TrunkPortInUse", f"Port {port.id} is in use by another trunk.")
    if port.trunk_id or names.is_network_device(port.device_owner):
        raise _no_parent(port)


def _no_parent(port: Record) -> Conflict:
    return Conflict(
        "ParentPortInUse",
        f"Port {port.id} is currently in use and is not eligible for use as a parent port.",
    )


def _require_enabled(trunk: Record) -> None:
    if not trunk.admin_state_up:
        raise Conflict("TrunkDisabled", f"Trunk {trunk.id} is currently disabled.")


def _fill_subports(ctx: Context, trunks: Mapping[str, Json]) -> None:
    for trunk_id, found in subports.of_trunks(ctx, trunks).items():
        trunks[trunk_id]["sub_ports"] = list(map(subports.shown, found))


def _get_subports(ctx: Context, call: Call) -> Json:
    return reading.show(ctx, TRUNKS, call.args["id"], frozenset({"sub_ports"}))


_SOME_SUBPORTS = v.open_object_of({"sub_ports": _SUBPORTS})
TRUNKS = Resource(
    TRUNK,
    "trunks",
    "trunks",
    (
        *standard(TRUNK),
        Field("name", v.NAME, ALWAYS, ""),
        Field("admin_state_up", v.BOOLEAN, ALWAYS, True),
        Field("port_id", v.UUID, ON_CREATE, REQUIRED),
        Field("status", v.one_of("ACTIVE", "DOWN")),
        Field("sub_ports", v.optional(_SUBPORTS, list), ON_CREATE, [], fill=_fill_subports),
    ),
    create=_create,
    update=lambda ctx, trunk, values: records.change(ctx, TRUNK, trunk, values),
    delete=_delete,
    lock_first=_lock_first,
    actions=(
        Action("add_subports", _SOME_SUBPORTS, _add),
        Action("remove_subports", _SOME_SUBPORTS, _remove),
    ),
    feature=Feature.TRUNKS,
)
ENDPOINTS = (
    Endpoint(
        "GET",
        "trunks/{id}/get_subports",
        "get_subports",
        _get_subports,
        about=TRUNKS,
        feature=Feature.TRUNKS,
    ),
)
