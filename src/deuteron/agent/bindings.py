"""This host's share of SB: its chassis, the ports bound to it, and their networks' metadata ports.

The server tests every changed row against every agent's conditions. It does that by hash if all
clauses are `==`, so we keep to those wherever we can.
"""

import asyncio
import contextlib
import functools
import itertools
import re
from collections.abc import Collection
from ipaddress import IPv4Interface, IPv6Interface, ip_interface

from deuteron.agent.directory import Guest, MetadataPort
from deuteron.core import names
from deuteron.core.net.addresses import LINK_LOCAL, Address, eui64
from deuteron.core.ovn.endpoints import SOUTHBOUND
from deuteron.core.ovsdb.client import Client, Endpoint
from deuteron.core.ovsdb.operations import Clause
from deuteron.core.ovsdb.replica import Replica, Row

PORT_BINDING = "Port_Binding"
CHASSIS = "Chassis"
CHASSIS_PRIVATE = "Chassis_Private"
GLOBAL = "SB_Global"

# At the end of a migration a port is for a moment bound nowhere, but requested at its target.
_HOST_COLUMNS = ("chassis", "additional_chassis", "requested_chassis")
_PORT_COLUMNS = (
    *("logical_port", "type", "parent_port", "datapath", "tunnel_key", "mac", "external_ids"),
    *_HOST_COLUMNS,
)
_MAC = re.compile(r"[0-9a-f]{2}(:[0-9a-f]{2}){5}")


class Bindings:
    def __init__(self, endpoint: Endpoint) -> None:
        self._replica = replica = Replica(
            {
                PORT_BINDING: _PORT_COLUMNS,
                CHASSIS: ("name",),
                CHASSIS_PRIVATE: ("name", "external_ids"),
                GLOBAL: ("nb_cfg",),
            }
        )
        replica.conditions.update({PORT_BINDING: [], CHASSIS: [], CHASSIS_PRIVATE: []})
        self._bound_to = replica.index(PORT_BINDING, _hosts_of_guest)
        self._metadata_ports = replica.index(PORT_BINDING, _network_of_metadata_port)
        self._by_key = replica.index(
            PORT_BINDING, lambda row: [(row["datapath"], row["tunnel_key"])]
        )
        self._gateways = replica.index(PORT_BINDING, _host_of_gateway)
        self.client = Client(SOUTHBOUND, endpoint, replica)

    @property
    def chassis(self) -> str | None:
        row = self._replica.only_row(CHASSIS)
        return row["_uuid"] if row else None

    def guests(self) -> list[Guest]:
        return [guest for row in self._guest_rows() if (guest := _guest(row))]

    def port_with_key(self, datapath: str, tunnel_key: int) -> str | None:
        return next((row["logical_port"] for row in self._by_key.get((datapath, tunnel_key))), None)

    def requested_here(self) -> list[Row]:
        """The ports that the server has placed on this host, wherever they still are."""
        return [row for row in self._guest_rows() if row["requested_chassis"] == self.chassis]

    def gateways_here(self) -> list[Row]:
        """The routers' ports that are active on this host."""
        return self._gateways.get(self.chassis or "")

    def unclaimed(self) -> list[str]:
        """The ports that are meant for this host, and that ovn-controller has not taken."""
        rows = self._guest_rows()
        return [row["logical_port"] for row in rows if not (row["chassis"] or row["parent_port"])]

    def metadata_ports(self) -> dict[str, MetadataPort]:
        index = self._metadata_ports
        return {id_: _metadata_port(index.get(id_)[0]) for id_ in [*index.keys()]}

    async def follow(self, chassis_name: str, networks: Collection[str]) -> bool:
        """Take one step towards the right conditions. True if they were right already."""
        own: list[Clause] = [("name", "==", chassis_name)]
        ports: list[Clause] = []
        if chassis := self.chassis:
            ports = [(column, "==", ["uuid", chassis]) for column in _HOST_COLUMNS]
        ports += await self._clauses_for_metadata_ports(networks)
        wanted = {CHASSIS: own, CHASSIS_PRIVATE: own, PORT_BINDING: ports}
        if wanted == self._replica.conditions:
            return True
        await self.client.change_conditions(wanted)
        return False

    def _guest_rows(self) -> list[Row]:
        return self._bound_to.get(self.chassis or "")

    async def _clauses_for_metadata_ports(self, networks: Collection[str]) -> list[Clause]:
        held, index = self._replica.conditions[PORT_BINDING], self._metadata_ports
        ids = {n: rows[0]["logical_port"] for n in networks if (rows := index.get(n))}
        if unknown := {n for n in networks if n not in ids and _awaiting(n) not in held}:
            ids |= await self._find_metadata_ports(unknown)
        return [
            ("logical_port", "==", ids[network]) if network in ids else _awaiting(network)
            for network in sorted(networks)
        ]

    async def _find_metadata_ports(self, networks: Collection[str]) -> dict[str, str]:
        datapaths = {row["datapath"] for row in self._guest_rows() if _network(row) in networks}
        found = await asyncio.gather(
            *(
                self.client.select(
                    PORT_BINDING,
                    [("datapath", "==", ["uuid", uuid]), ("type", "==", "localport")],
                    _PORT_COLUMNS,
                )
                for uuid in datapaths
            )
        )
        rows = itertools.chain(*found)
        return {n: row["logical_port"] for row in rows for n in _network_of_metadata_port(row)}


def _awaiting(network_id: str) -> Clause:
    """Matches a metadata port that does not exist yet."""
    owner = ["neutron:device_id", names.metadata_name(network_id)]
    return ("external_ids", "includes", ["map", [owner]])


def _network(row: Row) -> str:
    """Empty unless it is a UUID, since it goes into paths and into haproxy's configuration."""
    switch: str = row["external_ids"].get("neutron:network_name", "")
    network_id = switch.removeprefix(names.SWITCH_PREFIX)
    return network_id if names.is_uuid(network_id) else ""


def _hosts_of_guest(row: Row) -> list[str]:
    if row["type"] not in ("", "external") or not _network(row):
        return []
    hosts = [row["chassis"], *row["additional_chassis"]]
    # An external port has no interface to show where it really is.
    return [*filter(None, hosts if row["type"] else [*hosts, row["requested_chassis"]])]


def _host_of_gateway(row: Row) -> list[str]:
    return [row["chassis"]] if row["type"] == "chassisredirect" and row["chassis"] else []


def _network_of_metadata_port(row: Row) -> list[str]:
    ids = row["external_ids"]
    owner = ids.get("neutron:device_owner", ""), ids.get("neutron:device_id", "")
    is_usable = row["type"] == "localport" and _network(row) and _mac(row)
    return [_network(row)] if is_usable and names.is_metadata_port(*owner) else []


def _mac(row: Row) -> str:
    """The port's own stands before its addresses. Those of address pairs stand alone."""
    entries = sorted((entry.lower().split() for entry in row["mac"]), key=len, reverse=True)
    return next((words[0] for words in entries if words and _MAC.fullmatch(words[0])), "")


def _guest(row: Row) -> Guest | None:
    ids, mac = row["external_ids"], _mac(row)
    if ids.get("neutron:device_owner") in names.VPN_OWNERS:
        return None
    # As in Neutron, a port whose only address is "unknown" is not served.
    if not mac or not (addresses := _calling_addresses(mac, ids.get("neutron:cidrs", ""))):
        return None
    return Guest(
        port_id=row["logical_port"],
        network_id=_network(row),
        instance_id=ids.get("neutron:device_id", ""),
        project_id=ids.get("neutron:project_id", ""),
        mac=mac,
        addresses=addresses,
        interface_id=None if row["type"] else row["parent_port"] or row["logical_port"],
    )


def _metadata_port(row: Row) -> MetadataPort:
    mtu = row["external_ids"].get("neutron:mtu", "")
    found = _interfaces(row["external_ids"].get("neutron:cidrs", ""))
    ipv4 = tuple(interface for interface in found if isinstance(interface, IPv4Interface))
    return MetadataPort(row["logical_port"], _mac(row), int(mtu) if mtu.isdecimal() else 0, ipv4)


@functools.lru_cache(4096)
def _calling_addresses(mac: str, cidrs: str) -> frozenset[Address]:
    """The IPv6 metadata address is link-local, and so is the address that calls it."""
    found = _interfaces(cidrs)
    return frozenset(own.ip if own.version == 4 else eui64(LINK_LOCAL, mac) for own in found)


@functools.lru_cache(4096)
def _interfaces(cidrs: str) -> tuple[IPv4Interface | IPv6Interface, ...]:
    found = []
    for cidr in cidrs.split():
        with contextlib.suppress(ValueError):
            found.append(ip_interface(cidr))
    return tuple(found)
