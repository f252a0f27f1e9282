import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

from deuteron.model.keys import Key, KeyKind

# Raise it with every change to what a projection returns. Older code then stops writing.
PROJECTION_VERSION = 2

SWITCH = "Logical_Switch"
SWITCH_PORT = "Logical_Switch_Port"
DHCP_OPTIONS = "DHCP_Options"
PORT_GROUP = "Port_Group"
ACL = "ACL"
ADDRESS_SET = "Address_Set"
ROUTER = "Logical_Router"
ROUTER_PORT = "Logical_Router_Port"
STATIC_ROUTE = "Logical_Router_Static_Route"
NAT = "NAT"
BFD = "BFD"
CHASSIS_GROUP = "HA_Chassis_Group"
GROUPED_CHASSIS = "HA_Chassis"
LOAD_BALANCER = "Load_Balancer"
DNS = "DNS"
QOS = "QoS"
METER = "Meter"
METER_BAND = "Meter_Band"
GLOBAL = "NB_Global"

REVISION = "neutron:revision_number"

_ANCHOR_TABLES = {
    KeyKind.GLOBAL: PORT_GROUP,
    KeyKind.NETWORK: SWITCH,
    KeyKind.SEGMENT: SWITCH_PORT,
    KeyKind.SUBNET: DHCP_OPTIONS,
    KeyKind.ROUTER: ROUTER,
    KeyKind.ADDRESS_GROUP: ADDRESS_SET,
    KeyKind.SECURITY_GROUP: PORT_GROUP,
    KeyKind.SECURITY_GROUP_RULE: ACL,
    KeyKind.PORT: SWITCH_PORT,
    KeyKind.FLOATING_IP: NAT,
    KeyKind.FORWARDING: LOAD_BALANCER,
    KeyKind.DNS: DNS,
}
_WITHOUT_AN_ID_OF_THEIR_OWN = (KeyKind.GLOBAL, KeyKind.FORWARDING, KeyKind.DNS)
_UUID_NAMESPACE = uuid.UUID("6f0c5a52-30c7-4a4b-9f0e-d3e07e2a11d2")


class RowId(NamedTuple):
    table: str
    owner: Key
    # Tells a key's rows apart. Its anchor, which carries its generation, has none.
    part: str = ""

    @property
    def uuid(self) -> str:
        """The UUID that we give the row, so that inserting it twice fails."""
        if not self.part and self.owner.kind not in _WITHOUT_AN_ID_OF_THEIR_OWN:
            return self.owner.id
        return _derived_uuid(self.owner, self.part)


@lru_cache(maxsize=1024)
def _derived_uuid(owner: Key, part: str) -> str:
    return str(uuid.uuid5(_UUID_NAMESPACE, f"{owner}/{part}"))


@lru_cache(maxsize=4096)
def anchor(kind: KeyKind, id_: str) -> RowId:
    return RowId(_ANCHOR_TABLES[kind], Key(kind, id_))


@dataclass(frozen=True, slots=True)
class DesiredRow:
    id: RowId
    # A reference is a RowId, and several are a list. An owned column that is left out is empty.
    columns: Mapping[str, Any]
    # The sets that hold this row: whose, and which column.
    member_of: tuple[tuple[RowId, str], ...] = ()


def flag(value: bool) -> str:
    return "true" if value else "false"
