from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa

from deuteron.core.config.parsers import MAX_VLAN
from deuteron.core.config.plugins import Plugin
from deuteron.core.json import Json
from deuteron.core.resources import reading, records
from deuteron.core.resources import values as v
from deuteron.core.resources.context import Context
from deuteron.core.resources.declaration import (
    ALWAYS,
    ON_CREATE,
    REQUIRED,
    Action,
    ExtraFields,
    Field,
    Resource,
)
from deuteron.core.resources.endpoint import Call, Endpoint
from deuteron.core.resources.extensions import Extension
from deuteron.core.resources.standard import standard
from deuteron.features.ports.api import PORTS
from deuteron.features.ports.tables import Port
from deuteron.features.trunks import service, subports
from deuteron.features.trunks.tables import TRUNK, Trunk

TRUNK_PLUGIN = Plugin(["trunk", "TrunkPlugin"])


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
_SOME_SUBPORTS = v.open_object_of({"sub_ports": _SUBPORTS})


def _shown(subport: subports.Subport) -> Json:
    return {
        "port_id": subport.id,
        "segmentation_type": "vlan",
        "segmentation_id": subport.trunk_tag,
    }


def _fill_subports(ctx: Context, trunks: Mapping[Any, Json]) -> None:
    for trunk_id, found in subports.of_trunks(ctx, trunks).items():
        trunks[trunk_id]["sub_ports"] = [*map(_shown, found)]


def _fill_details(ctx: Context, ports: Mapping[Any, Json]) -> None:
    """Only a parent shows them."""
    parents = {trunk_id: port for port in ports.values() if (trunk_id := port.pop("trunk_details"))}
    for trunk_id, found in subports.of_trunks(ctx, parents).items():
        listed = [{**_shown(subport), "mac_address": subport.mac_address} for subport in found]
        parents[trunk_id]["trunk_details"] = {"trunk_id": trunk_id, "sub_ports": listed}


def _add_subports(ctx: Context, trunk: Trunk, body: service.TrunkRequest) -> Json:
    service.add_subports(ctx, trunk, body["sub_ports"])
    return reading.show(ctx, TRUNKS, trunk.id)


def _remove_subports(ctx: Context, trunk: Trunk, body: service.TrunkRequest) -> Json:
    service.remove_subports(ctx, trunk, [entry["port_id"] for entry in body["sub_ports"]])
    return reading.show(ctx, TRUNKS, trunk.id)


def _get_subports(ctx: Context, call: Call) -> Json:
    return reading.show(ctx, TRUNKS, call.args["id"], frozenset({"sub_ports"}))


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
    create=service.create,
    update=lambda ctx, trunk, values: records.update(ctx, TRUNK, trunk, values),
    delete=service.delete,
    lock_first=service.lock_first,
    actions=(
        Action("add_subports", _SOME_SUBPORTS, _add_subports),
        Action("remove_subports", _SOME_SUBPORTS, _remove_subports),
    ),
    plugin=TRUNK_PLUGIN,
)
ENDPOINTS = (
    Endpoint(
        "GET",
        "trunks/{id}/get_subports",
        "get_subports",
        _get_subports,
        about=TRUNKS,
        plugin=TRUNK_PLUGIN,
    ),
)

_OF_PARENT = sa.case((Port.trunk_tag.is_(None), Port.trunk_id))
PORT_FIELDS = ExtraFields(
    PORTS,
    [Field("trunk_details", v.OBJECT, source=_OF_PARENT, fill=_fill_details, plugin=TRUNK_PLUGIN)],
)

EXTENSIONS = (
    Extension("trunk", "Trunk Extension", "Ports that carry other ports", TRUNK_PLUGIN),
    Extension("trunk-details", "Trunk port details", "A parent shows its subports", TRUNK_PLUGIN),
)
