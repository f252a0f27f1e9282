from collections.abc import Collection, Iterator

from deuteron.core.adoption.importer import Adopter, Importer
from deuteron.core.db.transaction import Tx
from deuteron.core.keys import Key
from deuteron.features.ovn_bgp import topology
from deuteron.features.ovn_bgp.options import OVN_BGP_PLUGIN
from deuteron.features.ovn_bgp.ovn import DYNAMIC_ROUTING
from deuteron.features.ovn_bgp.tables import BGP_LINK_KEY, BGP_ROUTER_KEY, BgpLink, BgpRouter


def _translate(importer: Importer) -> None:
    if OVN_BGP_PLUGIN not in importer.settings.plugins:
        if in_nb := importer.ovn.ids(BGP_ROUTER_KEY):
            reason = "NB has its routers, and [DEFAULT] service_plugins here lacks it"
            importer.report.refuse("ovn-bgp", reason, *sorted(in_nb))
    elif DYNAMIC_ROUTING.is_in(importer.ovn.nb.replica.schema):
        bridges = topology.shown(importer.ovn.hosts, {})
        for chassis in bridges:
            importer.add(BgpRouter(chassis=chassis))
        for link in topology.links(bridges).values():
            importer.add(link)


def _keys(tx: Tx, _in_nb: Collection[Key]) -> Iterator[Key]:
    if topology.is_active(tx):
        yield from (BGP_ROUTER_KEY.key(row.chassis) for row in tx.rows(BgpRouter))
        yield from (BGP_LINK_KEY.key(row.name) for row in tx.rows(BgpLink))
        yield from topology.keys_of_networks(tx)


ADOPTER = Adopter(_translate, keys=_keys)
