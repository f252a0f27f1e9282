"""What Nova hears about its servers' ports. Each event commits with the change that it tells of."""

from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa

from deuteron.core import names, outbox
from deuteron.core.db.transaction import Tx
from deuteron.core.resources.context import Context
from deuteron.core.text import escape_control
from deuteron.features.ports.tables import Port

RECIPIENT = "nova"

PLUGGED = "network-vif-plugged"
UNPLUGGED = "network-vif-unplugged"
CHANGED = "network-changed"
DELETED = "network-vif-deleted"

_THE_PORT = Port.table.update().where(Port.id == sa.bindparam("port"))


def status_changed(ctx: Context, port: Port) -> None:
    if ctx.settings.nova.on_status_changes:
        _post(ctx, port, PLUGGED if port.status == "ACTIVE" else UNPLUGGED, status="completed")


def target_ready(ctx: Context, port: Port) -> None:
    if ctx.settings.nova.on_status_changes:
        _post(ctx, port, PLUGGED, status="completed")


def data_changed(ctx: Context, port: Port, name: str = CHANGED) -> None:
    if ctx.settings.nova.on_data_changes:
        _post(ctx, port, name)


def is_still_true(event: Mapping[str, Any], port: Port | None) -> bool:
    if event["name"] in (CHANGED, DELETED):
        return bool((port is None) == (event["name"] == DELETED))
    if port is None or port.device_id != event["server_uuid"]:
        return False
    if event["name"] == PLUGGED and port.ready_on_host:
        return True
    return bool((port.status == "ACTIVE") == (event["name"] == PLUGGED))


def record_answers(tx: Tx, objections: Mapping[str, str]) -> None:
    """No client sees these columns, so the revision stays."""
    rows = [
        {
            "port": port_id,
            "nova_objection": escape_control(objection)[:255],
            "nova_asked_at": tx.now,
        }
        for port_id, objection in sorted(objections.items())
    ]
    tx.run_each(_THE_PORT, rows)


def is_a_servers(port: Port) -> bool:
    # Nova refuses a whole batch over one server id that is no UUID.
    is_server = names.is_uuid(port.device_id.lower())
    return bool(is_server and port.device_owner.startswith(names.COMPUTE_OWNER_PREFIX))


def _post(ctx: Context, port: Port, name: str, **extra: str) -> None:
    if is_a_servers(port):
        event = {"name": name, "server_uuid": port.device_id, "tag": port.id, **extra}
        outbox.post(ctx.tx, RECIPIENT, port.id, event)
