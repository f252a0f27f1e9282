from collections import defaultdict
from collections.abc import Mapping, Sequence

import sqlalchemy as sa

from deuteron.core import names
from deuteron.core.db.common_statements import in_list
from deuteron.core.db.transaction import Tx
from deuteron.core.reconcile.fanout import Trigger, ids_where, through
from deuteron.core.reconcile.projection import Contribution
from deuteron.features.ids import PortId, RouterId
from deuteron.features.networks.tables import Network
from deuteron.features.ports.load import PORT_ROWS
from deuteron.features.ports.ovn import PortState
from deuteron.features.ports.tables import PORT_KEY, Port
from deuteron.features.subnets.tables import Subnet
from deuteron.features.vpn import ends, ovn
from deuteron.features.vpn.tables import (
    IkePolicy,
    IpsecPolicy,
    SiteConnection,
    VpnAgent,
    VpnGateway,
    VpnService,
)

_TRANSIT_PORTS = (
    sa.select(Port.id, Port.mac_address, Network.mtu)
    .join_from(Port.table, Network.table)
    .where(in_list(Port.id))
)


def _load(tx: Tx, states: Mapping[PortId, PortState]) -> dict[PortId, ovn.GatewayState]:
    ids = [
        id_ for id_, state in states.items() if state.port.device_owner == names.VPN_GATEWAY_OWNER
    ]
    if not (gateways := ids and tx.select(VpnGateway.gateway_port_id, ids)):
        return {}
    agents = tx.select(VpnAgent.id, filter(None, (each.agent_id for each in gateways)))
    keys: dict[str | None, str | None] = {agent.id: agent.public_key for agent in agents}
    transit = {
        id_: (mac, mtu)
        for id_, mac, mtu in tx.all_in(_TRANSIT_PORTS, [each.transit_port_id for each in gateways])
    }
    connections = _connections(tx, [each.router_id for each in gateways])
    return {
        each.gateway_port_id: ovn.GatewayState(
            each, key, *transit[each.transit_port_id], connections[each.router_id]
        )
        for each in gateways
        if (key := keys.get(each.agent_id))
    }


def _connections(
    tx: Tx, router_ids: Sequence[RouterId]
) -> dict[RouterId, list[ovn.ConnectionState]]:
    found = ends.of_routers(tx, router_ids)
    ike = {
        p.id: p for p in tx.select(IkePolicy.id, {each.connection.ikepolicy_id for each in found})
    }
    ipsec = {
        p.id: p
        for p in tx.select(IpsecPolicy.id, {each.connection.ipsecpolicy_id for each in found})
    }
    subnets = tx.select(Subnet.id, {id_ for each in found for id_ in each.local_subnet_ids})
    cidrs = {subnet.id: subnet.cidr for subnet in subnets}
    states = defaultdict(list)
    for connection, service, subnet_ids, peer_cidrs in found:
        policies = ike[connection.ikepolicy_id], ipsec[connection.ipsecpolicy_id]
        local_cidrs = [cidrs[id_] for id_ in subnet_ids]
        states[service.router_id].append(
            ovn.ConnectionState(connection, service, *policies, local_cidrs, peer_cidrs)
        )
    return states


SEALED_GATEWAY = Contribution(PORT_ROWS, _load, ovn.port_rows)

_OF_ROUTER = ids_where(VpnGateway.gateway_port_id, VpnGateway.router_id)
_OF_SERVICE = through(ids_where(VpnService.router_id, VpnService.id), _OF_ROUTER)
_ON_NETWORK = ids_where(Port.id, Port.network_id, Port.device_owner == names.VPN_GATEWAY_OWNER)
_BEHIND_NETWORK = ids_where(
    VpnGateway.gateway_port_id, Subnet.network_id, Subnet.id == VpnGateway.transit_subnet_id
)

TRIGGERS = (
    Trigger(SiteConnection.vpnservice_id, [], PORT_KEY, _OF_SERVICE),
    Trigger(VpnService.router_id, [VpnService.admin_state_up], PORT_KEY, _OF_ROUTER),
    Trigger(Network.id, [Network.mtu], PORT_KEY, _ON_NETWORK, lambda network: network.external),
    Trigger(
        Network.id, [Network.mtu], PORT_KEY, _BEHIND_NETWORK, lambda network: not network.project_id
    ),
    Trigger(Subnet.network_id, [Subnet.gateway_ip], PORT_KEY, _ON_NETWORK),
)
