"""Decides whether a host can take a port, inside the request that names the host.

The port's row is locked, so concurrent binds take turns; one that loses a race is run again.
"""

import logging

import sqlalchemy as sa

from deuteron.model.errors import Conflict
from deuteron.model.hosts import Host
from deuteron.resources.machinery.context import Context, Json
from deuteron.resources.networks import segments
from deuteron.resources.ports import profiles
from deuteron.resources.sriov import cards
from deuteron.store import tables as t
from deuteron.store.transaction import Record

log = logging.getLogger(__name__)

UNBOUND = "unbound"
FAILED = "binding_failed"
NOT_BOUND: Json = {
    "vif_type": UNBOUND,
    "vif_details": {},
    "chassis": None,
    "binding_refusal": None,
    "bound_at": None,
    "segment_id": None,
    "card_host": None,
}

_NOT_FOR_OVN = ("smart-nic", "accelerator-direct", "accelerator-direct-physical")
# As long as an interface's name can be.
_SOCKET_NAME_LENGTH = 14
_DROP_INACTIVE = t.inactive_bindings.delete().where(
    t.inactive_bindings.c.port_id == sa.bindparam("port"),
    t.inactive_bindings.c.host == sa.bindparam("on"),
)


def is_bound(port: Record) -> bool:
    return port.vif_type not in (UNBOUND, FAILED)


def drop_inactive(ctx: Context, port_id: str, host: str) -> None:
    ctx.tx.run(_DROP_INACTIVE, port=port_id, on=host)


def in_use(port: Record) -> Conflict:
    return Conflict(
        "PortInUse",
        f"Unable to complete operation on port {port.id} for network {port.network_id}. "
        f"Port already has an attached device {port.device_id}.",
    )


def check_update(port: Record, values: Json) -> None:
    if values.get("vnic_type", port.vnic_type) != port.vnic_type and port.vif_type != UNBOUND:
        raise in_use(port)
    numa_policy = values.get("numa_affinity_policy", port.numa_affinity_policy)
    if numa_policy != port.numa_affinity_policy and is_bound(port):
        raise Conflict(
            "PortBoundNUMAAffinityPolicy",
            f"Unable to complete operation on port {port.id}, port is already bound to host "
            f"{port.host}, numa_affinity_policy value given {numa_policy}.",
        )
    if values.get("mac_address", port.mac_address) != port.mac_address and is_bound(port):
        raise Conflict(
            "PortBound",
            f"Unable to complete operation on port {port.id}, port is already bound, "
            f"port type: {port.vif_type}, old_mac {port.mac_address}, "
            f"new_mac {values['mac_address']}.",
        )


def is_due(port: Record, values: Json) -> bool:
    """A failed binding gets another chance with any update. `migrating_to` changes nothing."""
    differs = any(
        values.get(name, getattr(port, name)) != getattr(port, name)
        for name in ("host", "vnic_type")
    )
    old, new = (
        {**each, profiles.MIGRATING_TO: None}
        for each in (port.profile, values.get("profile", port.profile))
    )
    return differs or old != new or port.vif_type == FAILED


def bind(ctx: Context, port: Json) -> Json:
    """The binding columns for a port with these values."""
    if not port["host"]:
        return NOT_BOUND
    if cards.is_for_a_card(ctx, port["vnic_type"], port["profile"]):
        outcome = cards.bind(ctx, port)
        if isinstance(outcome, str):
            return _refused(port, outcome, f"on host {port['host']}")
        return NOT_BOUND | outcome
    if port["vnic_type"] in _NOT_FOR_OVN or profiles.is_external(
        port["vnic_type"], port["profile"]
    ):
        refusal = f"OVN does not plug ports of vnic_type {port['vnic_type']}"
        return _refused(port, refusal, f"due to unsupported vnic_type: {port['vnic_type']}")
    if port["vnic_type"] == "remote-managed":
        serial = port["profile"].get("card_serial_number")
        bearers = (
            each
            for each in ctx.hosts.all()
            if serial and each.options.get("card-serial-number") == serial
        )
        host, sought = next(bearers, None), f"card {serial}"
    else:
        host, sought = ctx.hosts.by_name.get(port["host"]), f"host {port['host']}"
    carriers = segments.for_port(ctx, port)
    if host is None:
        refusal = f"OVN has no chassis for {sought}"
        phrase = f"due to no OVN chassis for host: {port['host']}"
    elif not ctx.is_alive(host):
        refusal = f"chassis {host.chassis} of host {host.name} is dead: it does not answer pings"
        phrase = f"to dead agent: {host.chassis}"
    elif reached := [s for s in carriers if s.physical_network in (None, *host.physnets)]:
        card_host = host.name if port["vnic_type"] == "remote-managed" else None
        return _bound_to(ctx, host, port) | {"segment_id": reached[0].id, "card_host": card_host}
    elif carriers:
        missing = " or ".join(segment.physical_network for segment in carriers)
        refusal = f"host {host.name} has no bridge mapping for physical network {missing}"
        phrase = (
            f"on host {host.name} due to the OVN chassis bridge mapping physical networks "
            f"{sorted(host.physnets)} not supporting physical network: {missing}"
        )
    else:
        refusal, phrase = "its network has no segment", f"on host {host.name}"
    ctx.hosts.require_confirmed()
    return _refused(port, refusal, phrase)


def to_gateway_host(ctx: Context, port: Record, host_name: str | None) -> Json:
    """OVN chooses where a gateway is active. The binding only reports it."""
    host = ctx.hosts.by_name.get(host_name or "")
    return _bound_to(ctx, host, port._asdict()) if host else NOT_BOUND


def _refused(port: Json, refusal: str, phrase: str) -> Json:
    """`phrase` has the words for which operators search Neutron's log."""
    log.warning("Refusing to bind port %s %s (%s)", port["id"], phrase, refusal)
    return {**NOT_BOUND, "vif_type": FAILED, "binding_refusal": refusal[:1024]}


def _bound_to(ctx: Context, host: Host, port: Json) -> Json:
    settings = ctx.settings.networking
    socket_name = f"vhu{port['id']}"[:_SOCKET_NAME_LENGTH]
    socket = {"vhostuser_socket": f"{settings.vhost_sock_dir.rstrip('/')}/{socket_name}"}
    details: Json
    if host.has_vhost_user and host.datapath_type == "netdev":
        vif_type, details = "vhostuser", {**socket, "vhostuser_mode": "server"}
        details |= {"port_filter": False, "vhostuser_ovs_plug": True}
    elif port["vnic_type"] == "virtio-forwarder":
        vif_type, details = "agilio_ovs", {**socket, "vhostuser_mode": "client"}
    else:
        vif_type, details = "ovs", {"ovs_create_tap": settings.ovs_create_tap}
    common = {
        "port_filter": True,
        "connectivity": "l2",
        "bridge_name": host.bridge,
        "datapath_type": host.datapath_type,
        "bound_drivers": {"0": "ovn"},
    }
    where = {"chassis": host.chassis, "bound_at": ctx.tx.now}
    return {**NOT_BOUND, **where, "vif_type": vif_type, "vif_details": common | details}
