"""What an SR-IOV agent asks and tells about its virtual functions."""

from typing import NamedTuple

from deuteron.model import names
from deuteron.resources.kinds import NETWORK, PORT, SEGMENT
from deuteron.resources.machinery import reading, records
from deuteron.resources.machinery.context import Context, Json
from deuteron.resources.ports import status
from deuteron.resources.ports.declaration import PORTS
from deuteron.resources.sriov import cards
from deuteron.store import tables as t
from deuteron.store.transaction import Record

_AS_IN_THE_API = (
    *("network_id", "mac_address", "admin_state_up", "fixed_ips", "device_owner"),
    *("allowed_address_pairs", "port_security_enabled"),
)


class Device(NamedTuple):
    # A MAC, or a port's id.
    name: str
    pci_slot: str | None = None


def _find(ctx: Context, device: Device, host: str | None) -> Record | None:
    """Ports of different networks may share a MAC, and cards of different hosts a slot."""
    column = t.ports.c.id if names.is_uuid(device.name) else t.ports.c.mac_address
    fitting = [
        port
        for port in ctx.tx.select(column, [device.name.lower()])
        if port.vif_type == cards.VIRTUAL_FUNCTION
        and (device.pci_slot in (None, port.profile.get("pci_slot")) or port.host != host)
    ]
    return min(fitting, key=lambda port: port.host != host, default=None)


def details(ctx: Context, device: Device, host: str | None) -> Json:
    port = _find(ctx, device, host)
    carriers = records.find(ctx, SEGMENT, [port.segment_id]) if port else []
    if port is None or not carriers:
        return {"device": device.name}
    if host and port.host != host:
        return {"device": device.name, "no_active_binding": True}
    shown = reading.show(ctx, PORTS, port.id)
    return {
        "device": device.name,
        "port_id": port.id,
        **{name: shown[name] for name in _AS_IN_THE_API},
        "network_type": carriers[0].network_type,
        "segmentation_id": carriers[0].segmentation_id,
        "physical_network": carriers[0].physical_network,
        "mtu": records.get(ctx, NETWORK, port.network_id).mtu,
        "profile": port.profile,
        "propagate_uplink_status": shown.get("propagate_uplink_status", False),
        # Given a policy, the agent's QoS extension would ask for an object that we do not serve.
        "qos_policy_id": None,
        "qos_network_policy_id": None,
    }


def report(ctx: Context, device: Device, host: str | None, *, is_up: bool) -> bool:
    """Returns whether the port exists. Only the word of its own host counts."""
    if found := _find(ctx, device, host):
        records.lock_all(ctx, PORT, [found.id])
    if (port := _find(ctx, device, host)) is None:
        return False
    if host in (None, port.host):
        status.record_by_agent(ctx, port, is_up=is_up and port.admin_state_up)
    return True
