"""What Neutron keeps only in OVN: one look at NB and SB, and questions about it."""

import asyncio
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from deuteron.config.ovsdb import Ovsdb
from deuteron.model import loops, names
from deuteron.model.errors import CannotStart
from deuteron.model.hosts import HostView
from deuteron.model.keys import Key, KeyKind
from deuteron.ovn import endpoints
from deuteron.ovn.northbound import Northbound
from deuteron.ovn.observers.hosts import ChassisHosts
from deuteron.ovn.rows import chassis_groups, routers
from deuteron.ovn.rows import row as r
from deuteron.ovn.rows.row import anchor
from deuteron.ovn.southbound import Southbound
from deuteron.ovsdb.client import Client, Endpoint
from deuteron.ovsdb.replica import Replica, Row

# Older releases of Neutron list a gateway's chassis there.
_OLD_LISTS = "Gateway_Chassis"


@dataclass(frozen=True)
class Fabric:
    nb: Northbound
    hosts: HostView
    listed_chassis: Mapping[str, Row]

    def ids(self, kind: KeyKind) -> set[str]:
        keys = (key for key in self.nb.keys() if key.kind is kind)  # noqa: SIM118
        return {key.id for key in keys if self.nb.generation(key) is not None}

    def column(self, kind: KeyKind, id_: str, name: str) -> Mapping[str, str]:
        """A map of the key's anchor. Empty without one."""
        row = self.nb.find(anchor(kind, id_))
        return row[name] if row else {}

    def localnet_ports(self, network_id: str) -> Iterator[Row]:
        switch, rows = self.nb.find(anchor(KeyKind.NETWORK, network_id)), self.nb.replica.tables
        ports = (rows[r.SWITCH_PORT][uuid] for uuid in (switch["ports"] if switch else ()))
        return (port for port in ports if port["name"].startswith(names.LOCALNET_PREFIX))

    def denies(self, router_id: str, port_id: str) -> bool:
        """NB has the router, and the port is none of its."""
        has_router = self.nb.find(anchor(KeyKind.ROUTER, router_id)) is not None
        return has_router and not self.nb.find(routers.router_port(router_id, port_id))

    def ranked(self, key: Key) -> dict[str, int]:
        """The priority of each chassis in the key's group, best first."""
        group, members = self.nb.find(chassis_groups.group_of(key)), self.nb.replica.tables
        rows = [members[r.GROUPED_CHASSIS][uuid] for uuid in (group["ha_chassis"] if group else ())]
        for row_id, row in self.nb.owned_by(key) if not rows else ():
            if row_id.table == r.ROUTER_PORT and not rows:
                rows = [self.listed_chassis[uuid] for uuid in row["gateway_chassis"]]
        rows.sort(key=lambda row: (-row["priority"], row["chassis_name"]))
        return {row["chassis_name"]: row["priority"] for row in rows}


async def look(ovsdb: Ovsdb) -> Fabric:
    nb, sb, lists = Northbound(), Southbound(), Replica({_OLD_LISTS: ("chassis_name", "priority")})
    north, south = endpoints.northbound(ovsdb), endpoints.southbound(ovsdb)
    south_client = Client(endpoints.SOUTHBOUND, south, sb.replica)
    hosts = ChassisHosts(south_client, sb, 0)
    await _load(Client(endpoints.NORTHBOUND, north, nb.replica), north)
    await _load(Client(endpoints.NORTHBOUND, north, lists), north)
    await _load(south_client, south)
    return Fabric(nb, hosts.view(confirmed=True), lists.tables[_OLD_LISTS])


async def _load(client: Client, endpoint: Endpoint) -> None:
    running = asyncio.create_task(client.run())
    try:
        if not await loops.wait(client.connected, endpoint.load_timeout):
            raise CannotStart(f"No {client.database} database at {', '.join(endpoint.remotes)}")
    finally:
        running.cancel()
        await asyncio.wait([running])
