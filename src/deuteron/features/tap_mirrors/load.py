from collections.abc import Collection, Iterator

import sqlalchemy as sa

from deuteron.core import names
from deuteron.core.db.common_statements import in_list
from deuteron.core.db.transaction import Tx
from deuteron.core.reconcile.fanout import Trigger
from deuteron.core.reconcile.projection import Projection
from deuteron.features.ids import PortId
from deuteron.features.ports.tables import Port
from deuteron.features.tap_mirrors import ovn
from deuteron.features.tap_mirrors.tables import MIRROR_KEY, SHORT_ID_LENGTH, TapMirror

_MIRRORS = (
    sa.select(TapMirror.table)
    .join(Port.table, Port.id == TapMirror.port_id)
    # Such a port has no switch port.
    .where(in_list(TapMirror.short_id), Port.device_owner != names.FLOATING_IP_OWNER)
)


def _load(tx: Tx, row_names: Collection[str]) -> dict[str, ovn.MirrorState]:
    short_ids = {name[-SHORT_ID_LENGTH:] for name in row_names}
    return {
        name: ovn.MirrorState(mirror, direction)
        for mirror in tx.rows_in(TapMirror, _MIRRORS, short_ids)
        for direction, name in mirror.row_names().items()
    }


def _rows_of_port(tx: Tx, port_id: PortId) -> Iterator[str]:
    for mirror in tx.select(TapMirror.port_id, [port_id]):
        yield from mirror.row_names().values()


MIRROR_ROWS = Projection(MIRROR_KEY, _load, ovn.mirror_rows)

TRIGGERS = (
    Trigger(
        Port.id,
        [Port.device_owner],
        MIRROR_KEY,
        _rows_of_port,
        lambda port: port.device_owner == names.FLOATING_IP_OWNER,
    ),
)
