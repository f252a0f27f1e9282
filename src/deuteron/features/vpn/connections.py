"""Creates, changes and deletes site connections."""

import re
from collections.abc import Iterable
from dataclasses import replace

import sqlalchemy as sa

from deuteron.core.errors import BadRequest, Conflict, invalid_input
from deuteron.core.net.addresses import bounds
from deuteron.core.resources import records, references
from deuteron.core.resources import values as v
from deuteron.core.resources.context import Context
from deuteron.core.resources.declaration import PlainRequest
from deuteron.features.routers.tables import ROUTER
from deuteron.features.subnets.tables import PortAddress, Subnet
from deuteron.features.vpn import ends, gateways
from deuteron.features.vpn import service as vpn_service
from deuteron.features.vpn.endpoint_groups import OF_PREFIXES, OF_SUBNETS
from deuteron.features.vpn.tables import (
    ENDPOINT_GROUP,
    IKE_POLICY,
    IPSEC_POLICY,
    SITE_CONNECTION,
    VPN_SERVICE,
    ConnectionId,
    EndpointGroupId,
    SiteConnection,
    VpnGateway,
    VpnService,
)

BOTH_WAYS = "bi-directional"

MOST_OF_A_ROUTER = 1000
# Each is a policy on the host, and with IKEv1 a security association of its own.
MOST_PAIRS = 1000

_DEFAULT_DPD = {"action": "hold", "interval": 30, "timeout": 120}
_SMALLEST_MTU = 68
_HOST_NAME = re.compile(
    r"([a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?\.)*[a-z][a-z0-9-]{0,62}\.?", re.I | re.A
)
_COUNT = (
    sa.select(sa.func.count())
    .join_from(SiteConnection.table, VpnService.table)
    .where(VpnService.router_id == sa.bindparam("router"))
)


def create(ctx: Context, request: PlainRequest) -> SiteConnection:
    connection = _with(SiteConnection(), request)
    records.lock_parent(ctx, VPN_SERVICE, connection.vpnservice_id, ROUTER)
    service = references.lock(ctx, VPN_SERVICE, connection.vpnservice_id, connection.project_id)
    references.lock(ctx, IKE_POLICY, connection.ikepolicy_id, connection.project_id)
    policy = references.lock(ctx, IPSEC_POLICY, connection.ipsecpolicy_id, connection.project_id)
    if policy.transform_protocol == "ah-esp":
        raise BadRequest(
            "IpsecValidationFailure",
            "IPSec does not support IPsec Policy attribute transform_protocol with value 'ah-esp'",
        )
    if ctx.tx.values(_COUNT, router=service.router_id)[0] >= MOST_OF_A_ROUTER:
        raise Conflict(
            "TooManyConnections", f"A router has at most {MOST_OF_A_ROUTER} site connections."
        )
    connection = records.add(ctx, SITE_CONNECTION, _checked(ctx, connection, service))
    gateways.follow_peers(ctx, service.router_id)
    return connection


def lock_first(ctx: Context, id_: ConnectionId, _request: object) -> None:
    for connection in records.find(ctx, SITE_CONNECTION, [id_]):
        records.lock_parent(ctx.elevated(), VPN_SERVICE, connection.vpnservice_id, ROUTER)


def update(ctx: Context, connection: SiteConnection, request: PlainRequest) -> None:
    service = records.get(ctx.elevated(), VPN_SERVICE, connection.vpnservice_id)
    records.change(
        ctx, SITE_CONNECTION, connection, _checked(ctx, _with(connection, request), service)
    )
    gateways.follow_peers(ctx, service.router_id)


def delete(ctx: Context, connection: SiteConnection) -> None:
    service = records.get(ctx.elevated(), VPN_SERVICE, connection.vpnservice_id)
    records.remove(ctx, SITE_CONNECTION, connection)
    gateways.follow_peers(ctx, service.router_id)


def _with(connection: SiteConnection, request: PlainRequest) -> SiteConnection:
    wanted = connection.updated_from(request)
    return replace(wanted, dpd=_DEFAULT_DPD | connection.dpd | wanted.dpd)


def _checked(ctx: Context, connection: SiteConnection, service: VpnService) -> SiteConnection:
    _check_one_way_of_naming_ends(connection, service)
    _check_ends(ctx, connection, service)
    if connection.dpd["timeout"] <= connection.dpd["interval"]:
        raise BadRequest(
            "IPsecSiteConnectionDpdIntervalValueError",
            "ipsec_site_connection dpd_timeout is equal to or less than dpd_interval",
        )
    if 0 < connection.mtu < _SMALLEST_MTU:
        raise BadRequest(
            "IPsecSiteConnectionMtuError",
            f"ipsec_site_connection MTU {connection.mtu} is too small for ipv4",
        )
    if not connection.psk:
        raise invalid_input("The psk cannot be empty")
    return replace(connection, peer_address=_peer_address(ctx, connection.peer_address, service))


def _check_one_way_of_naming_ends(connection: SiteConnection, service: VpnService) -> None:
    groups = {"local": connection.local_ep_group_id, "peer": connection.peer_ep_group_id}
    wrong = [end for end, id_ in groups.items() if bool(id_) == bool(service.subnet_id)]
    which = f"group{'s' * (len(wrong) > 1)} {' and '.join(wrong)}"
    if service.subnet_id and not connection.peer_cidrs:
        raise BadRequest("MissingPeerCidrs", "Missing peer CIDRs for IPsec site-to-site connection")
    if service.subnet_id and wrong:
        raise BadRequest(
            "InvalidEndpointGroup",
            f"Endpoint {which} cannot be specified, when VPN Service has subnet specified",
        )
    if not service.subnet_id and connection.peer_cidrs:
        raise BadRequest(
            "PeerCidrsInvalid", "Peer CIDRs cannot be specified, when using endpoint groups"
        )
    if wrong:
        raise BadRequest(
            "MissingRequiredEndpointGroup",
            f"Missing endpoint {which} for IPSec site-to-site connection",
        )


def _check_ends(ctx: Context, connection: SiteConnection, service: VpnService) -> None:
    local_id, peer_id = connection.local_ep_group_id, connection.peer_ep_group_id
    for id_, type_ in (local_id, OF_SUBNETS), (peer_id, OF_PREFIXES):
        group = id_ and references.lock(ctx, ENDPOINT_GROUP, id_, connection.project_id)
        if group and group.type != type_:
            raise BadRequest(
                "WrongEndpointGroupType",
                f"Endpoint group {id_} type is '{group.type}' and should be '{type_}'",
            )
    (found,) = ends.of(ctx.tx, [(connection, service)])
    vpn_service.require_connected(ctx, service.router_id, found.local_subnet_ids)
    subnets = ctx.tx.select(Subnet.id, found.local_subnet_ids)
    version = _one_version(local_id, [subnet.cidr for subnet in subnets])
    if version != _one_version(peer_id, found.peer_cidrs):
        raise BadRequest(
            "MixedIPVersionsForIPSecConnection",
            "IP versions are not compatible between peer and local endpoints",
        )
    if version == 6:
        raise invalid_input("A VPN carries only IPv4 subnets, because its transit network is IPv4")
    if len(subnets) * len(found.peer_cidrs) > MOST_PAIRS:
        raise invalid_input(f"A connection joins at most {MOST_PAIRS} pairs of subnets")


def _one_version(group_id: EndpointGroupId | None, cidrs: Iterable[str]) -> int:
    version, *others = {bounds(cidr)[0] for cidr in cidrs}
    rest = "do not have the same IP version, as required for IPSec site-to-site connection"
    if others and group_id:
        raise BadRequest(
            "MixedIPVersionsForIPSecEndpoints", f"Endpoints in group {group_id} {rest}"
        )
    if others:
        raise BadRequest("MixedIPVersionsForPeerCidrs", f"Peer CIDRs {rest}")
    return version


def _peer_address(ctx: Context, given: str, service: VpnService) -> str:
    """The agent resolves a name, so that no transaction waits for DNS."""
    if _HOST_NAME.fullmatch(given):
        return given
    try:
        address: str = v.ADDRESS.parse(given)
    except v.Invalid:
        raise BadRequest(
            "VPNPeerAddressNotResolved", f"Peer address {given} cannot be resolved"
        ) from None
    (gateway,) = ctx.tx.select(VpnGateway.router_id, [service.router_id])
    own = ctx.tx.select(PortAddress.port_id, [gateway.gateway_port_id])
    if (version := bounds(address)[0]) not in (bounds(row.ip_address)[0] for row in own):
        raise BadRequest(
            "ExternalNetworkHasNoSubnet",
            f"Router's {service.router_id} external network has no IPv{version} subnet",
        )
    return address
