"""Records the addresses and MACs that ports get and give up."""

import time
from collections.abc import Iterable
from datetime import datetime

from deuteron.core.history import recording
from deuteron.core.history.expiry import HistoryTable
from deuteron.core.history.layout import HistoryOf
from deuteron.core.resources.context import Context
from deuteron.core.resources.lifecycle import Lifecycle, RowChange
from deuteron.features.ids import SubnetId
from deuteron.features.ports.tables import PORT, PastAddress, Port
from deuteron.features.subnets import ipam
from deuteron.features.subnets.tables import PortAddress, Subnet


def assign(ctx: Context, subnet: Subnet, port: Port, address: str) -> None:
    ipam.assign(ctx.tx, subnet, port.id, address)
    _note_given(ctx, port, subnet.id, address)


def assign_any(ctx: Context, subnet: Subnet, port: Port) -> str | None:
    if address := ipam.assign_any(ctx.tx, subnet, port.id):
        _note_given(ctx, port, subnet.id, address)
    return address


def release(ctx: Context, subnet: Subnet, port: Port, address: str) -> None:
    held = ctx.tx.select(PortAddress.port_id, [port.id])
    note_lost(ctx, port, (r for r in held if (r.subnet_id, r.ip_address) == (subnet.id, address)))
    ipam.release(ctx.tx, subnet, address)


def note_lost(ctx: Context, port: Port, rows: Iterable[PortAddress]) -> None:
    for row in rows:
        fixed_ip = {"subnet_id": row.subnet_id, "ip_address": row.ip_address}
        recording.note_items(ctx, PORT, port, "fixed_ips", old=[fixed_ip])
        _store(ctx, port, row.ip_address, row.subnet_id, row.held_since)


def _note_given(ctx: Context, port: Port, subnet_id: SubnetId, address: str) -> None:
    fixed_ip = {"subnet_id": subnet_id, "ip_address": address}
    recording.note_items(ctx, PORT, port, "fixed_ips", new=[fixed_ip])


def _store(
    ctx: Context,
    port: Port,
    address: str,
    subnet_id: SubnetId | None = None,
    since: float | None = None,
) -> None:
    if recording.is_on(ctx):
        row = PastAddress(
            address=address,
            held_since=since or datetime.fromisoformat(port.created_at).timestamp(),
            held_until=time.time(),
            port_id=port.id,
            project_id=port.project_id,
            network_id=port.network_id,
            subnet_id=subnet_id,
        )
        ctx.tx.insert(row)


def _follow_mac(ctx: Context, change: RowChange[Port]) -> None:
    if change.before and change.alters(Port.mac_address):
        _store(ctx, change.before, change.before.mac_address)


HOOKS = (
    Lifecycle(
        PORT,
        after_write=_follow_mac,
        before_delete=lambda ctx, port: _store(ctx, port, port.mac_address),
    ),
    HistoryOf(
        PORT,
        internal=(
            *(Port.chassis, Port.binding_refusal, Port.migrating_to, Port.up_on_host),
            Port.router_id,
        ),
        parent=Port.router_id,
    ),
    HistoryTable(PastAddress.id, PastAddress.held_until),
)
