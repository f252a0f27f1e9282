from collections.abc import Sequence
from datetime import datetime

from deuteron.model import metrics, names
from deuteron.model.errors import Conflict
from deuteron.model.keys import Key, KeyKind
from deuteron.resources.floating import attachments
from deuteron.resources.kinds import NETWORK, PORT, ROUTER
from deuteron.resources.machinery import records
from deuteron.resources.machinery.context import Context, Json
from deuteron.resources.ports import addressing, binding, neighbours, nova_events, security, status
from deuteron.store import tables as t
from deuteron.store.transaction import Record

# Neutron binds in transactions of their own, which take this many revisions.
_REVISIONS_OF_A_BINDING = 2
# Changes that other things on the network depend on, or that depend on them.
_NEED_THE_NETWORK = {"fixed_ips", "mac_address", "extra_dhcp_opts"}

# For the ports that Deuteron makes itself.
_BLANK: Json = {
    "name": "",
    "admin_state_up": True,
    "extra_dhcp_opts": [],
    "host": "",
    "vnic_type": "normal",
    "profile": {},
}


def create(ctx: Context, values: Json, *, free: bool = False) -> Record:
    network = records.lock(ctx, NETWORK, values["network_id"])
    values = {**_BLANK, **values, "id": records.new_id()}
    _check_device_is_the_projects(ctx, values)
    bound = binding.bind(ctx, values["id"], network.id, values["host"], values["vnic_type"])
    is_secured = values.get("port_security_enabled", network.port_security_enabled)
    derived = {
        "mac_address": addressing.choose_mac(ctx, network.id, values.get("mac_address")),
        "port_security_enabled": is_secured and not names.is_trusted(values["device_owner"]),
        "status": "N/A" if values["device_owner"] == names.FLOATING_IP_OWNER else status.DOWN,
        "revision_number": 1 + (_REVISIONS_OF_A_BINDING if values["host"] else 0),
        **_dhcp_columns([], values["extra_dhcp_opts"]),
    }
    port = records.add(ctx, PORT, {**values, **bound, **derived}, free=free)
    addressing.assign_first(ctx, port, values.get("fixed_ips"))
    security.secure_new(ctx, port, values)
    if binding.is_bound(port):
        status.after_binding(ctx, port.id, port.vif_type)
    return port


def lock_first(ctx: Context, id_: str, values: Json | None) -> None:
    if values is None or values.keys() & _NEED_THE_NETWORK:
        records.lock_parent(ctx, PORT, id_, NETWORK)


def update(ctx: Context, port: Record, values: Json) -> None:
    values = dict(values)
    if values.keys() & _NEED_THE_NETWORK:
        records.lock(ctx.elevated(), NETWORK, port.network_id)
    binding.check_update(port, values)
    _check_service_goes_on(ctx, port, values)
    if values.keys() & {"device_id", "device_owner"}:
        _check_device_is_the_projects(ctx, {**port._asdict(), **values})
    has_new_mac = values.get("mac_address", port.mac_address) != port.mac_address
    if has_new_mac:
        _check_mac_may_change(port, values.get("device_owner") or port.device_owner)
        values["mac_address"] = addressing.choose_mac(ctx, port.network_id, values["mac_address"])
    if "extra_dhcp_opts" in values:
        values |= _dhcp_columns(port.extra_dhcp_opts, values["extra_dhcp_opts"])
    also, revisions = security.secure(ctx, port, values), 1
    if binding.is_due(port, values) and not port.router_id:
        host, vnic_type = values.get("host", port.host), values.get("vnic_type", port.vnic_type)
        values |= binding.bind(ctx, port.id, port.network_id, host, vnic_type)
        values |= status.after_binding(ctx, port.id, values["vif_type"])
        if values["bound_at"] and port.revision_number == PORT.first_revision:
            created = datetime.fromisoformat(port.created_at).timestamp()
            metrics.BOOT_STAGES.labels("bound").observe(ctx.tx.now - created)
        revisions += _REVISIONS_OF_A_BINDING if host else 0
    changed = records.change(ctx, PORT, port, values, also=also, revisions=revisions)
    is_readdressed = has_new_mac or "fixed_ips" in values
    if is_readdressed and addressing.reassign(ctx, changed, values.get("fixed_ips")):
        changed = records.change(
            ctx, PORT, changed, also=["fixed_ips"], revisions=int(changed is port)
        )
        attachments.follow_addresses(ctx, changed)
    nova_events.status_changed(ctx, port, changed)
    nova_events.data_changed(ctx, changed)


def readdress(ctx: Context, port: Record, fixed_ips: Sequence[Json]) -> None:
    update(ctx, port, {"fixed_ips": fixed_ips})


def delete(ctx: Context, port: Record) -> None:
    if _is_in_service(ctx, port):
        raise _in_service(port, "deleted")
    remove(ctx, port)


def remove(ctx: Context, port: Record) -> None:
    records.lock(ctx.elevated(), NETWORK, port.network_id)
    attachments.release_port(ctx, port)
    addressing.release_all(ctx, port.id)
    records.remove(ctx, PORT, port)
    nova_events.data_changed(ctx, port, nova_events.DELETED)
    if port.router_id:
        neighbours.forget(ctx, Key(KeyKind.ROUTER, port.router_id), mac=port.mac_address)


def _is_in_service(ctx: Context, port: Record) -> bool:
    if port.device_owner == names.FLOATING_IP_OWNER:
        return bool(ctx.tx.select(t.floatingips.c.floating_port_id, [port.id]))
    return port.router_id is not None


def _in_service(port: Record, verb: str, reason: str = "") -> Conflict:
    return Conflict(
        "ServicePortInUse",
        f"Port {port.id} cannot be {verb} directly via the port API: "
        f"{reason or f'has device owner {port.device_owner}'}.",
    )


def _check_service_goes_on(ctx: Context, port: Record, values: Json) -> None:
    fixed = ("device_id", "device_owner")
    is_taken = any(values.get(name, getattr(port, name)) != getattr(port, name) for name in fixed)
    if is_taken and _is_in_service(ctx, port):
        raise _in_service(port, "given to another device")
    if "fixed_ips" in values and _is_in_service(ctx, port):
        if port.router_id is None:
            raise _in_service(port, "readdressed")
        if not values["fixed_ips"]:
            raise _in_service(port, "updated", "Router port must have at least one IP")


def _check_device_is_the_projects(ctx: Context, port: Json) -> None:
    """A port cannot pose as part of another project's router."""
    if port["device_owner"] in names.ROUTER_INTERFACE_OWNERS and not ctx.caller.is_admin:
        for router in records.find(ctx.elevated(), ROUTER, [port["device_id"]]):
            if router.project_id != port["project_id"]:
                raise Conflict(
                    "DeviceIDNotOwnedByTenant",
                    f"The following device_id {router.id} is not owned by your project or "
                    "matches another project router.",
                )


def _check_mac_may_change(port: Record, device_owner: str) -> None:
    if names.is_trusted(device_owner):
        raise Conflict(
            "UnsupportedPortDeviceOwner",
            f"Operation mac address update is not supported for device_owner {device_owner} "
            f"on port {port.id}.",
        )


def _dhcp_columns(current: Sequence[Json], given: Sequence[Json]) -> Json:
    """Options that the request does not name stay, and a null value removes one."""
    merged = {(option["opt_name"], option["ip_version"]): option for option in (*current, *given)}
    options = [merged[key] for key in sorted(merged) if merged[key]["opt_value"] is not None]
    return {"extra_dhcp_opts": options, "has_dhcp_opts": bool(options)}
