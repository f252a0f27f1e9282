"""A port has one active binding. While it moves, it has an inactive one on another host.

In a live migration it stays ACTIVE. Nova hears that it is plugged once the target is ready.
"""

from collections.abc import Iterable, Mapping

import sqlalchemy as sa

from deuteron.model import names
from deuteron.model.errors import Conflict, NotFound, bad_request
from deuteron.resources.kinds import PORT
from deuteron.resources.machinery import records
from deuteron.resources.machinery import values as v
from deuteron.resources.machinery.context import Context, Json
from deuteron.resources.machinery.endpoint import Call, Endpoint
from deuteron.resources.ports import (
    addressing,
    binding,
    nova_events,
    peer_events,
    profiles,
    rules,
    status,
    subports,
)
from deuteron.resources.ports.declaration import PORTS
from deuteron.resources.sriov import cards
from deuteron.store import tables as t
from deuteron.store.transaction import Record, Tx, among

_MOST_BINDINGS = 16
MOVABLE_OWNERS = (names.COMPUTE_OWNER_PREFIX, "manila:")
_SHOWN = ("host", "vnic_type", "profile", "vif_type", "vif_details")

_inactive = t.inactive_bindings.c
_WAITING = sa.select(t.ports.c.id, t.ports.c.migrating_to).where(
    among(t.ports.c.id), t.ports.c.migrating_to.is_not(None), t.ports.c.ready_on_host.is_(None)
)


def waiting(tx: Tx, port_ids: Iterable[str]) -> dict[str, str]:
    """The targets that Nova has yet to hear of."""
    return {port_id: target for port_id, target in tx.all_in(_WAITING, port_ids)}  # noqa: C416


def note_ready(ctx: Context, targets: Mapping[str, str]) -> None:
    records.lock_all(ctx, PORT, targets)
    for port in records.find(ctx, PORT, targets):
        if port.migrating_to == targets[port.id]:
            status.announce_target(ctx, port)


def _port(ctx: Context, call: Call) -> Record:
    port = records.get(ctx, PORT, call.args["id"])
    if not port.device_owner.startswith(MOVABLE_OWNERS):
        raise bad_request(
            "port",
            f"Invalid port {port.id}. Operation only valid on compute and shared filesystem ports",
        )
    return port


def _bindings(ctx: Context, port: Record) -> dict[str, Json]:
    rows = [
        *((row, "INACTIVE") for row in ctx.tx.select(_inactive.port_id, [port.id])),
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


def _named(ctx: Context, port: Record, host: str) -> Json:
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


def _put(ctx: Context, port: Record, asked: Json, *, is_active: bool) -> Json:
    values = {name: asked[name] for name in ("host", "vnic_type", "profile")}
    values["profile"] = profiles.completed(port._asdict(), values["profile"])
    if is_active:
        rules.update(ctx, port, values)
        bound = records.get(ctx, PORT, port.id)._asdict()
    else:
        addressing.check_host(ctx, port, values["host"])
        bound = values | binding.bind(ctx, {**port._asdict(), **values})
        _keep(ctx, port, bound)
    if bound["vif_type"] == binding.FAILED:
        raise Conflict(
            "PortBindingError",
            f"Binding for port {port.id} on host {values['host']} could not be created or updated: "
            f"{bound['binding_refusal']}.",
        )
    return {"binding": _named(ctx, port, values["host"])}


def _keep(ctx: Context, port: Record, values: Json) -> None:
    binding.drop_inactive(ctx, port.id, values["host"])
    ctx.tx.insert(
        t.inactive_bindings, {"port_id": port.id, **{name: values[name] for name in _SHOWN}}
    )


def _activate(ctx: Context, call: Call) -> Json:
    target = _named(ctx, port := _port(ctx, call), host := call.args["host"])
    if target["status"] == "ACTIVE":
        raise Conflict(
            "PortBindingAlreadyActive",
            f"Binding for port {port.id} on host {host} is already active.",
        )
    values = {**port._asdict(), **{name: target[name] for name in ("host", "vnic_type", "profile")}}
    values |= profiles.columns(values) | binding.bind(ctx, values) | {"ready_on_host": None}
    if values["vif_type"] == binding.FAILED and target["vif_type"] != binding.UNBOUND:
        # The server is already there, whatever has happened to the chassis since.
        values |= {name: target[name] for name in _SHOWN} | {"binding_refusal": None}
    is_ovns = values["vif_type"] not in cards.VIF_TYPES
    if is_ovns and port.status == status.ACTIVE and port.ready_on_host == host:
        values["up_on_host"] = values["card_host"] or host
    else:
        values |= status.after_binding(ctx, port.id, values["vif_type"])
    binding.drop_inactive(ctx, port.id, host)
    if port.host:
        _keep(ctx, port, {**port._asdict(), **binding.NOT_BOUND})
    changed = records.change(ctx, PORT, port, values)
    nova_events.status_changed(ctx, port, changed)
    peer_events.changed(ctx, port, changed)
    subports.follow(ctx, port, changed)
    return _named(ctx, port, host)


def _delete(ctx: Context, call: Call) -> None:
    port, host = records.get(ctx, PORT, call.args["id"]), call.args["host"]
    if _named(ctx, port, host)["status"] == "ACTIVE":
        rules.update(ctx, port, {"host": "", "profile": {}})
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
