"""A port is a switch port, its memberships, and perhaps DHCP options of its own."""

from dataclasses import dataclass
from typing import Any

from deuteron.config.settings import RowSettings
from deuteron.model import dhcp, names
from deuteron.model.keys import Key, KeyKind
from deuteron.ovn.rows import pvlan
from deuteron.ovn.rows.chassis_groups import group_of
from deuteron.ovn.rows.cloud import DROP_GROUP
from deuteron.ovn.rows.external import Surroundings, chosen_rows
from deuteron.ovn.rows.row import DHCP_OPTIONS, REVISION, DesiredRow, RowId, anchor
from deuteron.ovn.rows.shaping import Shaping, shaping_rows
from deuteron.ovn.rows.subnets import Subnet, dhcp_columns

UP_ON_HOST = "neutron:host_id"
PARENT_HOST = "neutron:parent_hostname"

# Octavia's OVN provider answers for these addresses itself.
_LOAD_BALANCER_VIP_PREFIX = "ovn-lb-vip-"
_VTEP = ("vtep-physical-switch", "vtep-logical-switch")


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
    vif_type: str
    vif_details: dict[str, Any]
    card_host: str | None
    migrating_to: str | None
    trunk_tag: int | None
    pvlan_type: str | None
    pvlan_community: str | None
    up_on_host: str | None
    mtu: int
    floating_ip: str | None
    addresses: list[tuple[str, Subnet]]
    # Each is a MAC and an address or prefix.
    pairs: list[tuple[str, str]]
    security_group_ids: list[str]
    # By address, the ports that have it in their pairs. Only for a port that is on no host.
    parents: dict[str, list[str]]
    shaping: Shaping | None
    is_on_a_wire: bool
    # None: it is no external port.
    surroundings: Surroundings | None


def port_rows(port: Port, settings: RowSettings) -> list[DesiredRow]:
    if port.device_owner == names.FLOATING_IP_OWNER:
        return []
    is_trusted = names.is_trusted(port.device_owner)
    is_secured = port.port_security_enabled and not is_trusted and _VTEP[0] not in port.profile
    group_ids = [] if is_trusted else port.security_group_ids
    dhcp_references, own_rows = _dhcp(port, settings)
    type_, options = _type(port, settings)
    key = Key(KeyKind.PORT, port.id)
    columns = {
        # ovn-controller matches this to the iface-id that Nova sets.
        "name": port.id,
        "type": type_,
        "enabled": port.admin_state_up,
        "addresses": _addresses(port, type_, is_secured, has_dhcp=bool(dhcp_references)),
        "port_security": _port_security(port) if is_secured else set(),
        "parent_name": port.profile.get("parent_name"),
        "tag_request": port.profile["tag"] if "parent_name" in port.profile else None,
        "options": options,
        "external_ids": _external_ids(port, group_ids),
        **dhcp_references,
    }
    if port.surroundings:
        columns["ha_chassis_group"] = group_of(port.surroundings.chooser(port.id))
        own_rows += chosen_rows(key, port.surroundings, settings)
    elif port.shaping and not _is_infrastructure(port):
        queue, shaping = port.shaping.as_queue() if port.is_on_a_wire else ({}, port.shaping)
        options |= queue
        own_rows += shaping_rows(key, shaping, port.network_id, port.id)
    if port.router_id:
        options["router-port"] = names.ROUTER_PORT_PREFIX + port.id
        if port.device_owner == names.ROUTER_GATEWAY_OWNER:
            options |= {"nat-addresses": "router", "exclude-lb-vips-from-garp": "true"}
        columns |= {"type": "router", "addresses": {"router"}}
    holders = [anchor(KeyKind.NETWORK, port.network_id)]
    holders += [anchor(KeyKind.SECURITY_GROUP, group_id) for group_id in group_ids]
    holders += [DROP_GROUP] if is_secured else []
    if port.pvlan_type and settings.has_pvlan:
        role = pvlan.role_of(port.pvlan_type, port.pvlan_community)
        holders += [pvlan.DROP_GROUP, pvlan.group(port.network_id, role)]
    memberships = tuple((holder, "ports") for holder in holders)
    return [*own_rows, DesiredRow(anchor(KeyKind.PORT, port.id), columns, memberships)]


def _type(port: Port, settings: RowSettings) -> tuple[str, dict[str, str]]:
    """And the options that go with it."""
    if port.surroundings:
        return "external", {}
    placement = _placement(port, settings)
    if _is_local(port):
        return "localport", placement
    if _VTEP[0] in port.profile:
        return "vtep", {**placement, **{name: port.profile[name] for name in _VTEP}}
    for address, _ in port.addresses:
        if parents := port.parents.get(address):
            return "virtual", {"virtual-ip": address, "virtual-parents": ",".join(parents)}
    return "", placement


def _placement(port: Port, settings: RowSettings) -> dict[str, str]:
    options, host = {}, port.host if port.trunk_tag is None else None
    if port.vnic_type == "remote-managed":
        host = port.card_host
        if host:
            options = {
                "vif-plug-type": "representor",
                "vif-plug-mtu-request": str(port.mtu),
                "vif-plug:representor:pf-mac": port.profile["pf_mac_address"],
                "vif-plug:representor:vf-num": str(port.profile["vf_num"]),
            }
    if host:
        options["requested-chassis"] = ",".join(filter(None, (host, port.migrating_to)))
        strategy = settings.live_migration_activation_strategy
        # A vhost-user guest sends no RARP.
        if port.migrating_to and strategy and port.vif_type != "vhostuser":
            options["activation-strategy"] = strategy
    return options


def _is_local(port: Port) -> bool:
    """Such a port exists on every host, and its traffic never leaves that host."""
    is_monitor = port.device_owner == names.HEALTH_MONITOR_OWNER
    return is_monitor or names.is_metadata_port(port.device_owner, port.device_id)


def _is_infrastructure(port: Port) -> bool:
    """Users can write `device_owner`, so it exempts no port that a host has plugged."""
    return bool(port.router_id) or (names.is_network_device(port.device_owner) and not port.host)


def _identity(port: Port) -> str:
    return " ".join([port.mac_address, *(address for address, _ in port.addresses)])


def is_balancers_address(port: Any) -> bool:
    """Of a port's state or its record: it only reserves an address for Octavia."""
    is_unused = not (port.device_owner or port.host)
    return bool(is_unused and port.name.startswith(_LOAD_BALANCER_VIP_PREFIX))


def _addresses(port: Port, type_: str, is_secured: bool, has_dhcp: bool) -> set[str]:
    if is_balancers_address(port):
        return set()
    if type_ == "vtep":
        return {"unknown"}
    if is_secured:
        return {_identity(port), *(mac for mac, _ in port.pairs if mac != port.mac_address)}
    if type_:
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
    parent_host = port.vif_details.get("parent_hostname")
    scopes = {s.ip_version: s.address_scope_id for _, s in port.addresses if s.address_scope_id}
    return {
        "neutron:port_name": port.name,
        "neutron:project_id": port.project_id,
        "neutron:device_id": port.device_id,
        "neutron:device_owner": port.device_owner,
        "neutron:network_name": names.switch_name(port.network_id),
        "neutron:cidrs": "" if _VTEP[0] in port.profile else " ".join(cidrs),
        "neutron:security_group_ids": " ".join(group_ids),
        "neutron:subnet_pool_addr_scope4": scopes.get(4, ""),
        "neutron:subnet_pool_addr_scope6": scopes.get(6, ""),
        "neutron:vnic_type": port.vnic_type,
        "neutron:port_capabilities": ";".join(port.profile.get("capabilities", ())),
        "neutron:mtu": str(port.mtu) if _is_local(port) or port.card_host else "",
        REVISION: str(port.revision_number),
        **({"neutron:port_fip": port.floating_ip} if port.floating_ip else {}),
        **({UP_ON_HOST: port.up_on_host} if port.up_on_host and port.trunk_tag is None else {}),
        **({} if parent_host is None else {PARENT_HOST: parent_host}),
    }


def _dhcp(port: Port, settings: RowSettings) -> tuple[dict[str, RowId], list[DesiredRow]]:
    references: dict[str, RowId] = {}
    rows: list[DesiredRow] = []
    is_bare_metal = port.vnic_type == "baremetal"
    is_left_out = is_bare_metal and settings.disable_ovn_dhcp_for_baremetal_ports
    if is_left_out or names.is_network_device(port.device_owner):
        return references, rows
    for version in (4, 6):
        subnets = [s for _, s in port.addresses if s.ip_version == version and s.has_dhcp]
        overrides = dhcp.overrides(port.extra_dhcp_opts, version, is_bare_metal=is_bare_metal)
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
