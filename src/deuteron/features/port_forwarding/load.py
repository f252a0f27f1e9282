from collections.abc import Collection, Iterator

import sqlalchemy as sa

from deuteron.core.db.common_statements import in_list
from deuteron.core.db.rows import split
from deuteron.core.db.transaction import Tx
from deuteron.core.reconcile.fanout import Trigger
from deuteron.core.reconcile.projection import Projection
from deuteron.features.floating_ips.tables import FloatingIp
from deuteron.features.ids import FloatingIpId, RouterId
from deuteron.features.port_forwarding import ovn
from deuteron.features.port_forwarding.tables import FORWARDING_KEY, PortForwarding
from deuteron.features.ports.tables import Port
from deuteron.features.routers.tables import INTERFACES, Router, is_interface

_UUID_LENGTH = 36
_FORWARDINGS = (
    sa.select(PortForwarding.table, FloatingIp.table)
    .join_from(PortForwarding.table, FloatingIp.table)
    .where(in_list(FloatingIp.id))
)


def _load(tx: Tx, ids: Collection[str]) -> dict[str, ovn.Balancer]:
    rows = tx.all_in(_FORWARDINGS, {id_[:_UUID_LENGTH] for id_ in ids})
    pairs = [split(values, PortForwarding, FloatingIp)[:2] for values in rows]
    ports = tx.grouped(Port.router_id, {floating_ip.router_id for _, floating_ip in pairs})
    wanted, found = set(ids), dict[str, ovn.Balancer]()
    for row, floating_ip in pairs:
        inside = sorted({p.network_id for p in ports[floating_ip.router_id] if is_interface(p)})
        for offset, id_ in enumerate(row.balancer_ids()):
            if id_ in wanted:
                new = ovn.Balancer(id_, floating_ip, row.protocol, not row.external[1:], inside, {})
                source = f"{floating_ip.floating_ip_address}:{row.external_low + offset}"
                number = min(row.internal_low + offset, row.internal_high)
                found.setdefault(id_, new).targets[source] = f"{row.internal_ip_address}:{number}"
    return found


def _balancers_of_router(tx: Tx, router_id: RouterId) -> Iterator[str]:
    floating_ips = tx.select(FloatingIp.router_id, [router_id])
    for row in tx.select(PortForwarding.floatingip_id, (each.id for each in floating_ips)):
        yield from row.balancer_ids()


def _shared_balancers(tx: Tx, floating_ip_id: FloatingIpId) -> Iterator[str]:
    rows = tx.select(PortForwarding.floatingip_id, [floating_ip_id])
    return (row.balancer_ids()[0] for row in rows if not row.external[1:])


FORWARDING_ROWS = Projection(FORWARDING_KEY, _load, ovn.balancer_rows)

TRIGGERS = (
    Trigger(Router.id, [INTERFACES], FORWARDING_KEY, _balancers_of_router),
    Trigger(FloatingIp.id, [], FORWARDING_KEY, _shared_balancers),
)
