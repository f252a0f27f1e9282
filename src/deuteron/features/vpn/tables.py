from typing import NewType

import sqlalchemy as sa

from deuteron.core.db.rows import (
    ID,
    NAME,
    WORD,
    Column,
    IdentifiedRow,
    OwnedRow,
    TableRow,
    column,
    json_list,
    json_object,
    primary_id,
    reference,
)
from deuteron.core.json import Json
from deuteron.core.resources.kind import Kind, is_own
from deuteron.features.ids import PortId, RouterId, SubnetId

IkePolicyId = NewType("IkePolicyId", str)
IpsecPolicyId = NewType("IpsecPolicyId", str)
EndpointGroupId = NewType("EndpointGroupId", str)
VpnServiceId = NewType("VpnServiceId", str)
ConnectionId = NewType("ConnectionId", str)

# Until its host has first reported.
PENDING = "PENDING_CREATE"


class NamedRow(OwnedRow):
    name: Column[str] = column(NAME)
    description: Column[str] = column(NAME)


class PolicyRow(NamedRow):
    auth_algorithm: Column[str] = column(WORD)
    encryption_algorithm: Column[str] = column(WORD)
    pfs: Column[str] = column(WORD)
    lifetime: Column[Json] = json_object()


class IkePolicy(PolicyRow, table="ike_policies"):
    id: Column[IkePolicyId] = primary_id()
    phase1_negotiation_mode: Column[str] = column(WORD)
    ike_version: Column[str] = column(WORD)


class IpsecPolicy(PolicyRow, table="ipsec_policies"):
    id: Column[IpsecPolicyId] = primary_id()
    transform_protocol: Column[str] = column(WORD)
    encapsulation_mode: Column[str] = column(WORD)


class EndpointGroup(NamedRow, table="vpn_endpoint_groups"):
    id: Column[EndpointGroupId] = primary_id()
    type: Column[str] = column(WORD)


class GroupEndpoint(TableRow, table="vpn_endpoints"):
    group_id: Column[EndpointGroupId] = reference(
        "vpn_endpoint_groups", cascade=True, primary_key=True
    )
    # A subnet's id or a prefix, by the group's type.
    endpoint: Column[str] = column(NAME, primary_key=True, index=True)


class VpnAgent(IdentifiedRow, table="vpn_agents"):
    """As SB last showed it. So every worker and command schedules alike."""

    id: Column[str] = primary_id()
    host: Column[str] = column(NAME)
    chassis: Column[str] = column(NAME)
    physnets: Column[list[str]] = json_list()
    zones: Column[list[str]] = json_list()
    # Those of a port that is bound there.
    vif_details: Column[Json] = json_object()
    # Null: it is Neutron's agent, which can be given no work.
    public_key: Column[str | None] = column(WORD, null=True)
    is_alive: Column[bool] = column(sa.Boolean)
    # Its tunnels can no longer be assumed to run.
    is_lost: Column[bool] = column(sa.Boolean)
    description: Column[str] = column(NAME)


class VpnGateway(TableRow, table="vpn_gateways"):
    """What all VPN services of one router share."""

    router_id: Column[RouterId] = reference("routers", primary_key=True)
    gateway_port_id: Column[PortId] = reference("ports", unique=True)
    transit_port_id: Column[PortId] = reference("ports", unique=True)
    transit_subnet_id: Column[SubnetId] = reference("subnets", unique=True)
    agent_id: Column[str | None] = column(ID, null=True, index=True)
    # Seals the gateway's description for its agent.
    private_key: Column[str] = column(WORD)


class VpnService(NamedRow, table="vpn_services"):
    id: Column[VpnServiceId] = primary_id()
    router_id: Column[RouterId] = reference("routers", index=True)
    subnet_id: Column[SubnetId | None] = reference("subnets", null=True, index=True)
    admin_state_up: Column[bool] = column(sa.Boolean)
    status: Column[str] = column(WORD, default=lambda: PENDING)


class SiteConnection(NamedRow, table="vpn_connections"):
    id: Column[ConnectionId] = primary_id()
    vpnservice_id: Column[VpnServiceId] = reference("vpn_services", index=True)
    ikepolicy_id: Column[IkePolicyId] = reference("ike_policies", index=True)
    ipsecpolicy_id: Column[IpsecPolicyId] = reference("ipsec_policies", index=True)
    # Either both groups, or else its service has a subnet and it has `peer_cidrs`.
    local_ep_group_id: Column[EndpointGroupId | None] = reference(
        "vpn_endpoint_groups", null=True, index=True
    )
    peer_ep_group_id: Column[EndpointGroupId | None] = reference(
        "vpn_endpoint_groups", null=True, index=True
    )
    peer_cidrs: Column[list[str]] = json_list()
    peer_address: Column[str] = column(NAME)
    peer_id: Column[str] = column(NAME)
    local_id: Column[str | None] = column(NAME, null=True)
    psk: Column[str] = column(NAME)
    initiator: Column[str] = column(WORD)
    mtu: Column[int] = column(sa.Integer)
    dpd: Column[Json] = json_object()
    admin_state_up: Column[bool] = column(sa.Boolean)
    status: Column[str] = column(WORD, default=lambda: PENDING)
    # The `TunnelState` that its present host has reported.
    tunnel_state: Column[str | None] = column(WORD, null=True)


IKE_POLICY = Kind(
    "ikepolicy",
    IkePolicy.id,
    ("IKEPolicyNotFound", "IKEPolicy {id} could not be found"),
    is_own(IkePolicy),
)
IPSEC_POLICY = Kind(
    "ipsecpolicy",
    IpsecPolicy.id,
    ("IPsecPolicyNotFound", "IPsecPolicy {id} could not be found"),
    is_own(IpsecPolicy),
)
ENDPOINT_GROUP = Kind(
    "endpoint_group",
    EndpointGroup.id,
    ("VPNEndpointGroupNotFound", "Endpoint group {id} could not be found"),
    is_own(EndpointGroup),
)
VPN_SERVICE = Kind(
    "vpnservice",
    VpnService.id,
    ("VPNServiceNotFound", "VPNService {id} could not be found"),
    is_own(VpnService),
)
SITE_CONNECTION = Kind(
    "ipsec_site_connection",
    SiteConnection.id,
    ("IPsecSiteConnectionNotFound", "ipsec_site_connection {id} not found"),
    is_own(SiteConnection),
)
