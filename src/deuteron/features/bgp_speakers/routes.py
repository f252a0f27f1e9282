"""What a speaker announces. Each route's next hop is a router's gateway on one of its networks."""

from collections.abc import Collection

import sqlalchemy as sa

from deuteron.core import names
from deuteron.core.db.common_statements import in_list
from deuteron.core.db.transaction import Tx
from deuteron.core.json import Json
from deuteron.features.bgp_speakers.tables import Speaker, SpeakerNetwork
from deuteron.features.floating_ips.tables import FloatingIp
from deuteron.features.ports.tables import Port
from deuteron.features.routers.tables import Router
from deuteron.features.subnets.tables import PortAddress, Subnet, SubnetPool

_gateway, _next_hop = Port.table.alias("gateway"), PortAddress.table.alias("next_hop")
_outer = Subnet.table.alias("outer_subnet")
_OF_THE_SPEAKER = SpeakerNetwork.speaker_id == sa.bindparam("speaker")
_VERSION: sa.BindParameter[int] = sa.bindparam("version")

_THROUGH_ITS_GATEWAYS = (
    _OF_THE_SPEAKER,
    _gateway.c.network_id == SpeakerNetwork.network_id,
    _gateway.c.device_owner == names.ROUTER_GATEWAY_OWNER,
    _gateway.c.router_id == Router.id,
    Router.admin_state_up,
    _next_hop.c.port_id == _gateway.c.id,
    _next_hop.c.subnet_id == _outer.c.id,
    _outer.c.ip_version == _VERSION,
)
_FLOATING_IPS = sa.select(FloatingIp.floating_ip_address + "/32", _next_hop.c.ip_address).where(
    *_THROUGH_ITS_GATEWAYS,
    FloatingIp.router_id == Router.id,
    FloatingIp.floating_network_id == SpeakerNetwork.network_id,
)
_SOME_FLOATING_IPS = _FLOATING_IPS.where(in_list(FloatingIp.floating_ip_address))

_SCOPES = (
    sa.select(SubnetPool.address_scope_id)
    .join_from(SpeakerNetwork.table, Subnet.table, Subnet.network_id == SpeakerNetwork.network_id)
    .join(SubnetPool.table)
    .where(_OF_THE_SPEAKER, Subnet.ip_version == _VERSION)
    .correlate(None)
)
_SUBNETS = sa.select(Subnet.cidr, _next_hop.c.ip_address).where(
    *_THROUGH_ITS_GATEWAYS,
    Port.router_id == Router.id,
    Port.device_owner != names.ROUTER_GATEWAY_OWNER,
    PortAddress.port_id == Port.id,
    PortAddress.subnet_id == Subnet.id,
    Subnet.network_id != SpeakerNetwork.network_id,
    Subnet.subnetpool_id == SubnetPool.id,
    SubnetPool.address_scope_id.in_(_SCOPES),
)
_SOME_SUBNETS = _SUBNETS.where(in_list(Subnet.cidr))


def of(tx: Tx, speaker: Speaker, destinations: Collection[str] | None = None) -> list[Json]:
    """All of them, or those to these destinations."""
    params: Json = {"speaker": speaker.id, "version": speaker.ip_version}
    has_hosts = speaker.advertise_floating_ip_host_routes and speaker.ip_version == 4
    has_subnets = speaker.advertise_tenant_networks
    if destinations is None:
        hosts = tx.all(_FLOATING_IPS, **params) if has_hosts else []
        subnets = tx.all(_SUBNETS, **params) if has_subnets else []
    else:
        addresses = [each.removesuffix("/32") for each in destinations if each.endswith("/32")]
        prefixes = [each for each in destinations if not each.endswith("/32")]
        hosts = tx.all_in(_SOME_FLOATING_IPS, addresses, **params) if has_hosts else []
        subnets = tx.all_in(_SOME_SUBNETS, prefixes, **params) if has_subnets else []
    found = (*sorted(set(hosts)), *sorted(set(subnets)))
    return [{"destination": destination, "next_hop": next_hop} for destination, next_hop in found]
