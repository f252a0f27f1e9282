"""A port is a switch port, its memberships, and perhaps DHCP options of its own."""

from dataclasses import dataclass
from typing import Any

from deuteron.config.settings import RowSettings
from deuteron.model import dhcp, names
from deuteron.model.keys import Key, KeyKind
from deuteron.ovn.rows.cloud import DROP_GROUP
from deuteron.ovn.rows.row import DHCP_OPTIONS, REVISION, DesiredRow, RowId, anchor
from deuteron.ovn.rows.subnets import Subnet, dhcp_columns

UP_ON_HOST = "neutron:host_id"

# Octavia's OVN provider answers for these addresses itself.
_LOAD_BALANCER_VIP_PREFIX = "ovn-lb-vip-"


@dataclass(frozen=True)
class Port:
    id: str
    name: str
    project_id: str
    network_id: str
    revision_number: int
    mac_address: str
    admin_state_up: bool
    port_security_enabled: bool
    device_id: str
    device_owner: str
    router_id: str | None
    extra_dhcp_opts: list[dict[str, Any]]
    host: str
    vnic_type: str
    profile: dict[str, Any]
    up_on_host: str | None
    mtu: int
    floating_ip: str | None
    addresses: list[tuple[str, Subnet]]
    # Each is a MAC and an address or prefix.
    pairs: list[tuple[str, str]]
    security_group_ids: list[str]


def port_rows(port: Port, settings: RowSettings) -> list[DesiredRow]:
    if port.device_owner == names.FLOATING_IP_OWNER:
        return []
    is_trusted = names.is_trusted(port.device_owner)
    is_secured = port.port_security_enabled and not is_trusted
    group_ids = [] if is_trusted else port.security_group_ids
    dhcp_references, own_rows = _dhcp(port, settings)
    options = {"requested-chassis": port.host} if port.host else {}
    columns = {
        # ovn-controller matches this to the iface-id that Nova sets.
        "name": port.id,
        "type": "localport" if _is_local(port) else "",
        "enabled": port.admin_state_up,
        "addresses": _addresses(port, is_secured, has_dhcp=bool(dhcp_references)),
        "port_security": _port_security(port) if is_secured else set(),
        "options": options,
        "external_ids": _external_ids(port, group_ids),
        **dhcp_references,
    }
    if port.router_id:
        options["router-port"] = names.ROUTER_PORT_PREFIX + port.id
        if port.device_owner == names.ROUTER_GATEWAY_OWNER:
            options |= {"nat-addresses": "router", "exclude-lb-vips-from-garp": "true"}
        columns |= {"type": "router", "addresses": {"router"}}
    holders = [anchor(KeyKind.NETWORK, port.network_id)]
    holders += [anchor(KeyKind.SECURITY_GROUP, group_id) for group_id in group_ids]
    holders += [DROP_GROUP] if is_secured else []
    memberships = tuple((holder, "ports") for holder in holders)
    return [*own_rows, DesiredRow(anchor(KeyKind.PORT, port.id), columns, memberships)]


def _is_local(port: Port) -> bool:
    """Such a port exists on every host, and its traffic never leaves that host."""
    is_monitor = port.device_owner == names.HEALTH_MONITOR_OWNER
    return is_monitor or names.is_metadata_port(port.device_owner, port.device_id)


def _identity(port: Port) -> str:
    return " ".join([port.mac_address, *(address for address, _ in port.addresses)])


def _addresses(port: Port, is_secured: bool, has_dhcp: bool) -> set[str]:
    if port.name.startswith(_LOAD_BALANCER_VIP_PREFIX) and not (port.device_owner or port.host):
        return set()
    if is_secured:
        return {_identity(port), *(mac for mac, _ in port.pairs if mac != port.mac_address)}
    if _is_local(port):
        return {_identity(port)}
    # With "unknown", the port also receives frames for MACs that no port declares.
    return {_identity(port), "unknown"} if has_dhcp else {"unknown"}


def _port_security(port: Port) -> set[str]:
    with_own_mac = [address for mac, address in port.pairs if mac == port.mac_address]
    allowed = {" ".join([_identity(port), *with_own_mac])}
    for mac, address in port.pairs:
        if mac != port.mac_address:
            allowed |= {f"{mac} {address}", f"VRRPv3 {port.mac_address} {mac} {address}"}
    return allowed


def _external_ids(port: Port, group_ids: list[str]) -> dict[str, str]:
    cidrs = (subnet.with_prefix(address) for address, subnet in port.addresses)
    scopes = {s.ip_version: s.address_scope_id for _, s in port.addresses if s.address_scope_id}
    return {
        "neutron:port_name": port.name,
        "neutron:project_id": port.project_id,
        "neutron:device_id": port.device_id,
        "neutron:device_owner": port.device_owner,
        "neutron:network_name": names.switch_name(port.network_id),
        "neutron:cidrs": " ".join(cidrs),
        "neutron:security_group_ids": " ".join(group_ids),
        "neutron:subnet_pool_addr_scope4": scopes.get(4, ""),
        "neutron:subnet_pool_addr_scope6": scopes.get(6, ""),
        "neutron:vnic_type": port.vnic_type,
        "neutron:port_capabilities": ";".join(port.profile.get("capabilities", ())),
        "neutron:mtu": str(port.mtu) if _is_local(port) else "",
        REVISION: str(port.revision_number),
        **({"neutron:port_fip": port.floating_ip} if port.floating_ip else {}),
        **({UP_ON_HOST: port.up_on_host} if port.up_on_host else {}),
    }


def _dhcp(port: Port, settings: RowSettings) -> tuple[dict[str, RowId], list[DesiredRow]]:
    references: dict[str, RowId] = {}
    rows: list[DesiredRow] = []
    if port.device_owner.startswith(("network:", "neutron:")):
        return references, rows
    for version in (4, 6):
        subnets = [s for _, s in port.addresses if s.ip_version == version and s.has_dhcp]
        overrides = dhcp.overrides(port.extra_dhcp_opts, version)
        if not subnets or overrides is None:
            continue
        # A port has one row for each version, and a subnet that hands out addresses needs it more.
        subnet = min(subnets, key=lambda subnet: subnet.is_stateless)
        row_id = anchor(KeyKind.SUBNET, subnet.id)
        if overrides:
            row_id = RowId(DHCP_OPTIONS, Key(KeyKind.PORT, port.id), f"v{version}")
            rows.append(DesiredRow(row_id, _own_dhcp(port, subnet, overrides, settings)))
        references[f"dhcpv{version}_options"] = row_id
    return references, rows


def _own_dhcp(
    port: Port, subnet: Subnet, overrides: dict[str, str], settings: RowSettings
) -> dict[str, Any]:
    columns = dhcp_columns(subnet, settings)
    options = columns["options"]
    if dhcp.ROUTES in overrides and dhcp.ROUTES in options:
        overrides[dhcp.ROUTES] = f"{options[dhcp.ROUTES][:-1]}, {overrides[dhcp.ROUTES][1:]}"
    options.update(overrides)
    columns["external_ids"]["port_id"] = port.id
    return columns
