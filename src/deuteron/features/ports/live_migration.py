"""In a live migration a port stays ACTIVE. Nova hears `plugged` once the target is ready."""

from collections.abc import Iterable, Mapping

import sqlalchemy as sa

from deuteron.core.db.common_statements import in_list
from deuteron.core.db.transaction import Tx
from deuteron.core.resources import records
from deuteron.core.resources.context import Context
from deuteron.features.ids import PortId
from deuteron.features.ports import status
from deuteron.features.ports.tables import PORT, Port

_WAITING = sa.select(Port.id, Port.migrating_to).where(
    in_list(Port.id), Port.migrating_to.is_not(None), Port.ready_on_host.is_(None)
)


def waiting(tx: Tx, port_ids: Iterable[PortId]) -> dict[PortId, str]:
    """The targets that Nova has yet to hear of."""
    return {port_id: target for port_id, target in tx.all_in(_WAITING, port_ids) if target}


def note_ready(ctx: Context, targets: Mapping[PortId, str]) -> None:
    records.lock_all(ctx, PORT, targets)
    for port in records.find(ctx, PORT, targets):
        if port.migrating_to == targets[port.id]:
            status.announce_target(ctx, port)
