from collections.abc import Collection

import sqlalchemy as sa

from deuteron.core.db.common_statements import in_list
from deuteron.core.db.rows import split
from deuteron.core.db.transaction import Tx
from deuteron.core.reconcile.projection import Contribution, Projection, for_every_key
from deuteron.features.ids import NetworkId, SegmentId
from deuteron.features.networks import ovn
from deuteron.features.networks.tables import NETWORK_KEY, SEGMENT_KEY, Network, Segment
from deuteron.features.security_groups.load import CLOUD_ROWS

_SEGMENTS = (
    sa.select(Segment.table, Network.table)
    .join_from(Segment.table, Network.table)
    .where(in_list(Segment.id))
)


def _load_networks(tx: Tx, ids: Collection[NetworkId]) -> dict[NetworkId, ovn.NetworkState]:
    by_network = tx.grouped(Segment.network_id, ids)
    return {row.id: ovn.NetworkState(row, by_network[row.id]) for row in tx.select(Network.id, ids)}


def _load_segments(tx: Tx, ids: Collection[SegmentId]) -> dict[SegmentId, ovn.SegmentState]:
    found = (split(values, Segment, Network) for values in tx.all_in(_SEGMENTS, ids))
    return {segment.id: ovn.SegmentState(segment, network) for segment, network, _ in found}


def sole_physnets(tx: Tx, ids: Collection[NetworkId]) -> dict[NetworkId, str]:
    """The physical network of each that has just one segment."""
    found = tx.grouped(Segment.network_id, ids).items()
    return {
        id_: name for id_, rows in found if len(rows) == 1 and (name := rows[0].physical_network)
    }


NETWORK_ROWS = Projection(NETWORK_KEY, _load_networks, ovn.network_rows)
SEGMENT_ROWS = Projection(SEGMENT_KEY, _load_segments, ovn.segment_rows)
GLOBAL_OPTIONS = Contribution(CLOUD_ROWS, for_every_key, ovn.global_rows)
