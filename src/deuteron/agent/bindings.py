"""What SB says about this host's guests: which networks to wire, and who is calling. No I/O."""

from dataclasses import dataclass
from ipaddress import IPv4Interface
from typing import NamedTuple

from deuteron.model import names
from deuteron.ovsdb.replica import Replica, Row

PORT_BINDING = "Port_Binding"
CHASSIS = "Chassis"
CHASSIS_PRIVATE = "Chassis_Private"

_GUEST_PORT_TYPES = ("", "external")


@dataclass(frozen=True)
class Wiring:
    """How a network's namespace is to be set up."""

    network_id: str
    port_id: str
    mac: str
    mtu: int
    addresses: frozenset[str]


class Instance(NamedTuple):
    id: str
    project_id: str


class Bindings:
    def __init__(self) -> None:
        self.replica = Replica(
            {
                PORT_BINDING: ("logical_port", "type", "chassis", "mac", "external_ids"),
                CHASSIS: ("name",),
                CHASSIS_PRIVATE: ("name", "external_ids"),
            }
        )
        index = self.replica.index
        self.privates = index(CHASSIS_PRIVATE, lambda row: [row["name"]])
        self._chassis = index(CHASSIS, lambda row: [row["name"]])
        self._guests_by_chassis = index(PORT_BINDING, lambda row: _if_guest(row, [row["chassis"]]))
        self._guests_by_address = index(PORT_BINDING, _guest_addresses)
        self._metadata_ports = index(PORT_BINDING, _metadata_network)

    def wirings(self, chassis_name: str) -> dict[str, Wiring] | None:
        """None while SB does not know this host: that is no reason to tear anything down."""
        chassis = self._chassis.get(chassis_name)
        if not chassis:
            return None
        guests: dict[str, list[IPv4Interface]] = {}
        for row in self._guests_by_chassis.get(chassis[0]["_uuid"]):
            guests.setdefault(_network_id(row), []).extend(_interfaces(row))
        return {
            network_id: _wiring(network_id, ports[0], interfaces)
            for network_id, interfaces in guests.items()
            if (ports := self._metadata_ports.get(network_id))
        }

    def callers(self, chassis_name: str, network_id: str, address: str) -> list[Instance]:
        """Only a guest on this host can reach its namespaces, so only such a one can be meant."""
        here = {row["_uuid"] for row in self._chassis.get(chassis_name)}
        ids = [
            row["external_ids"]
            for row in self._guests_by_address.get((network_id, address))
            if row["chassis"] in here
        ]
        return [
            Instance(i.get("neutron:device_id", ""), i.get("neutron:project_id", "")) for i in ids
        ]


def _wiring(network_id: str, port: Row, guests: list[IPv4Interface]) -> Wiring:
    in_use = {str(own) for own in _interfaces(port) if any(g.ip in own.network for g in guests)}
    mtu = port["external_ids"].get("neutron:mtu", "")
    return Wiring(
        network_id,
        port["logical_port"],
        mac=min(port["mac"]).split()[0],
        mtu=int(mtu) if mtu.isdecimal() else 0,
        addresses=frozenset({f"{names.METADATA_IPV4}/32", *in_use}),
    )


def _network_id(row: Row) -> str:
    switch: str = row["external_ids"].get("neutron:network_name", "")
    return switch.removeprefix(names.SWITCH_PREFIX)


def _interfaces(row: Row) -> list[IPv4Interface]:
    found = []
    for cidr in row["external_ids"].get("neutron:cidrs", "").split():
        try:
            found.append(IPv4Interface(cidr))
        except ValueError:
            continue
    return found


def _if_guest(row: Row, keys: list[str]) -> list[str]:
    return keys if row["chassis"] and row["type"] in _GUEST_PORT_TYPES else []


def _guest_addresses(row: Row) -> list[tuple[str, str]]:
    cidrs = _if_guest(row, row["external_ids"].get("neutron:cidrs", "").split())
    return [(_network_id(row), cidr.partition("/")[0]) for cidr in cidrs]


def _metadata_network(row: Row) -> list[str]:
    ids, network_id = row["external_ids"], _network_id(row)
    is_ours = names.is_metadata_port(
        ids.get("neutron:device_owner", ""), ids.get("neutron:device_id", "")
    )
    is_usable = row["type"] == "localport" and row["mac"] and names.is_uuid(network_id)
    return [network_id] if is_ours and is_usable else []
