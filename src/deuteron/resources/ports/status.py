"""A port's status is a function of its binding, its provisioning blocks and what OVN shows now.

Whoever has yet to wire a bound port holds a block on it, and it is ACTIVE when none is left.
"""

from collections.abc import Iterable
from typing import NamedTuple

import sqlalchemy as sa

from deuteron.resources.kinds import PORT
from deuteron.resources.machinery import records
from deuteron.resources.machinery.context import Context, Json
from deuteron.resources.ports import binding, nova_events
from deuteron.store import tables as t
from deuteron.store.transaction import Record, Tx, among

ACTIVE = "ACTIVE"
DOWN = "DOWN"
# OVN's block, which lasts until the port is up on its host.
L2 = "L2"

_ports, _blocks = t.ports.c, t.provisioning_blocks.c
_THE_BLOCK = sa.and_(_blocks.port_id == sa.bindparam("port"), _blocks.entity == L2)
_UNBLOCK = t.provisioning_blocks.delete().where(_THE_BLOCK)
_STANDING = sa.select(
    _ports.id, _ports.revision_number, _ports.host, _ports.admin_state_up, _ports.up_on_host
).where(_ports.vif_type.not_in((binding.UNBOUND, binding.FAILED)))
_STANDING_AMONG = _STANDING.where(among(_ports.id))


class Standing(NamedTuple):
    """What SQL says of a bound port."""

    id: str
    revision: int
    host: str
    admin_state_up: bool
    up_on_host: str | None

    def is_up(self, shown_up_on: str | None) -> bool:
        # After a move, OVN may still show the port up where it came from.
        return self.admin_state_up and shown_up_on == self.host

    def is_out_of_date(self, shown_up_on: str | None) -> bool:
        return self.is_up(shown_up_on) != (self.up_on_host is not None)


def standings(tx: Tx, port_ids: Iterable[str] | None) -> list[Standing]:
    """Of those that are bound; None asks for all."""
    rows = tx.all(_STANDING) if port_ids is None else tx.all_in(_STANDING_AMONG, port_ids)
    return [Standing(*row) for row in rows]


def after_binding(ctx: Context, port_id: str, vif_type: str) -> Json:
    """Any new binding starts DOWN. Returns the port's status columns."""
    ctx.tx.run(_UNBLOCK, port=port_id)
    if vif_type not in (binding.UNBOUND, binding.FAILED):
        ctx.tx.insert(t.provisioning_blocks, {"port_id": port_id, "entity": L2})
    return {"status": DOWN, "up_on_host": None}


def record(ctx: Context, seen: Standing, is_up: bool) -> Record | None:
    """Store what OVN shows. None if the port has changed since it was `seen`, or is gone."""
    if not records.find(ctx, PORT, [seen.id]):
        return None
    port = records.lock(ctx, PORT, seen.id)
    if port.revision_number != seen.revision:
        return None
    if is_up:
        ctx.tx.run(_UNBLOCK, port=port.id)
        is_blocked = bool(ctx.tx.select(_blocks.port_id, [port.id]))
        values = {"status": DOWN if is_blocked else ACTIVE, "up_on_host": port.host}
    else:
        values = after_binding(ctx, port.id, port.vif_type)
    changed = records.change(ctx, PORT, port, values)
    nova_events.status_changed(ctx, port, changed)
    return changed
