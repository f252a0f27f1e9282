import contextlib
from collections.abc import Sequence
from datetime import datetime

from deuteron.config.features import Feature
from deuteron.model import dhcp, metrics, names
from deuteron.model.errors import BadRequest, Conflict, invalid_input
from deuteron.model.keys import Key, KeyKind
from deuteron.resources.dns import fields as dns
from deuteron.resources.dns import publishing
from deuteron.resources.floating import attachments
from deuteron.resources.kinds import NETWORK, PORT, ROUTER
from deuteron.resources.machinery import records, references
from deuteron.resources.machinery import values as v
from deuteron.resources.machinery.context import Context, Json
from deuteron.resources.networks import segments
from deuteron.resources.ports import (
    addressing,
    binding,
    neighbours,
    nova_events,
    peer_events,
    profiles,
    pvlan,
    security,
    status,
    subports,
)
from deuteron.resources.qos import allocations
from deuteron.resources.qos import usage as qos
from deuteron.resources.routers import attached, placement
from deuteron.resources.routers import checks as router_checks
from deuteron.resources.sriov import cards
from deuteron.store import tables as t
from deuteron.store.transaction import Record

# Neutron binds in transactions of their own, which take this many revisions.
_REVISIONS_OF_A_BINDING = 2
# Changes that other things on the network depend on, or that depend on them.
_NEED_THE_NETWORK = {
    "fixed_ips",
    "mac_address",
    "extra_dhcp_opts",
    "allowed_address_pairs",
    "qos_policy_id",
    *pvlan.CONCERNS,
}

# For the ports that Deuteron makes itself.
_BLANK: Json = {
    "name": "",
    "admin_state_up": True,
    "extra_dhcp_opts": [],
    "host": "",
    "vnic_type": "normal",
    "profile": {},
    "dns_name": "",
    "dns_domain": "",
    "propagate_uplink_status": True,
}


def before_create(ctx: Context, values: Json) -> None:
    if (t.networks, network_id := values["network_id"]) not in ctx.tx.locked:
        records.lock_all(ctx, NETWORK, [network_id])
        ctx.tx.expect_rows(t.subnets.c.network_id, [network_id])
        if "security_groups" not in values:
            ctx.tx.expect_rows(t.security_groups.c.default_of, [values["project_id"]])


def create(ctx: Context, values: Json, *, free: bool = False) -> Record:
    network = records.lock(ctx, NETWORK, values["network_id"])
    values = {**_BLANK, **values, "id": records.new_id()}
    _check_device_is_the_projects(ctx, values)
    _check_parent(ctx, values["project_id"], {}, values["profile"])
    is_secured = values.get("port_security_enabled", network.port_security_enabled)
    values |= profiles.columns(values) | {
        "mac_address": addressing.choose_mac(ctx, network.id, values.get("mac_address")),
        "port_security_enabled": is_secured and not names.is_trusted(values["device_owner"]),
        "status": "N/A" if values["device_owner"] == names.FLOATING_IP_OWNER else status.DOWN,
        "revision_number": 1 + (_REVISIONS_OF_A_BINDING if values["host"] else 0),
        "ip_allocation": "none" if values.get("fixed_ips") == [] else "immediate",
        "dns_name": dns.port_name(ctx, values["dns_name"]),
        "qos_policy_id": qos.choose(ctx, values["project_id"], None, values),
        **_dhcp_columns([], values["extra_dhcp_opts"]),
    }
    values |= pvlan.columns(network, {"id": values["id"]}, values) | binding.bind(ctx, values)
    if values["vif_type"] == cards.PHYSICAL_FUNCTION:
        values["status"] = status.ACTIVE
    if values["is_external"]:
        placement.lock(ctx)
    if "fixed_ips" not in values:
        addressing.look_ahead(ctx, network.id)
    port = records.add(ctx, PORT, values, free=free)
    if (
        not addressing.assign_first(ctx, port, requested := values.get("fixed_ips"))
        and requested is None
    ):
        ctx.tx.update(t.ports, port.id, ip_allocation="deferred")
    port = _bind_to_segment(ctx, port)
    security.secure_new(ctx, port, values)
    qos.check_port(ctx, port, network)
    if binding.is_bound(port):
        status.after_binding(ctx, port.id, port.vif_type)
    if port.dns_name:
        publishing.follow_port(ctx, port, is_renamed=True)
    return port


def lock_first(ctx: Context, id_: str, values: Json | None) -> None:
    if values and "fixed_ips" in values:
        routers = (port.router_id for port in records.find(ctx, PORT, [id_]))
        records.lock_all(ctx, ROUTER, filter(None, routers))
    if values is None or values.keys() & _NEED_THE_NETWORK:
        records.lock_parent(ctx, PORT, id_, NETWORK)


def update(ctx: Context, port: Record, values: Json) -> None:
    if not (port.router_id and "fixed_ips" in values):
        _update(ctx, port, values)
        return
    router = records.lock(ctx.elevated(), ROUTER, port.router_id)
    before = attached.addresses(ctx, [port])
    _update(ctx, port, values)
    if attached.addresses(ctx, [port]) != before:
        router_checks.check_readdressed(ctx, router, port, before)


def _update(ctx: Context, port: Record, values: Json) -> None:
    values = {**values, **_physical_mac(port, values)}
    if values.get("trusted") is None:
        # As in Neutron, null changes nothing. The profile would go on saying the old value.
        values.pop("trusted", None)
    binding.check_update(port, values)
    _check_service_goes_on(ctx, port, values)
    _check_parent(ctx, port.project_id, port.profile, values.get("profile", {}))
    if port.pvlan_type and "device_owner" in values:
        pvlan.check_secured({**port._asdict(), **values})
    if values.keys() & {"device_id", "device_owner"}:
        _check_device_is_the_projects(ctx, {**port._asdict(), **values})
    if "dns_name" in values:
        values["dns_name"] = dns.port_name(ctx, values["dns_name"])
    network = None
    if values.keys() & _NEED_THE_NETWORK:
        network = records.lock(ctx.elevated(), NETWORK, port.network_id)
        values |= _on_the_network(ctx, port, network, values)
    also = security.secure(ctx, port, values)
    values |= profiles.columns({**port._asdict(), **values})
    revisions = 1 + _place(ctx, port, values)
    changed = records.change(ctx, PORT, port, values, also=also, revisions=revisions)
    if _follow_with_addresses(ctx, port, changed, values.get("fixed_ips")):
        changed = records.change(
            ctx, PORT, changed, also=["fixed_ips"], revisions=int(changed is port)
        )
        attachments.follow_addresses(ctx, changed)
        placement.follow_gateway(ctx, changed)
        changed = _bind_to_segment(ctx, changed)
    security.check_binding(ctx, port, changed)
    if network and changed.qos_policy_id != port.qos_policy_id:
        qos.check_port(ctx, changed, network)
        old, new = (each.qos_policy_id or network.qos_policy_id for each in (port, changed))
        allocations.follow_port(ctx, changed, old, new)
    if changed is not port and (port.dns_name or changed.dns_name):
        is_renamed = (port.dns_name, port.dns_domain) != (changed.dns_name, changed.dns_domain)
        publishing.follow_port(ctx, changed, is_renamed=is_renamed)
    # The target has no interface to wait for until the server is there.
    if (
        changed.migrating_to
        and binding.is_bound(changed)
        and not changed.vif_details.get("ovs_create_tap")
    ):
        status.announce_target(ctx, changed)
    subports.follow(ctx, port, changed)
    nova_events.status_changed(ctx, port, changed)
    peer_events.changed(ctx, port, changed)
    nova_events.data_changed(ctx, changed)


def _on_the_network(ctx: Context, port: Record, network: Record, values: Json) -> Json:
    columns = pvlan.columns(network, port._asdict(), values)
    columns["qos_policy_id"] = qos.choose(ctx, port.project_id, port.qos_policy_id, values)
    if values.get("mac_address", port.mac_address) != port.mac_address:
        _check_mac_may_change(port, values.get("device_owner") or port.device_owner)
        columns["mac_address"] = addressing.choose_mac(ctx, network.id, values["mac_address"])
    if "extra_dhcp_opts" in values:
        columns |= _dhcp_columns(port.extra_dhcp_opts, values["extra_dhcp_opts"])
    return columns


def _physical_mac(port: Record, values: Json) -> Json:
    """A whole network card keeps its own MAC, so its port has that one."""
    if values.get("vnic_type", port.vnic_type) != "direct-physical" or binding.is_bound(port):
        return {}
    if values.get("host") and (mac := values.get("profile", {}).get("device_mac_address")):
        with contextlib.suppress(v.Invalid):
            return {"mac_address": v.MAC.parse(mac)}
    return {"mac_address": None} if port.device_id and values.get("device_id") == "" else {}


def _place(ctx: Context, port: Record, values: Json) -> int:
    """Adds the columns of the binding and the status. Returns the revisions that this takes."""
    if values["migrating_to"] != port.migrating_to:
        values["ready_on_host"] = None
    if values["is_external"] != port.is_external:
        placement.lock(ctx)
    if port.router_id:
        return 0
    if port.trunk_tag is not None:
        if binding.is_due(port, values):
            raise subports.in_use(port)
        values |= subports.like(
            subports.parent_of(ctx, port), values.get("admin_state_up", port.admin_state_up)
        )
    if port.trunk_tag is not None or not binding.is_due(port, values):
        return 0
    after = {**port._asdict(), **values}
    if after["host"] and not port.host and after["device_id"] != port.device_id:
        ctx.tx.expect_rows(t.segments.c.network_id, [port.network_id])
        addressing.expect_host_check(ctx, port)
        security.expect_binding(ctx, port)
        security.require_not_virtual(ctx, port)
    # Only a port that has had a host can have a binding on another.
    if after["host"] not in ("", port.host) and port.revision_number > PORT.first_revision:
        binding.drop_inactive(ctx, port.id, after["host"])
    values |= binding.bind(ctx, after)
    values |= status.after_binding(ctx, port.id, values["vif_type"])
    if values["bound_at"] and port.revision_number == PORT.first_revision:
        created = datetime.fromisoformat(port.created_at).timestamp()
        metrics.BOOT_STAGES.labels("bound").observe(ctx.tx.now - created)
    return _REVISIONS_OF_A_BINDING if after["host"] else 0


def _follow_with_addresses(
    ctx: Context, before: Record, port: Record, requested: Sequence[Json] | None
) -> bool:
    """Returns whether they changed."""
    is_moved = (
        port.host and port.host != before.host and not port.router_id and ctx.has(Feature.SEGMENTS)
    )
    if (
        is_moved
        and requested is None
        and not addressing.check_host(ctx, port, port.host)
        and port.ip_allocation == "deferred"
    ):
        records.lock(ctx.elevated(), NETWORK, port.network_id)
        return addressing.assign_first(ctx, port, None)
    is_readdressed = requested is not None or port.mac_address != before.mac_address
    return is_readdressed and addressing.reassign(ctx, port, requested)


def _bind_to_segment(ctx: Context, port: Record) -> Record:
    """It was bound before it had these addresses, which may be on another segment."""
    if port.segment_id and not port.router_id and addressing.is_routed(ctx, port.network_id):
        ids = [segment.id for segment in segments.for_port(ctx, port._asdict())]
        if port.segment_id not in ids and (bound := binding.bind(ctx, port._asdict()))["bound_at"]:
            return records.change(ctx, PORT, port, bound, revisions=0)
    return port


def readdress(ctx: Context, port: Record, fixed_ips: Sequence[Json]) -> None:
    """For a router's own actions, which have made their checks."""
    _update(ctx, port, {"fixed_ips": fixed_ips})


def delete(ctx: Context, port: Record) -> None:
    if _is_in_service(ctx, port):
        raise _in_service(port, "deleted")
    remove(ctx, port)


def remove(ctx: Context, port: Record) -> None:
    if port.trunk_id:
        raise subports.in_use(port)
    records.lock(ctx.elevated(), NETWORK, port.network_id)
    attachments.release_port(ctx, port)
    addressing.release_all(ctx, port.id)
    security.release(ctx, port)
    if port.dns_name:
        publishing.withdraw(ctx, port)
    records.remove(ctx, PORT, port)
    nova_events.data_changed(ctx, port, nova_events.DELETED)
    peer_events.deleted(ctx, port)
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
    if (
        is_taken
        and port.trunk_tag is not None
        and values.get("device_owner", port.device_owner) != port.device_owner
    ):
        raise subports.in_use(port)
    if is_taken and _is_in_service(ctx, port):
        raise _in_service(port, "given to another device")
    owners = {port.device_owner, values.get("device_owner", port.device_owner)}
    if len(owners) > 1 and names.FLOATING_IP_OWNER in owners:
        raise BadRequest(
            "OVNPortUpdateError",
            f"Port {port.id} cannot gain or lose the device_owner {names.FLOATING_IP_OWNER}.",
        )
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
                raise foreign_device(router.id)


def _check_parent(ctx: Context, project_id: str, old_profile: Json, profile: Json) -> None:
    """The port's frames will go through its parent."""
    if (parent_id := profile.get("parent_name")) and parent_id != old_profile.get("parent_name"):
        references.get(ctx, PORT, parent_id, project_id)


def foreign_device(router_id: str) -> Conflict:
    return Conflict(
        "DeviceIDNotOwnedByTenant",
        f"The following device_id {router_id} is not owned by your project or "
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
    if len(options) > max(dhcp.MAX_OPTIONS, len(current)):
        raise invalid_input(f"A port has at most {dhcp.MAX_OPTIONS} extra DHCP options")
    return {"extra_dhcp_opts": options, "has_dhcp_opts": bool(options)}
