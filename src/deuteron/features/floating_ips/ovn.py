"""A floating IP is a NAT rule of its router."""

from typing import Any, NamedTuple

from deuteron.core import names
from deuteron.core.config.feature_options import RowSettings
from deuteron.core.ovn import tables as nb_tables
from deuteron.core.ovn.ownership import NbIndex, Owned, external_ids, words
from deuteron.core.ovn.rows import REVISION, DesiredRow, flag
from deuteron.core.ovsdb.replica import Row
from deuteron.features.floating_ips.options import NatOptions
from deuteron.features.floating_ips.tables import FLOATING_IP_KEY, FloatingIp
from deuteron.features.ids import PortId, SubnetId
from deuteron.features.networks.tables import Network
from deuteron.features.ports.ovn import PortState
from deuteron.features.ports.tables import PORT_KEY
from deuteron.features.routers.options import LogicalRouterOptions
from deuteron.features.routers.ovn import ROUTER_NAME, router_port
from deuteron.features.routers.tables import ROUTER_KEY

FLOATING_IP_ID = "neutron:fip_id"
_OF_PORT = "neutron:port_fip"


class FloatingIpState(NamedTuple):
    floating_ip: FloatingIp
    network: Network
    mac_address: str
    # That of its fixed address.
    subnet_id: SubnetId | None
    # The router's port on the floating network, and the same if chassis carry it.
    gateway_id: PortId | None
    carried_gateway_id: PortId | None
    is_balancer_member: bool = False


def floating_ip_rows(state: FloatingIpState, settings: RowSettings) -> list[DesiredRow]:
    floating_ip = state.floating_ip
    if floating_ip.port_id is None or floating_ip.router_id is None:
        return []
    columns: dict[str, Any] = {
        "type": "dnat_and_snat",
        "external_ip": floating_ip.floating_ip_address,
        "logical_ip": floating_ip.fixed_ip_address,
        "logical_port": floating_ip.port_id,
        "options": {"stateless": flag(settings.of(NatOptions).stateless_nat_enabled)},
        "external_ids": {
            FLOATING_IP_ID: floating_ip.id,
            "neutron:fip_port_id": floating_ip.port_id,
            "neutron:fip_external_mac": state.mac_address,
            "neutron:fip_network_id": floating_ip.floating_network_id,
            ROUTER_NAME: names.switch_name(floating_ip.router_id),
            REVISION: str(floating_ip.revision_number),
        },
    }
    if settings.of(LogicalRouterOptions).enable_distributed_floating_ip:
        if state.carried_gateway_id:
            columns["gateway_port"] = router_port(floating_ip.router_id, state.carried_gateway_id)
        if state.is_balancer_member:
            # A member's answers must pass the gateway, where the balancer's state is.
            del columns["logical_port"]
        elif floating_ip.port_was_up:
            columns["external_mac"] = state.mac_address
    router = ROUTER_KEY.anchor(floating_ip.router_id)
    return [DesiredRow(FLOATING_IP_KEY.anchor(floating_ip.id), columns, ((router, "nat"),))]


def port_rows(state: PortState, address: str, _settings: RowSettings) -> list[DesiredRow]:
    return [DesiredRow(PORT_KEY.anchor(state.port.id), {"external_ids": {_OF_PORT: address}})]


def balancer_members(row: Row) -> list[tuple[str, str]]:
    """Octavia lists a pool's members as `member_ID_ADDRESS:PORT_SUBNET`."""
    pools = (members for name, members in row["external_ids"].items() if name.startswith("pool_"))
    parts = (member.split("_") for members in pools for member in members.split(","))
    return [(each[3], each[2].rpartition(":")[0]) for each in parts if len(each) > 3]


# By subnet and address.
BALANCER_MEMBERS = NbIndex(nb_tables.LOAD_BALANCER, balancer_members)

OWNERSHIP = (
    Owned(
        nb_tables.NAT,
        identify=lambda row: FLOATING_IP_KEY.anchor_named(row["external_ids"].get(FLOATING_IP_ID)),
        columns=words("type external_ip logical_ip logical_port external_mac gateway_port"),
        maps={
            "external_ids": external_ids(
                "fip_port_id fip_external_mac fip_network_id", FLOATING_IP_ID, ROUTER_NAME, REVISION
            ),
            "options": ["stateless"],
        },
    ),
    Owned(nb_tables.SWITCH_PORT, maps={"external_ids": [_OF_PORT]}),
    Owned(nb_tables.LOAD_BALANCER, observed=["external_ids"]),
    BALANCER_MEMBERS,
)
