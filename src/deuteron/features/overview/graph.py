"""Turns rows into nodes and edges. An edge points away from the outside, towards the ports."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from deuteron.core.findings import State
from deuteron.core.json import Json
from deuteron.core.resources import records
from deuteron.core.resources.context import Context
from deuteron.features.floating_ips.tables import FloatingIp
from deuteron.features.ids import NetworkId
from deuteron.features.load_balancers.rows import is_vip
from deuteron.features.networks.tables import NETWORK, Network
from deuteron.features.overview import port_health
from deuteron.features.overview.port_health import Health
from deuteron.features.ports.tables import Port
from deuteron.features.routers.tables import Router, is_gateway
from deuteron.features.subnets.tables import PortAddress, Subnet

_MOST_ADDRESSES = 4
_ACTIVE, _DISABLED = Health(State.OK, "active"), Health(State.SKIPPED, "disabled")


class Graph:
    def __init__(self, ctx: Context, dead_hosts: Collection[str]) -> None:
        self._ctx, self._dead = ctx, dead_hosts
        self._nodes: dict[str, Json] = {}
        self._edges: set[tuple[str, str]] = set()

    def shown(self) -> Json:
        return {
            "nodes": [*self._nodes.values()],
            "edges": [{"source": a, "target": b} for a, b in sorted(self._edges)],
        }

    def add_networks(self, networks: Sequence[Network]) -> None:
        subnets = self._ctx.tx.grouped(Subnet.network_id, (network.id for network in networks))
        for row in networks:
            self._add(
                "external_network" if row.external else "network",
                row.id,
                row.name,
                _ACTIVE if row.admin_state_up else _DISABLED,
                project_id=row.project_id,
                addresses=sorted(subnet.cidr for subnet in subnets[row.id]),
            )

    def add_routers(self, routers: Sequence[Router]) -> None:
        """With their external networks. Of the others, only those that are drawn are linked."""
        links = self._ctx.tx.grouped(Port.router_id, (router.id for router in routers))
        outside = {port.network_id for each in links.values() for port in each if is_gateway(port)}
        self.add_networks(records.find(self._ctx, NETWORK, outside))
        for row in routers:
            gateways = [*filter(is_gateway, links[row.id])]
            health = _ACTIVE if row.admin_state_up else _DISABLED
            hosts = [port.up_on_host for port in gateways if port.up_on_host]
            if row.admin_state_up and gateways and not hosts:
                health = Health(State.WARNING, "its gateway is not up on a host")
            elif row.admin_state_up and gateways and all(host in self._dead for host in hosts):
                health = Health(State.BROKEN, "its gateway is on no living host")
            addresses = self._ctx.tx.select(PortAddress.port_id, (port.id for port in gateways))
            self._add(
                "router",
                row.id,
                row.name,
                health,
                project_id=row.project_id,
                host=next(iter(hosts), None),
                addresses=[each.ip_address for each in addresses],
            )
            for port in links[row.id]:
                if port.network_id in self._nodes and is_gateway(port):
                    self._edges.add((self._way_out(port), row.id))
                elif port.network_id in self._nodes:
                    self._edges.add((row.id, port.network_id))

    def add_ports(self, ports: Sequence[Port], sizes: Mapping[NetworkId, int]) -> None:
        """The rest of a network's ports become one node."""
        tx, ports = self._ctx.tx, [port for port in ports if port.network_id in self._nodes]
        fixed = tx.grouped(PortAddress.port_id, (port.id for port in ports))
        floating = tx.grouped(FloatingIp.port_id, (port.id for port in ports))
        for row in ports:
            public = [f.floating_ip_address for f in floating[row.id] if self._sees(f.project_id)]
            self._add(
                "balancer" if is_vip(row) else "port",
                row.id,
                row.name,
                port_health.of(row, self._dead, tx.now),
                project_id=row.project_id,
                host=row.host or None,
                addresses=[*(each.ip_address for each in fixed[row.id]), *public],
            )
            self._edges.add((row.network_id, row.id))
        drawn = Counter(port.network_id for port in ports)
        for network_id, size in sizes.items():
            if network_id in self._nodes and (left := size - drawn[network_id]) > 0:
                name = f"{left}{' more' * bool(drawn[network_id])} port{'s' * (left > 1)}"
                self._add("ports", f"{network_id}/ports", name, Health(State.SKIPPED, "grouped"))
                self._edges.add((network_id, f"{network_id}/ports"))

    def _way_out(self, gateway: Port) -> str:
        """The gateway host, for those who may see it, and otherwise the network itself."""
        if not (self._ctx.caller.sees_all and (host := gateway.up_on_host)):
            return gateway.network_id
        health = Health(State.BROKEN, "dead") if host in self._dead else Health(State.OK, "alive")
        self._add("gateway", id_ := f"{gateway.network_id}/{host}", host, health, host=host)
        self._edges.add((gateway.network_id, id_))
        return id_

    def _sees(self, project_id: str | None) -> bool:
        return self._ctx.caller.sees_all or project_id == self._ctx.caller.project_id

    def _add(
        self,
        kind: str,
        id_: str,
        name: str,
        health: Health,
        *,
        project_id: str | None = None,
        host: str | None = None,
        addresses: Sequence[str] = (),
    ) -> None:
        self._nodes[id_] = {
            "id": id_,
            "kind": kind,
            "name": name,
            **health._asdict(),
            "project_id": project_id if self._sees(project_id) else None,
            "host": host if self._ctx.caller.sees_all else None,
            "addresses": addresses[:_MOST_ADDRESSES],
        }
