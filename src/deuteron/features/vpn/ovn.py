"""A VPN gateway's port carries all that its agent needs, sealed for that agent alone."""

from typing import NamedTuple

import msgspec

from deuteron.agent_protocol import sealing, vpn
from deuteron.core.config.feature_options import RowSettings
from deuteron.core.ovn import tables as nb_tables
from deuteron.core.ovn.ownership import Owned
from deuteron.core.ovn.rows import DesiredRow
from deuteron.features.ports.ovn import PortState
from deuteron.features.ports.tables import PORT_KEY
from deuteron.features.vpn.tables import (
    IkePolicy,
    IpsecPolicy,
    PolicyRow,
    SiteConnection,
    VpnGateway,
    VpnService,
)

_TRANSIT_ADDRESS = f"{vpn.GATEWAYS_ADDRESS}/{vpn.TRANSIT_CIDR.partition('/')[2]}"


class ConnectionState(NamedTuple):
    connection: SiteConnection
    service: VpnService
    ike: IkePolicy
    ipsec: IpsecPolicy
    local_cidrs: list[str]
    peer_cidrs: list[str]


class GatewayState(NamedTuple):
    gateway: VpnGateway
    agents_key: str
    transit_mac: str
    transit_mtu: int
    connections: list[ConnectionState]


def port_rows(port: PortState, state: GatewayState, _settings: RowSettings) -> list[DesiredRow]:
    gateway = state.gateway
    next_hops = {held.ip_version: held.gateway_ip for held in port.addresses}
    external = vpn.Interface(
        port.port.id,
        port.port.mac_address,
        port.network.mtu,
        tuple(held.with_prefix for held in port.addresses),
        tuple(filter(None, next_hops.values())),
    )
    transit = vpn.Interface(
        gateway.transit_port_id, state.transit_mac, state.transit_mtu, (_TRANSIT_ADDRESS,), ()
    )
    described = vpn.Gateway(
        gateway.router_id, external, transit, tuple(map(_connection, state.connections))
    )
    sealed = sealing.seal(msgspec.json.encode(described), gateway.private_key, state.agents_key)
    return [DesiredRow(PORT_KEY.anchor(port.port.id), {"external_ids": {vpn.GATEWAY_KEY: sealed}})]


def _connection(state: ConnectionState) -> vpn.Connection:
    connection, dpd = state.connection, state.connection.dpd
    return vpn.Connection(
        id=connection.id,
        is_enabled=connection.admin_state_up and state.service.admin_state_up,
        initiates=connection.initiator != "response-only",
        ike=vpn.Ike(
            peer_address=connection.peer_address,
            peer_id=connection.peer_id,
            local_id=connection.local_id or "",
            psk=connection.psk,
            version=int(state.ike.ike_version.removeprefix("v")),
            is_aggressive=state.ike.phase1_negotiation_mode == "aggressive",
            policy=_policy(state.ike),
            dpd_interval=0 if dpd["action"] == "disabled" else dpd["interval"],
            dpd_timeout=dpd["timeout"],
        ),
        protocol=state.ipsec.transform_protocol,
        mode=state.ipsec.encapsulation_mode,
        policy=_policy(state.ipsec),
        mtu=connection.mtu,
        local_cidrs=tuple(state.local_cidrs),
        peer_cidrs=tuple(state.peer_cidrs),
    )


def _policy(row: PolicyRow) -> vpn.Policy:
    return vpn.Policy(row.encryption_algorithm, row.auth_algorithm, row.pfs, row.lifetime["value"])


OWNERSHIP = (Owned(nb_tables.SWITCH_PORT, maps={"external_ids": [vpn.GATEWAY_KEY]}),)
