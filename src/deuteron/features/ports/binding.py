"""Decides whether a host can take a port, inside the request that names the host.

The port's row is locked, so concurrent binds take turns; one that loses a race is run again.
"""

import logging
from dataclasses import replace

import sqlalchemy as sa

from deuteron.core.errors import Conflict
from deuteron.core.hosts import Host
from deuteron.core.json import Json
from deuteron.core.resources.context import Context
from deuteron.features.ids import PortId, SegmentId
from deuteron.features.ports import profiles, related
from deuteron.features.ports.extension_points import PortHooks
from deuteron.features.ports.options import PortOptions
from deuteron.features.ports.tables import FAILED, UNBOUND, InactiveBinding, Port

log = logging.getLogger(__name__)


VIRTUAL_FUNCTION = "hw_veb"
# A whole card. No agent sees it, so nobody reports it up.
PHYSICAL_FUNCTION = "hostdev_physical"
# A machine on a physical switch.
BARE_METAL = "other"
# OVN does not see a port that has one of these.
OUTSIDE_VIF_TYPES = (VIRTUAL_FUNCTION, PHYSICAL_FUNCTION, BARE_METAL)
_NOT_FOR_OVN = ("smart-nic", "accelerator-direct", "accelerator-direct-physical")
# As long as an interface's name can be.
_SOCKET_NAME_LENGTH = 14
_DROP_INACTIVE = InactiveBinding.table.delete().where(
    InactiveBinding.port_id == sa.bindparam("port"),
    InactiveBinding.host == sa.bindparam("on"),
)


def drop_inactive(ctx: Context, port_id: PortId, host: str) -> None:
    ctx.tx.run(_DROP_INACTIVE, port=port_id, on=host)


def in_use(port: Port) -> Conflict:
    return Conflict(
        "PortInUse",
        f"Unable to complete operation on port {port.id} for network {port.network_id}. "
        f"Port already has an attached device {port.device_id}.",
    )


def check_update(port: Port, wanted: Port) -> None:
    if wanted.vnic_type != port.vnic_type and port.vif_type != UNBOUND:
        raise in_use(port)
    if wanted.numa_affinity_policy != port.numa_affinity_policy and port.is_bound:
        raise Conflict(
            "PortBoundNUMAAffinityPolicy",
            f"Unable to complete operation on port {port.id}, port is already bound to host "
            f"{port.host}, numa_affinity_policy value given {wanted.numa_affinity_policy}.",
        )
    if wanted.mac_address != port.mac_address and port.is_bound:
        raise Conflict(
            "PortBound",
            f"Unable to complete operation on port {port.id}, port is already bound, "
            f"port type: {port.vif_type}, old_mac {port.mac_address}, "
            f"new_mac {wanted.mac_address}.",
        )


def is_due(port: Port, wanted: Port) -> bool:
    """A failed binding gets another chance with any update. `migrating_to` changes nothing."""
    old, new = (
        (each.host, each.vnic_type, {**each.profile, profiles.MIGRATING_TO: None})
        for each in (port, wanted)
    )
    return old != new or port.vif_type == FAILED


def bind(ctx: Context, port: Port) -> Port:
    """The port with a new binding, which may be a failed one."""
    port = unbound(port)
    if not port.host:
        return port
    for hooks in ctx.registered(PortHooks):
        if hooks.bind and (bound := hooks.bind(ctx, port)):
            return bound
    return _bind_to_ovn(ctx, port)


def _bind_to_ovn(ctx: Context, port: Port) -> Port:
    if port.vnic_type in _NOT_FOR_OVN or profiles.is_external(port.vnic_type, port.profile):
        refusal = f"OVN does not plug ports of vnic_type {port.vnic_type}"
        return refused(port, refusal, f"due to unsupported vnic_type: {port.vnic_type}")
    if is_on_a_card := port.vnic_type == "remote-managed":
        serial = port.profile.get("card_serial_number")
        with_card = (
            each
            for each in ctx.hosts.all()
            if serial and each.options.get("card-serial-number") == serial
        )
        host, sought = next(with_card, None), f"card {serial}"
    else:
        host, sought = ctx.hosts.by_name.get(port.host), f"host {port.host}"
    carriers = related.possible_segments(ctx, port)
    if host is None:
        refusal = f"OVN has no chassis for {sought}"
        phrase = f"due to no OVN chassis for host: {port.host}"
    elif not ctx.is_alive(host):
        refusal = f"chassis {host.chassis} of host {host.name} is dead: it does not answer pings"
        phrase = f"to dead agent: {host.chassis}"
    elif reached := [s for s in carriers if s.physical_network in (None, *host.physnets)]:
        return _bound_to(ctx, host, port, reached[0].id, host.name if is_on_a_card else None)
    elif carriers:
        missing = " or ".join(str(segment.physical_network) for segment in carriers)
        refusal = f"host {host.name} has no bridge mapping for physical network {missing}"
        phrase = (
            f"on host {host.name} due to the OVN chassis bridge mapping physical networks "
            f"{sorted(host.physnets)} not supporting physical network: {missing}"
        )
    else:
        refusal, phrase = "its network has no segment", f"on host {host.name}"
    ctx.hosts.require_confirmed()
    return refused(port, refusal, phrase)


def to_gateway_host(ctx: Context, port: Port, host_name: str | None) -> Port:
    """OVN chooses where a gateway is active. The binding only reports it."""
    port = replace(unbound(port), host=host_name or "")
    return _bound_to(ctx, host, port) if (host := ctx.hosts.by_name.get(port.host)) else port


def refused(port: Port, refusal: str, phrase: str) -> Port:
    """`phrase` has the words for which operators search Neutron's log."""
    log.warning("Refusing to bind port %s %s (%s)", port.id, phrase, refusal)
    return replace(port, vif_type=FAILED, binding_refusal=refusal[:1024])


def _bound_to(
    ctx: Context,
    host: Host,
    port: Port,
    segment_id: SegmentId | None = None,
    card_host: str | None = None,
) -> Port:
    settings = ctx.options(PortOptions)
    socket_name = f"vhu{port.id}"[:_SOCKET_NAME_LENGTH]
    socket = {"vhostuser_socket": f"{settings.vhost_sock_dir.rstrip('/')}/{socket_name}"}
    details: Json
    if host.has_vhost_user and host.datapath_type == "netdev":
        vif_type, details = "vhostuser", {**socket, "vhostuser_mode": "server"}
        details |= {"port_filter": False, "vhostuser_ovs_plug": True}
    elif port.vnic_type == "virtio-forwarder":
        vif_type, details = "agilio_ovs", {**socket, "vhostuser_mode": "client"}
    else:
        vif_type, details = "ovs", ovs_details(settings, host)
    return replace(
        port,
        vif_type=vif_type,
        vif_details=_common_details(host) | details,
        chassis=host.chassis,
        bound_at=ctx.tx.now,
        segment_id=segment_id,
        card_host=card_host,
    )


def ovs_details(settings: PortOptions, host: Host) -> Json:
    return _common_details(host) | {"ovs_create_tap": settings.ovs_create_tap}


def _common_details(host: Host) -> Json:
    return {
        "port_filter": True,
        "connectivity": "l2",
        "bridge_name": host.bridge,
        "datapath_type": host.datapath_type,
        "bound_drivers": {"0": "ovn"},
    }


def unbound(port: Port) -> Port:
    return replace(
        port,
        vif_type=UNBOUND,
        vif_details={},
        chassis=None,
        binding_refusal=None,
        bound_at=None,
        segment_id=None,
        card_host=None,
    )
