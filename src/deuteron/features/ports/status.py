"""A port's status is a function of its binding, its provisioning blocks and what OVN shows now.

Whoever has yet to wire a bound port holds a block on it, and it is ACTIVE when none is left.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import sqlalchemy as sa

from deuteron.core import metrics, names
from deuteron.core.db.common_statements import in_list
from deuteron.core.db.transaction import Tx
from deuteron.core.resources import records
from deuteron.core.resources.context import Context
from deuteron.features.ids import PortId
from deuteron.features.ports import binding, events, nova_events
from deuteron.features.ports.extension_points import note_up
from deuteron.features.ports.tables import FAILED, PORT, UNBOUND, Port, ProvisioningBlock

ACTIVE = "ACTIVE"
DOWN = "DOWN"
# OVN's block, which lasts until the port is up on its host.
L2 = "L2"
# Nova gives up after this long, so a port that comes up later is no boot.
_LONGEST_BOOT = 300

_UNBLOCK = ProvisioningBlock.table.delete().where(
    in_list(ProvisioningBlock.port_id), ProvisioningBlock.entity == L2
)
_STORED = sa.select(
    Port.id,
    Port.revision_number,
    sa.func.coalesce(Port.card_host, Port.host),
    Port.admin_state_up,
    Port.up_on_host,
    Port.status,
    sa.case((Port.router_id.is_not(None), Port.device_owner), else_=""),
).where(
    Port.vif_type.not_in((UNBOUND, FAILED, *binding.OUTSIDE_VIF_TYPES))
    | Port.router_id.is_not(None),
    Port.trunk_tag.is_(None),
)
_IDS_AFTER = (
    sa.select(Port.id)
    .where(Port.id > sa.bindparam("after"))
    .order_by(Port.id)
    .limit(sa.bindparam("most"))
)
_STORED_BY_ID = _STORED.where(in_list(Port.id))


class ObservedStatus(NamedTuple):
    """What OVN shows of a port, or what SQL should therefore say."""

    is_up: bool
    host: str | None
    # Where it is plugged as well, during a live migration.
    other_hosts: Collection[str] = ()


class StoredStatus(NamedTuple):
    """What SQL says of a port that is bound, or a router's."""

    id: PortId
    revision: int
    host: str
    admin_state_up: bool
    up_on_host: str | None
    status: str
    # Empty unless it is a router's.
    router_role: str

    def verdict(self, shown: ObservedStatus) -> ObservedStatus:
        is_up = self.admin_state_up and shown.is_up
        if self.router_role == names.ROUTER_GATEWAY_OWNER:
            return ObservedStatus(is_up and shown.host is not None, shown.host)
        if self.router_role:
            return ObservedStatus(is_up, None)
        # After a move, OVN may still show the port up where it came from.
        return (
            ObservedStatus(True, self.host)
            if is_up and self.host in (shown.host, *shown.other_hosts)
            else ObservedStatus(False, None)
        )

    def is_out_of_date(self, shown: ObservedStatus) -> bool:
        is_up = self.status == ACTIVE if self.router_role else self.up_on_host is not None
        return self.verdict(shown) != ObservedStatus(is_up, self.up_on_host)


def stored(tx: Tx, port_ids: Iterable[PortId]) -> list[StoredStatus]:
    """Of those that are bound."""
    return [StoredStatus(*row) for row in tx.all_in(_STORED_BY_ID, port_ids)]


def ids_after(tx: Tx, after: str, most: int) -> list[PortId]:
    return tx.values(_IDS_AFTER, after=after, most=most)


def after_binding(ctx: Context, port: Port) -> Port:
    """A new binding starts DOWN, if anyone is to wire it. Returns the port with that status."""
    ctx.tx.run(_UNBLOCK, in_list=[port.id])
    if port.vif_type == binding.PHYSICAL_FUNCTION:
        return replace(port, status=ACTIVE, up_on_host=None, up_at=ctx.tx.now)
    if port.is_bound:
        ctx.tx.insert(ProvisioningBlock(port_id=port.id, entity=L2))
    return replace(port, status=DOWN, up_on_host=None, up_at=None)


def announce_target(ctx: Context, port: Port) -> None:
    """Once for each live migration."""
    if port.ready_on_host is None:
        ctx.tx.set_value(Port.ready_on_host, port.id, port.migrating_to)
        nova_events.target_ready(ctx, port)


def record_owners(ctx: Context, hosts: Mapping[PortId, str]) -> None:
    """Stores on which host each virtual port's address is in use."""
    for port in records.lock_at_once(ctx, PORT, hosts).values():
        host, is_virtual = hosts[port.id], not (port.host or port.is_subport)
        if is_virtual and port.vif_details.get("parent_hostname", "") != host:
            records.change(ctx, PORT, port, replace(port, vif_details={"parent_hostname": host}))
            note_up(ctx, [port.id] if host else [])


def record(ctx: Context, verdicts: Mapping[StoredStatus, ObservedStatus]) -> dict[PortId, Port]:
    """Stores what OVN shows. Returns the ports that have not changed since they were seen."""
    locked = records.lock_at_once(ctx, PORT, [seen.id for seen in verdicts])
    current = {
        seen: port
        for seen in verdicts
        if (port := locked.get(seen.id)) and port.revision_number == seen.revision
    }
    up = [seen.id for seen in current if verdicts[seen].is_up and not seen.router_role]
    note_up(ctx, up)
    blocked = _unblock(ctx, up)
    recorded = {}
    for seen, port in current.items():
        verdict = verdicts[seen]
        if seen.router_role:
            wanted = _of_a_router(ctx, port, verdict)
        elif verdict.is_up:
            status = DOWN if port.id in blocked else ACTIVE
            wanted = replace(port, status=status, up_on_host=verdict.host, up_at=ctx.tx.now)
            if port.bound_at and ctx.tx.now - port.bound_at < _LONGEST_BOOT:
                metrics.BOOT_STAGES.labels("up").observe(ctx.tx.now - port.bound_at)
        else:
            wanted = after_binding(ctx, port)
        recorded[port.id] = events.store(ctx, port, wanted)
    return recorded


def _of_a_router(ctx: Context, port: Port, verdict: ObservedStatus) -> Port:
    if verdict.host != port.up_on_host:
        port = binding.to_gateway_host(ctx, port, verdict.host)
    return replace(port, status=ACTIVE if verdict.is_up else DOWN, up_on_host=verdict.host)


def _unblock(ctx: Context, port_ids: Sequence[PortId]) -> set[PortId]:
    """Returns those that someone else still blocks."""
    if port_ids:
        ctx.tx.run(_UNBLOCK, in_list=port_ids)
    return {block.port_id for block in ctx.tx.select(ProvisioningBlock.port_id, port_ids)}


def record_by_agent(ctx: Context, port: Port, *, is_up: bool) -> None:
    """For a port that OVN does not see, and somebody else wires. The port is locked."""
    if not is_up:
        events.store(ctx, port, after_binding(ctx, port))
    elif port.status != ACTIVE and not _unblock(ctx, [port.id]):
        events.store(ctx, port, replace(port, status=ACTIVE, up_at=ctx.tx.now))
