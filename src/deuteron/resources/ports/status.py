"""A port's status is a function of its binding, its provisioning blocks and what OVN shows now.

Whoever has yet to wire a bound port holds a block on it, and it is ACTIVE when none is left.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

import sqlalchemy as sa

from deuteron.model import metrics, names
from deuteron.resources.floating import attachments
from deuteron.resources.kinds import PORT
from deuteron.resources.machinery import records
from deuteron.resources.machinery.context import Context, Json
from deuteron.resources.ports import binding, nova_events, peer_events, subports
from deuteron.resources.sriov import cards
from deuteron.store import tables as t
from deuteron.store.transaction import Record, Tx, among

ACTIVE = "ACTIVE"
DOWN = "DOWN"
# OVN's block, which lasts until the port is up on its host.
L2 = "L2"
# Nova gives up after this long, so a port that comes up later is no boot.
_LONGEST_BOOT = 300

_ports, _blocks = t.ports.c, t.provisioning_blocks.c
_UNBLOCK = t.provisioning_blocks.delete().where(among(_blocks.port_id), _blocks.entity == L2)
_STANDING = sa.select(
    *_ports["id", "revision_number"],
    sa.func.coalesce(_ports.card_host, _ports.host),
    *_ports["admin_state_up", "up_on_host", "status"],
    sa.case((_ports.router_id.is_not(None), _ports.device_owner), else_=""),
).where(
    _ports.vif_type.not_in((binding.UNBOUND, binding.FAILED, *cards.VIF_TYPES))
    | _ports.router_id.is_not(None),
    _ports.trunk_tag.is_(None),
)
_STANDING_AMONG = _STANDING.where(among(_ports.id))


class Sighting(NamedTuple):
    """What OVN shows of a port, or what SQL should therefore say."""

    is_up: bool
    host: str | None
    # Where it is plugged as well, during a live migration.
    other_hosts: Collection[str] = ()


class Standing(NamedTuple):
    """What SQL says of a port that is bound, or a router's."""

    id: str
    revision: int
    host: str
    admin_state_up: bool
    up_on_host: str | None
    status: str
    # Empty unless it is a router's.
    router_role: str

    def verdict(self, shown: Sighting) -> Sighting:
        is_up = self.admin_state_up and shown.is_up
        if self.router_role == names.ROUTER_GATEWAY_OWNER:
            return Sighting(is_up and shown.host is not None, shown.host)
        if self.router_role:
            return Sighting(is_up, None)
        # After a move, OVN may still show the port up where it came from.
        return (
            Sighting(True, self.host)
            if is_up and self.host in (shown.host, *shown.other_hosts)
            else Sighting(False, None)
        )

    def is_out_of_date(self, shown: Sighting) -> bool:
        is_up = self.status == ACTIVE if self.router_role else self.up_on_host is not None
        return self.verdict(shown) != Sighting(is_up, self.up_on_host)


def standings(tx: Tx, port_ids: Iterable[str] | None) -> list[Standing]:
    """Of those that are bound; None asks for all."""
    rows = tx.all(_STANDING) if port_ids is None else tx.all_in(_STANDING_AMONG, port_ids)
    return [Standing(*row) for row in rows]


def after_binding(ctx: Context, port_id: str, vif_type: str) -> Json:
    """A new binding starts DOWN, if anyone is to wire it. Returns the port's status columns."""
    ctx.tx.run(_UNBLOCK, among=[port_id])
    if vif_type == cards.PHYSICAL_FUNCTION:
        return {"status": ACTIVE, "up_on_host": None, "up_at": ctx.tx.now}
    if vif_type not in (binding.UNBOUND, binding.FAILED):
        ctx.tx.insert(t.provisioning_blocks, {"port_id": port_id, "entity": L2})
    return {"status": DOWN, "up_on_host": None, "up_at": None}


def announce_target(ctx: Context, port: Record) -> None:
    """Once for each live migration."""
    if port.ready_on_host is None:
        ctx.tx.update(t.ports, port.id, ready_on_host=port.migrating_to)
        nova_events.target_ready(ctx, port)


def record_owners(ctx: Context, hosts: Mapping[str, str]) -> None:
    """Store on which host each virtual port's address is in use."""
    for port in records.lock_at_once(ctx, PORT, hosts).values():
        if (
            not port.host
            and port.trunk_tag is None
            and port.vif_details.get("parent_hostname", "") != hosts[port.id]
        ):
            records.change(ctx, PORT, port, {"vif_details": {"parent_hostname": hosts[port.id]}})
            attachments.note_ports_up(ctx, [port.id] if hosts[port.id] else [])


def record(ctx: Context, verdicts: Mapping[Standing, Sighting]) -> dict[str, Record]:
    """Store what OVN shows. Returns the ports that have not changed since they were seen."""
    locked = records.lock_at_once(ctx, PORT, [seen.id for seen in verdicts])
    current = {
        seen: port
        for seen in verdicts
        if (port := locked.get(seen.id)) and port.revision_number == seen.revision
    }
    up = [seen.id for seen in current if verdicts[seen].is_up and not seen.router_role]
    attachments.note_ports_up(ctx, up)
    blocked = _unblock(ctx, up)
    stored = {}
    for seen, port in current.items():
        verdict = verdicts[seen]
        if seen.router_role:
            values = _of_a_router(ctx, port, verdict)
        elif verdict.is_up:
            status = DOWN if port.id in blocked else ACTIVE
            values = {"status": status, "up_on_host": verdict.host, "up_at": ctx.tx.now}
            if port.bound_at and ctx.tx.now - port.bound_at < _LONGEST_BOOT:
                metrics.BOOT_STAGES.labels("up").observe(ctx.tx.now - port.bound_at)
        else:
            values = after_binding(ctx, port.id, port.vif_type)
        stored[port.id] = _store(ctx, port, values)
    return stored


def _of_a_router(ctx: Context, port: Record, verdict: Sighting) -> Json:
    values: Json = {"status": ACTIVE if verdict.is_up else DOWN, "up_on_host": verdict.host}
    if verdict.host != port.up_on_host:
        values |= {"host": verdict.host or "", **binding.to_gateway_host(ctx, port, verdict.host)}
    return values


def _unblock(ctx: Context, port_ids: Sequence[str]) -> set[str]:
    """Returns those that someone else still blocks."""
    if port_ids:
        ctx.tx.run(_UNBLOCK, among=port_ids)
    return {block.port_id for block in ctx.tx.select(_blocks.port_id, port_ids)}


def record_by_agent(ctx: Context, port: Record, *, is_up: bool) -> None:
    """OVN does not see a virtual function, so its agent holds the block. The port is locked."""
    if not is_up:
        _store(ctx, port, after_binding(ctx, port.id, port.vif_type))
    elif port.status != ACTIVE and not _unblock(ctx, [port.id]):
        _store(ctx, port, {"status": ACTIVE, "up_at": ctx.tx.now})


def _store(ctx: Context, port: Record, values: Json) -> Record:
    changed = records.change(ctx, PORT, port, values)
    nova_events.status_changed(ctx, port, changed)
    peer_events.changed(ctx, port, changed)
    subports.follow(ctx, port, changed)
    return changed
