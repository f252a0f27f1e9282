"""A port has one active binding. While it moves, it has an inactive one on another host."""

from collections.abc import Mapping
from dataclasses import replace

from deuteron.core import names
from deuteron.core.errors import Conflict, NotFound, bad_request
from deuteron.core.json import Json
from deuteron.core.resources import lifecycle, records
from deuteron.core.resources import values as v
from deuteron.core.resources.context import Context
from deuteron.core.resources.endpoint import Call, Endpoint
from deuteron.core.resources.lifecycle import RowChange
from deuteron.features.ports import (
    addressing,
    binding,
    events,
    profiles,
    service,
    status,
)
from deuteron.features.ports.api import PORTS
from deuteron.features.ports.requests import PortRequest
from deuteron.features.ports.tables import FAILED, PORT, UNBOUND, InactiveBinding, Port

_MOST_BINDINGS = 16
MOVABLE_OWNERS = (names.COMPUTE_OWNER_PREFIX, "manila:")
_SHOWN = ("host", "vnic_type", "profile", "vif_type", "vif_details")


def _port(ctx: Context, call: Call) -> Port:
    port = records.get(ctx, PORT, call.args["id"])
    if not port.device_owner.startswith(MOVABLE_OWNERS):
        raise bad_request(
            "port",
            f"Invalid port {port.id}. Operation only valid on compute and shared filesystem ports",
        )
    return port


def _bindings(ctx: Context, port: Port) -> dict[str, Json]:
    rows: list[tuple[Port | InactiveBinding, str]] = [
        *((row, "INACTIVE") for row in ctx.tx.select(InactiveBinding.port_id, [port.id])),
        (port, "ACTIVE"),
    ]
    found = {
        row.host: {**{name: getattr(row, name) for name in _SHOWN}, "status": state}
        for row, state in rows
    }
    for each in found.values():
        each["vif_details"] = {
            name: value for name, value in each["vif_details"].items() if name != "bound_drivers"
        }
    return found


def _named(ctx: Context, port: Port, host: str) -> Json:
    if (found := _bindings(ctx, records.get(ctx, PORT, port.id)).get(host)) is None:
        raise NotFound(
            "PortBindingNotFound", f"Binding for port {port.id} for host {host} could not be found."
        )
    return found


def _create(ctx: Context, call: Call) -> Json:
    port, asked = _port(ctx, call), call.body["binding"]
    if asked["host"] in (present := _bindings(ctx, port)):
        raise Conflict(
            "PortBindingAlreadyExists",
            f"Binding for port {port.id} on host {asked['host']} already exists.",
        )
    if len(present) >= _MOST_BINDINGS:
        raise bad_request("binding", f"A port has at most {_MOST_BINDINGS} bindings")
    return _put(ctx, port, {"vnic_type": "normal", "profile": {}, **asked}, is_active=not port.host)


def _update(ctx: Context, call: Call) -> Json:
    before = _named(ctx, port := _port(ctx, call), call.args["host"])
    asked = {**before, **call.body["binding"], "host": before["host"]}
    return _put(ctx, port, asked, is_active=before["status"] == "ACTIVE")


def _put(ctx: Context, port: Port, asked: Json, *, is_active: bool) -> Json:
    request = PortRequest(
        host=asked["host"],
        vnic_type=asked["vnic_type"],
        profile=profiles.completed(port, asked["profile"]),
    )
    if is_active:
        bound = service.update(ctx, port, request)
    else:
        addressing.check_host(ctx, port, request["host"])
        _keep(ctx, bound := binding.bind(ctx, port.updated_from(request)))
    if bound.vif_type == FAILED:
        raise Conflict(
            "PortBindingError",
            f"Binding for port {port.id} on host {bound.host} could not be created or updated: "
            f"{bound.binding_refusal}.",
        )
    return {"binding": _named(ctx, port, bound.host)}


def _keep(ctx: Context, port: Port) -> None:
    """Stores the binding that this copy of the port has as an inactive one."""
    binding.drop_inactive(ctx, port.id, port.host)
    ctx.tx.insert(InactiveBinding(port_id=port.id).updated_from(vars(port)))


def _activate(ctx: Context, call: Call) -> Json:
    target = _named(ctx, port := _port(ctx, call), host := call.args["host"])
    if target["status"] == "ACTIVE":
        raise Conflict(
            "PortBindingAlreadyActive",
            f"Binding for port {port.id} on host {host} is already active.",
        )
    moved = replace(port, host=host, vnic_type=target["vnic_type"], profile=target["profile"])
    moved = lifecycle.prepare(ctx, PORT, RowChange(port, profiles.with_derived(moved)))
    moved = replace(binding.bind(ctx, moved), ready_on_host=None)
    if moved.vif_type == FAILED and target["vif_type"] not in (UNBOUND, binding.BARE_METAL):
        # The server is already there, whatever has happened to the chassis since.
        moved = replace(
            moved,
            vif_type=target["vif_type"],
            vif_details=target["vif_details"],
            binding_refusal=None,
        )
    is_ovns = moved.vif_type not in binding.OUTSIDE_VIF_TYPES
    if is_ovns and port.status == status.ACTIVE and port.ready_on_host == host:
        moved = replace(moved, up_on_host=moved.card_host or host)
    else:
        moved = status.after_binding(ctx, moved)
    binding.drop_inactive(ctx, port.id, host)
    if port.host:
        _keep(ctx, binding.unbound(port))
    events.store(ctx, port, moved)
    return _named(ctx, port, host)


def _delete(ctx: Context, call: Call) -> None:
    port, host = records.get(ctx, PORT, call.args["id"]), call.args["host"]
    if _named(ctx, port, host)["status"] == "ACTIVE":
        service.update(ctx, port, {"host": "", "profile": {}})
    binding.drop_inactive(ctx, port.id, host)


def _body(required: Mapping[str, v.Type]) -> v.Type:
    others = {"host": profiles.HOST, "vnic_type": profiles.VNIC_TYPE, "profile": profiles.PROFILE}
    return v.object_of(
        {
            "binding": v.object_of(
                required, {**others, **required, "project_id": v.TEXT, "tenant_id": v.TEXT}
            )
        }
    )


def _some_host(name: str) -> str:
    if not name:
        raise v.Invalid("host cannot be empty")
    return name


_MANY, _ONE = "ports/{id}/bindings", "ports/{id}/bindings/{host}"
_NEW = _body({"host": v.refined(profiles.HOST, _some_host)})
ENDPOINTS = (
    Endpoint(
        "GET",
        _MANY,
        "get_port_binding",
        lambda ctx, call: [*_bindings(ctx, _port(ctx, call)).values()],
        about=PORTS,
        lists="bindings",
    ),
    Endpoint(
        "GET",
        _ONE,
        "get_port_binding",
        lambda ctx, call: {"binding": _named(ctx, _port(ctx, call), call.args["host"])},
        about=PORTS,
    ),
    Endpoint("POST", _MANY, "create_port_binding", _create, status=201, body=_NEW, about=PORTS),
    Endpoint("PUT", _ONE, "update_port_binding", _update, body=_body({}), about=PORTS),
    Endpoint("PUT", f"{_ONE}/activate", "activate", _activate, about=PORTS),
    Endpoint("DELETE", _ONE, "delete_port_binding", _delete, status=204, about=PORTS),
)
