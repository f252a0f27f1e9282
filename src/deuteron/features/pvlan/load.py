from collections.abc import Mapping

import sqlalchemy as sa

from deuteron.core.db.common_statements import in_list
from deuteron.core.db.transaction import Tx
from deuteron.core.reconcile.fanout import Trigger
from deuteron.core.reconcile.projection import Contribution, for_every_key
from deuteron.features.ids import NetworkId
from deuteron.features.networks.load import NETWORK_ROWS
from deuteron.features.networks.ovn import NetworkState
from deuteron.features.networks.tables import NETWORK_KEY
from deuteron.features.ports.load import PORT_ROWS
from deuteron.features.ports.tables import Port
from deuteron.features.pvlan import ovn
from deuteron.features.security_groups.load import CLOUD_ROWS

_COMMUNITIES = (
    sa.select(Port.network_id, Port.pvlan_community)
    .where(in_list(Port.network_id), Port.pvlan_community.is_not(None))
    .distinct()
)


def _communities(tx: Tx, states: Mapping[NetworkId, NetworkState]) -> dict[NetworkId, list[str]]:
    found: dict[NetworkId, list[str]] = {
        id_: [] for id_, state in states.items() if state.network.pvlan
    }
    for network_id, community in tx.all_in(_COMMUNITIES, found):
        found[network_id].append(str(community))
    return found


CONTRIBUTIONS = (
    Contribution(CLOUD_ROWS, for_every_key, ovn.global_rows),
    Contribution(NETWORK_ROWS, _communities, ovn.network_rows),
    Contribution(PORT_ROWS, for_every_key, ovn.port_rows),
)

TRIGGERS = (
    Trigger(
        Port.network_id,
        [Port.pvlan_community],
        NETWORK_KEY,
        applies=lambda port: port.pvlan_community,
    ),
)
