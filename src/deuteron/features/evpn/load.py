from collections.abc import Collection, Mapping, Sequence

from deuteron.core.db.transaction import Tx
from deuteron.core.reconcile.projection import Contribution, Projection
from deuteron.features.evpn import ovn
from deuteron.features.evpn.tables import GROUP_KEY, VNI_KEY, AdvertisedInterface, EvpnRouter
from deuteron.features.ids import RouterId
from deuteron.features.routers.load import ROUTER_ROWS
from deuteron.features.routers.ovn import RouterState


def _by_vni(tx: Tx, ids: Collection[str]) -> dict[str, EvpnRouter]:
    vnis = (int(id_) for id_ in ids if id_.isdecimal())
    return {str(row.vni): row for row in tx.select(EvpnRouter.vni, vnis)}


def _by_router(tx: Tx, ids: Collection[RouterId]) -> dict[RouterId, EvpnRouter]:
    return {row.router_id: row for row in tx.select(EvpnRouter.router_id, ids)}


def _of_routers(
    tx: Tx, states: Mapping[RouterId, RouterState]
) -> dict[RouterId, tuple[int, Sequence[str]]]:
    found: dict[RouterId, tuple[int, Sequence[str]]] = {}
    for router_id, row in _by_router(tx, states).items():
        # Without an address, an interface has no row.
        port_ids = [each.id for each in states[router_id].interfaces if each.addresses]
        advertised = tx.select(AdvertisedInterface.port_id, port_ids)
        found[router_id] = row.vni, [each.port_id for each in advertised]
    return found


PROJECTIONS = (
    Projection(GROUP_KEY, _by_router, ovn.group_rows),
    Projection(VNI_KEY, _by_vni, ovn.vni_rows),
)
ROUTER_OPTIONS = Contribution(ROUTER_ROWS, _of_routers, ovn.router_rows)
