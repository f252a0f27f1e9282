import sqlalchemy as sa

from deuteron.core.db.rows import (
    MAC,
    Column,
    IdentifiedRow,
    TableRow,
    column,
    json_list,
    primary_id,
    reference,
)
from deuteron.core.keys import Key, KeyKind
from deuteron.core.ovn import tables as nb_tables
from deuteron.core.resources.kind import Kind
from deuteron.features.ids import NetworkId, PortId, RouterId
from deuteron.features.routers import chassis_groups

LARGEST_VNI = 2**24 - 1

# Its id is the VNI, which is all that the name of its switch has.
VNI_KEY = KeyKind("evpn", nb_tables.SWITCH, has_own_uuids=False, since_version=2)
# Its id is the router's.
GROUP_KEY = KeyKind("evpn_chassis", chassis_groups.GROUP, has_own_uuids=False, since_version=2)


class EvpnRouter(IdentifiedRow, table="evpn_routers"):
    id: Column[str] = primary_id()
    router_id: Column[RouterId] = reference("routers", cascade=True, unique=True)
    vni: Column[int] = column(sa.Integer, unique=True)
    # Stands for the VNI on a host's bridge.
    vlan: Column[int] = column(sa.Integer, unique=True)
    mac: Column[str] = column(MAC)
    # Those that may carry it, best first.
    chassis: Column[list[str]] = json_list()

    @property
    def name(self) -> str:
        return f"VNI {self.vni}"

    def keys(self) -> tuple[Key, Key]:
        return VNI_KEY.key(str(self.vni)), GROUP_KEY.key(self.router_id)


class AdvertisedInterface(TableRow, table="evpn_interfaces"):
    port_id: Column[PortId] = reference("ports", cascade=True, primary_key=True)
    network_id: Column[NetworkId] = reference("networks", cascade=True, unique=True)


EVPN = Kind("evpn", EvpnRouter.id, ("EVPNVNINotFound", "EVPN {id} could not be found."), sa.true())
