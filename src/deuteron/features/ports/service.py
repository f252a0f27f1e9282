"""Creates, changes and deletes ports. Other features join in by `Lifecycle` and `PortHooks`."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from deuteron.core import metrics, names
from deuteron.core.errors import Conflict, invalid_input
from deuteron.core.json import Json
from deuteron.core.net import dhcp
from deuteron.core.resources import lifecycle, records, references
from deuteron.core.resources import values as v
from deuteron.core.resources.context import Context
from deuteron.core.resources.lifecycle import RowChange
from deuteron.features.ids import PortId
from deuteron.features.networks.tables import NETWORK
from deuteron.features.ports import (
    addressing,
    binding,
    events,
    ironic_events,
    nova_events,
    profiles,
    related,
    security,
    status,
)
from deuteron.features.ports.extension_points import PortHooks
from deuteron.features.ports.requests import FixedIp, PortRequest
from deuteron.features.ports.tables import FIXED_IP_LIST, PORT, SECURITY, Port

# Neutron binds in transactions of their own, which take this many revisions.
_REVISIONS_OF_A_BINDING = 2

# Changes that other things on the network depend on, or that depend on them.
_NEED_THE_NETWORK = ("fixed_ips", "mac_address", "extra_dhcp_opts", "allowed_address_pairs")


def lock_for_create(ctx: Context, request: PortRequest) -> None:
    records.lock_all(ctx, NETWORK, [request["network_id"]])


def create(ctx: Context, request: PortRequest, *, free: bool = False) -> Port:
    network = records.lock(ctx, NETWORK, request["network_id"])
    port, fixed_ips = Port().updated_from(request), request.get("fixed_ips")
    _check_parent(ctx, port, {})
    is_secured = request.get("port_security_enabled", network.port_security_enabled)
    dhcp_options = _merged_dhcp_options([], port.extra_dhcp_opts)
    port = replace(
        profiles.with_derived(port),
        mac_address=addressing.choose_mac(ctx, network.id, request.get("mac_address")),
        port_security_enabled=is_secured and not names.is_trusted(port.device_owner),
        revision_number=1 + (_REVISIONS_OF_A_BINDING if port.host else 0),
        ip_allocation="none" if fixed_ips == [] else "immediate",
        extra_dhcp_opts=dhcp_options,
        has_dhcp_opts=bool(dhcp_options),
    )
    port = lifecycle.prepare(ctx, PORT, RowChange(None, port, request))
    if port.host:
        port = binding.bind(ctx, port)
    if port.vif_type == binding.PHYSICAL_FUNCTION:
        port = replace(port, status=status.ACTIVE)
    port = records.add(ctx, PORT, port, free=free)
    if not addressing.assign_first(ctx, port, fixed_ips) and fixed_ips is None:
        ctx.tx.set_value(Port.ip_allocation, port.id, "deferred")
    port = _bind_to_segment(ctx, port)
    security.secure_new(ctx, port, request)
    if port.is_bound:
        status.after_binding(ctx, port)
    events.after_write(ctx, RowChange(None, port, request))
    return port


def lock_first(ctx: Context, id_: PortId, request: PortRequest | None) -> None:
    for hooks in ctx.registered(PortHooks):
        if request and hooks.lock_first:
            hooks.lock_first(ctx, id_, request)
    if request is None or _needs_the_network(ctx, request):
        records.lock_parent(ctx, PORT, id_, NETWORK)


def update(ctx: Context, port: Port, request: PortRequest) -> Port:
    if "fixed_ips" not in request:
        return _update(ctx, port, request)
    former = related.addresses_of(ctx, port)
    changed = _update(ctx, port, request)
    if related.addresses_of(ctx, port) != former:
        for hooks in ctx.registered(PortHooks):
            if hooks.check_readdressed:
                hooks.check_readdressed(ctx, changed, former)
    return changed


def readdress(ctx: Context, port: Port, fixed_ips: Sequence[FixedIp]) -> None:
    """For the feature that holds the port, which has made its own checks."""
    _update(ctx, port, {"fixed_ips": fixed_ips})


def delete(ctx: Context, port: Port) -> None:
    if is_held(ctx, port):
        raise in_service(port, "deleted")
    remove(ctx, port)


def remove(ctx: Context, port: Port) -> None:
    records.lock_all(ctx, NETWORK, [port.network_id])
    lifecycle.before_delete(ctx, PORT, port)
    addressing.release_all(ctx, port)
    security.release(ctx, port)
    records.remove(ctx, PORT, port)
    nova_events.data_changed(ctx, port, nova_events.DELETED)
    ironic_events.deleted(ctx, port)


def in_service(port: Port, verb: str, reason: str = "") -> Conflict:
    return Conflict(
        "ServicePortInUse",
        f"Port {port.id} cannot be {verb} directly via the port API: "
        f"{reason or f'has device owner {port.device_owner}'}.",
    )


def _update(ctx: Context, port: Port, request: PortRequest) -> Port:
    request = request | _mac_of_whole_card(port, request)
    wanted = lifecycle.prepare(
        ctx, PORT, RowChange(port, _as_requested(ctx, port, request), request)
    )
    also = [SECURITY] if security.secure(ctx, port, wanted, request) else []
    revisions = 1
    if port.has_own_binding and binding.is_due(port, wanted):
        wanted = _rebind(ctx, port, wanted)
        revisions += _REVISIONS_OF_A_BINDING if wanted.host else 0
    changed = records.change(ctx, PORT, port, wanted, also=also, revisions=revisions)
    if addressing.follow_update(ctx, port, changed, request.get("fixed_ips")):
        also.append(FIXED_IP_LIST)
        changed = records.change(
            ctx, PORT, changed, changed, also=[FIXED_IP_LIST], revisions=int(changed is port)
        )
        changed = _bind_to_segment(ctx, changed)
    security.check_binding(ctx, port, changed)
    # The target has no interface to wait for until the server is there.
    if changed.migrating_to and changed.is_bound and not changed.vif_details.get("ovs_create_tap"):
        status.announce_target(ctx, changed)
    events.after_write(ctx, RowChange(port, changed, request, also))
    nova_events.data_changed(ctx, changed)
    return changed


def _as_requested(ctx: Context, port: Port, request: PortRequest) -> Port:
    """The row after the update, but for its binding."""
    wanted = port.updated_from(request)
    if wanted.trusted is None and port.trusted is not None:
        # As in Neutron, null changes nothing. The profile would go on saying the old value.
        wanted = replace(wanted, trusted=port.trusted)
    binding.check_update(port, wanted)
    is_reassigned = (wanted.device_id, wanted.device_owner) != (port.device_id, port.device_owner)
    if is_reassigned and is_held(ctx, port):
        raise in_service(port, "given to another device")
    for hooks in ctx.registered(PortHooks):
        if hooks.check_update:
            hooks.check_update(ctx, port, request)
    _check_parent(ctx, wanted, port.profile)
    if _needs_the_network(ctx, request):
        records.lock_all(ctx, NETWORK, [port.network_id])
    if wanted.mac_address != port.mac_address:
        _check_mac_may_change(port, request.get("device_owner") or port.device_owner)
        mac = addressing.choose_mac(ctx, port.network_id, request["mac_address"])
        wanted = replace(wanted, mac_address=mac)
    if "extra_dhcp_opts" in request:
        merged = _merged_dhcp_options(port.extra_dhcp_opts, request["extra_dhcp_opts"])
        wanted = replace(wanted, extra_dhcp_opts=merged, has_dhcp_opts=bool(merged))
    return profiles.with_derived(wanted)


def _needs_the_network(ctx: Context, request: PortRequest) -> bool:
    others = (
        each.key for hooks in ctx.registered(PortHooks) for each in hooks.network_wide_columns
    )
    return not request.keys().isdisjoint((*_NEED_THE_NETWORK, *others))


def _mac_of_whole_card(port: Port, request: PortRequest) -> PortRequest:
    """A whole network card keeps its own MAC, so its port has that one."""
    if request.get("vnic_type", port.vnic_type) != "direct-physical" or port.is_bound:
        return {}
    if request.get("host") and (mac := request.get("profile", {}).get("device_mac_address")):
        with contextlib.suppress(v.Invalid):
            return {"mac_address": v.MAC.parse(mac)}
    return {"mac_address": None} if port.device_id and request.get("device_id") == "" else {}


def _rebind(ctx: Context, port: Port, wanted: Port) -> Port:
    if wanted.host and not port.host and wanted.device_id != port.device_id:
        security.require_not_virtual(ctx, port)
    # Only a port that has had a host can have a binding on another.
    if wanted.host not in ("", port.host) and port.revision_number > PORT.first_revision:
        binding.drop_inactive(ctx, port.id, wanted.host)
    bound = status.after_binding(ctx, binding.bind(ctx, wanted))
    if bound.bound_at and port.revision_number == PORT.first_revision:
        created = datetime.fromisoformat(port.created_at).timestamp()
        metrics.BOOT_STAGES.labels("bound").observe(ctx.tx.now - created)
    return bound


def _bind_to_segment(ctx: Context, port: Port) -> Port:
    """It was bound before it had these addresses, which may be on another segment."""
    if port.segment_id and not port.router_id and addressing.is_routed(ctx, port.network_id):
        ids = [segment.id for segment in related.possible_segments(ctx, port)]
        if port.segment_id not in ids and (bound := binding.bind(ctx, port)).bound_at:
            return records.change(ctx, PORT, port, bound, revisions=0)
    return port


def is_held(ctx: Context, port: Port) -> bool:
    return any(hooks.holds and hooks.holds(ctx, port) for hooks in ctx.registered(PortHooks))


def _check_parent(ctx: Context, port: Port, old_profile: Json) -> None:
    """The port's frames will go through its parent."""
    parent_id = port.profile.get("parent_name")
    if parent_id and parent_id != old_profile.get("parent_name"):
        references.get(ctx, PORT, parent_id, port.project_id)


def _check_mac_may_change(port: Port, device_owner: str) -> None:
    if names.is_trusted(device_owner):
        raise Conflict(
            "UnsupportedPortDeviceOwner",
            f"Operation mac address update is not supported for device_owner {device_owner} "
            f"on port {port.id}.",
        )


def _merged_dhcp_options(current: Sequence[Json], given: Sequence[Json]) -> list[Json]:
    """Options that the request does not name stay, and a null value removes one."""
    merged = {(option["opt_name"], option["ip_version"]): option for option in (*current, *given)}
    kept = [merged[key] for key in sorted(merged) if merged[key]["opt_value"] is not None]
    if len(kept) > max(dhcp.MAX_OPTIONS, len(current)):
        raise invalid_input(f"A port has at most {dhcp.MAX_OPTIONS} extra DHCP options")
    return kept
