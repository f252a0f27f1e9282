"""What Ironic and the SR-IOV agents hear about their ports."""

from deuteron.resources.machinery.context import Context
from deuteron.resources.sriov import cards
from deuteron.store import outbox
from deuteron.store.transaction import Record

IRONIC = "ironic"
AGENTS = "agents"

# The agent answers with a report, so a mere change of status must not be among them.
_FOR_THE_AGENT = ("admin_state_up", "port_security_enabled", "propagate_uplink_status", "bound_at")


def changed(ctx: Context, before: Record, port: Record) -> None:
    if before.status != port.status:
        event = "bind_port" if port.status == "ACTIVE" else "unbind_port"
        _tell_ironic(ctx, port, event, port.status)
    if (
        port.vif_type == cards.VIRTUAL_FUNCTION
        and ctx.settings.peers.serves_agents
        and any(getattr(before, name) != getattr(port, name) for name in _FOR_THE_AGENT)
    ):
        # It only says where to look: the agent asks for the rest.
        binding = {"binding:vnic_type": port.vnic_type, "binding:profile": port.profile}
        body = {"id": port.id, "mac_address": port.mac_address, **binding}
        outbox.post(ctx.tx, AGENTS, port.id, body)


def deleted(ctx: Context, port: Record) -> None:
    _tell_ironic(ctx, port, "delete_port", "DELETED")


def _tell_ironic(ctx: Context, port: Record, name: str, status: str) -> None:
    if port.vnic_type == "baremetal" and ctx.settings.peers.ironic_api:
        event = {
            "event": f"network.{name}",
            "port_id": port.id,
            "mac_address": port.mac_address,
            "status": status,
            "device_id": port.device_id,
            "binding:host_id": port.host,
            "binding:vnic_type": port.vnic_type,
        }
        # Ironic takes an empty id for a malformed one.
        outbox.post(ctx.tx, IRONIC, port.id, {key: text for key, text in event.items() if text})
