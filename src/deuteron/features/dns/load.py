from collections import defaultdict
from collections.abc import Collection

import sqlalchemy as sa

from deuteron.core.db.common_statements import in_list
from deuteron.core.db.transaction import Tx
from deuteron.core.reconcile.fanout import Trigger
from deuteron.core.reconcile.projection import Projection
from deuteron.features.dns import ovn
from deuteron.features.dns.tables import DNS_KEY, PUBLISHED_ZONE, PublishedName
from deuteron.features.ids import NetworkId
from deuteron.features.networks.tables import Network
from deuteron.features.ports.tables import FIXED_IP_LIST, METADATA_ADDRESS, Port
from deuteron.features.subnets.tables import PortAddress

_NAMES = (
    sa.select(
        Port.network_id,
        Port.dns_name,
        PublishedName.zone,
        PortAddress.ip_address,
        Port.project_id != Network.project_id,
    )
    .join_from(Port.table, PortAddress.table)
    .join(Network.table, Network.id == Port.network_id)
    .outerjoin(PublishedName.table, PublishedName.id == Port.id)
    .where(in_list(Port.network_id), Port.dns_name != "", Port.device_id != "")
)


def _load(tx: Tx, network_ids: Collection[NetworkId]) -> dict[NetworkId, ovn.Names]:
    found = defaultdict(list)
    for network_id, name, zone, address, is_guest in tx.all_in(_NAMES, network_ids):
        found[network_id].append(ovn.NamedAddress(name, zone, address, is_guest))
    return {
        n.id: ovn.Names(n.id, n.dns_domain, sorted(found[n.id], key=lambda each: each.ip_address))
        for n in tx.select(Network.id, found)
    }


DNS_ROWS = Projection(DNS_KEY, _load, ovn.dns_rows)

TRIGGERS = (
    Trigger(Network.id, [Network.dns_domain], DNS_KEY, applies=lambda network: network.dns_domain),
    Trigger(
        Port.network_id,
        [
            Port.dns_name,
            Port.dns_domain,
            Port.device_id,
            FIXED_IP_LIST,
            METADATA_ADDRESS,
            PUBLISHED_ZONE,
        ],
        DNS_KEY,
        applies=lambda port: port.dns_name and port.device_id,
    ),
)
