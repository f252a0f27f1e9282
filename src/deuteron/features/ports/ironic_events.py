"""What Ironic hears about its bare metal ports."""

from deuteron.core import outbox
from deuteron.core.resources.context import Context
from deuteron.features.ports.tables import Port

RECIPIENT = "ironic"


def status_changed(ctx: Context, port: Port) -> None:
    _tell_ironic(ctx, port, "bind_port" if port.status == "ACTIVE" else "unbind_port", port.status)


def deleted(ctx: Context, port: Port) -> None:
    _tell_ironic(ctx, port, "delete_port", "DELETED")


def _tell_ironic(ctx: Context, port: Port, name: str, status: str) -> None:
    if port.vnic_type == "baremetal" and ctx.settings.integrations.ironic_api:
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
        outbox.post(ctx.tx, RECIPIENT, port.id, {key: text for key, text in event.items() if text})
