"""Neutron's API shows only the VNI. The rest is in NB."""

from collections.abc import Collection, Iterator

from deuteron.agent_protocol.evpn import VLAN_KEY
from deuteron.core.adoption.importer import Adopter, Importer
from deuteron.core.db.transaction import Tx
from deuteron.core.keys import Key
from deuteron.features.evpn import ovn
from deuteron.features.evpn.tables import GROUP_KEY, AdvertisedInterface, EvpnRouter
from deuteron.features.ports.tables import Port
from deuteron.features.routers import chassis_groups
from deuteron.features.routers.api import ROUTERS
from deuteron.features.routers.ovn import router_port


def _translate(importer: Importer) -> None:
    nb = importer.ovn.nb
    vnis = {
        item["id"]: item["evpn_vni"] for item in importer.items(ROUTERS) if item.get("evpn_vni")
    }
    for router_id, vni in vnis.items():
        in_nb = nb.find(ovn.router_port_of(vni))
        if not in_nb or not (vlan := in_nb["external_ids"].get(VLAN_KEY, "")).isdecimal():
            reason = "NB lacks the port of their VNI; run neutron-ovn-db-sync-util first"
            importer.report.refuse("routers", reason, router_id)
            continue
        owned = nb.owned_by(GROUP_KEY.key(router_id))
        members = [row for row_id, row in owned if row_id.table == chassis_groups.MEMBER]
        chassis = [row["chassis_name"] for row in sorted(members, key=lambda row: -row["priority"])]
        importer.add(
            EvpnRouter(
                router_id=router_id, vni=vni, vlan=int(vlan), mac=in_nb["mac"], chassis=chassis
            )
        )
    for port in (port for port in importer.rows(Port) if port.router_id in vnis):
        in_nb = nb.find(router_port(port.router_id or "", port.id))
        if in_nb and ovn.REDISTRIBUTE in in_nb["options"]:
            importer.add(AdvertisedInterface(port_id=port.id, network_id=port.network_id))


def _keys(tx: Tx, _in_nb: Collection[Key]) -> Iterator[Key]:
    for row in tx.rows(EvpnRouter):
        yield from row.keys()


ADOPTER = Adopter(_translate, keys=_keys)
