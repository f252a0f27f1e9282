"""Decides whether a host can take a port, inside the request that names the host.

The port's row is locked, so concurrent binds take turns; one that loses a race is run again.
"""

import logging
from collections.abc import Sequence

from deuteron.model.errors import Conflict
from deuteron.model.hosts import Host
from deuteron.resources.machinery.context import Context, Json
from deuteron.resources.networks import segments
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
}

_SUPPORTED_VNIC_TYPES = ("normal",)


def is_bound(port: Record) -> bool:
    return port.vif_type not in (UNBOUND, FAILED)


def check_update(port: Record, values: Json) -> None:
    if values.get("vnic_type", port.vnic_type) != port.vnic_type and port.vif_type != UNBOUND:
        raise Conflict(
            "PortInUse",
            f"Unable to complete operation on port {port.id} for network {port.network_id}. "
            f"Port already has an attached device {port.device_id}.",
        )
    if values.get("mac_address", port.mac_address) != port.mac_address and is_bound(port):
        raise Conflict(
            "PortBound",
            f"Unable to complete operation on port {port.id}, port is already bound, "
            f"port type: {port.vif_type}, old_mac {port.mac_address}, "
            f"new_mac {values['mac_address']}.",
        )


def is_due(port: Record, values: Json) -> bool:
    """A failed binding gets another chance with any update."""
    asked = ("host", "vnic_type", "profile")
    differs = any(name in values and values[name] != getattr(port, name) for name in asked)
    return differs or port.vif_type == FAILED


def bind(ctx: Context, port_id: str, network_id: str, host_name: str, vnic_type: str) -> Json:
    """The port's binding columns."""
    if not host_name:
        return NOT_BOUND
    host = ctx.hosts.by_name.get(host_name)
    if vnic_type not in _SUPPORTED_VNIC_TYPES:
        refusal = f"vnic_type {vnic_type} is not supported"
    elif host is None:
        refusal = f"OVN has no chassis for host {host_name}"
    elif not ctx.hosts.is_alive(host, ctx.tx.now, ctx.settings.networking.agent_down_time):
        refusal = f"chassis {host.chassis} of host {host_name} is dead: it does not answer pings"
    elif missing := _unmapped_physnets(host, segments.of_network(ctx, network_id)):
        refusal = f"host {host_name} has no bridge mapping for physical network {missing}"
    else:
        return _bound_to(ctx, host)
    if vnic_type in _SUPPORTED_VNIC_TYPES:
        ctx.hosts.require_confirmed()
    log.warning("Refusing to bind port %s: %s", port_id, refusal)
    return {**NOT_BOUND, "vif_type": FAILED, "binding_refusal": refusal[:1024]}


def to_gateway_host(ctx: Context, host_name: str | None) -> Json:
    """OVN chooses where a gateway is active. The binding only reports it."""
    host = ctx.hosts.by_name.get(host_name or "")
    return _bound_to(ctx, host) if host else NOT_BOUND


def _bound_to(ctx: Context, host: Host) -> Json:
    details = {
        "port_filter": True,
        "connectivity": "l2",
        "ovs_create_tap": ctx.settings.networking.ovs_create_tap,
        "bridge_name": host.bridge,
        "datapath_type": host.datapath_type,
        "bound_drivers": {"0": "ovn"},
    }
    return {
        **NOT_BOUND,
        "vif_type": "ovs",
        "vif_details": details,
        "chassis": host.chassis,
        "bound_at": ctx.tx.now,
    }


def _unmapped_physnets(host: Host, carriers: Sequence[Record]) -> str:
    """Empty if the host can reach any one of the segments."""
    physnets = [segment.physical_network for segment in carriers]
    if any(physnet is None or physnet in host.physnets for physnet in physnets):
        return ""
    return " or ".join(physnets)
