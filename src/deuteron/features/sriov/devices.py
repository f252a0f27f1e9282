"""What an SR-IOV agent asks and tells about its virtual functions."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from deuteron.core import names, outbox
from deuteron.core.db.rows import RowColumn
from deuteron.core.json import Json
from deuteron.core.resources import reading, records
from deuteron.core.resources.context import Context
from deuteron.core.resources.lifecycle import RowChange
from deuteron.features.networks.tables import NETWORK, SEGMENT
from deuteron.features.ports import binding, status
from deuteron.features.ports.api import PORTS
from deuteron.features.ports.tables import PORT, Port

RECIPIENT = "agents"
# The agent answers with a report, so a mere change of status must not be among them.
_FOR_THE_AGENT: Sequence[RowColumn[Port, Any]] = (
    Port.admin_state_up,
    Port.port_security_enabled,
    Port.propagate_uplink_status,
    Port.bound_at,
)
_AS_IN_THE_API = (
    *("network_id", "mac_address", "admin_state_up", "fixed_ips", "device_owner"),
    *("allowed_address_pairs", "port_security_enabled"),
)


class Device(NamedTuple):
    # A MAC, or a port's id.
    name: str
    pci_slot: str | None = None


def _find(ctx: Context, device: Device, host: str | None) -> Port | None:
    """Ports of different networks may share a MAC, and cards of different hosts a slot."""
    column: RowColumn[Port, Any] = Port.id if names.is_uuid(device.name) else Port.mac_address
    fitting = [
        port
        for port in ctx.tx.select(column, [device.name.lower()])
        if port.vif_type == binding.VIRTUAL_FUNCTION
        and (device.pci_slot in (None, port.profile.get("pci_slot")) or port.host != host)
    ]
    return min(fitting, key=lambda port: port.host != host, default=None)


def details(ctx: Context, device: Device, host: str | None) -> Json:
    port = _find(ctx, device, host)
    carriers = records.find(ctx, SEGMENT, [port.segment_id]) if port and port.segment_id else []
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


def tell_agent(ctx: Context, change: RowChange[Port]) -> None:
    port = change.after
    is_its = port.vif_type == binding.VIRTUAL_FUNCTION and ctx.settings.integrations.serves_agents
    if is_its and change.before and change.alters(*_FOR_THE_AGENT):
        # It only says where to look: the agent asks for the rest.
        plugging = {"binding:vnic_type": port.vnic_type, "binding:profile": port.profile}
        outbox.post(
            ctx.tx, RECIPIENT, port.id, {"id": port.id, "mac_address": port.mac_address, **plugging}
        )
