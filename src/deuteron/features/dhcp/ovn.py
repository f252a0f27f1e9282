"""A subnet with DHCP is a row of options. A port with options of its own has a copy of that row."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from deuteron.core import names
from deuteron.core.config.feature_options import RowSettings
from deuteron.core.keys import RowId
from deuteron.core.net import dhcp
from deuteron.core.ovn import tables as nb_tables
from deuteron.core.ovn.ownership import Owned, external_ids
from deuteron.core.ovn.rows import REVISION, DesiredRow
from deuteron.core.ovsdb.replica import Row
from deuteron.features.dhcp.options import DhcpOptions
from deuteron.features.ids import SubnetId
from deuteron.features.ports import ovn as port_ovn
from deuteron.features.ports.ovn import HeldAddress, PortState
from deuteron.features.ports.tables import PORT_KEY, Port
from deuteron.features.subnets.tables import SUBNET_KEY, Subnet

# The operator's global options cannot replace what the subnet itself decides.
_RESERVED = {
    4: {"server_id", "server_mac", "lease_time", "mtu", "router", "dns_server", dhcp.ROUTES},
    6: {"server_id", "dns_server", "dhcpv6_stateless"},
}
# As a subnet's only name server, either means "none".
_NO_SERVER = (["0.0.0.0"], ["::"])


class SubnetState(NamedTuple):
    subnet: Subnet
    mtu: int
    metadata_ip: str | None


def subnet_rows(state: SubnetState, settings: RowSettings) -> list[DesiredRow]:
    if not _has_dhcp(state.subnet):
        return []
    return [
        DesiredRow(SUBNET_KEY.anchor(state.subnet.id), _columns(state, settings.of(DhcpOptions)))
    ]


def port_rows(
    state: PortState, subnets: Mapping[SubnetId, SubnetState], settings: RowSettings
) -> list[DesiredRow]:
    """`subnets` has at least those of the ports with options of their own."""
    port, config = state.port, settings.of(DhcpOptions)
    is_bare_metal = port.vnic_type == "baremetal"
    is_left_out = is_bare_metal and config.disable_ovn_dhcp_for_baremetal_ports
    if is_left_out or names.is_network_device(port.device_owner):
        return []
    columns: dict[str, Any] = {}
    rows, served = [], [*filter(_has_dhcp, state.addresses)]
    for version in sorted({held.ip_version for held in served}):
        overrides = dhcp.overrides(port.extra_dhcp_opts, version, is_bare_metal=is_bare_metal)
        if overrides is None:
            continue
        # A port has one row for each version, and a subnet that hands out addresses needs it more.
        held = min((each for each in served if each.ip_version == version), key=_is_stateless)
        row_id = SUBNET_KEY.anchor(held.subnet_id)
        if overrides:
            row_id, shared = _own_row(port.id, version), subnets[held.subnet_id]
            rows.append(DesiredRow(row_id, _own_columns(port, _columns(shared, config), overrides)))
        columns[f"dhcpv{version}_options"] = row_id
    if columns and port_ovn.takes_unknown_macs(state):
        # ovn-controller offers only an address that the port declares.
        columns["addresses"] = {port_ovn.identity(state), "unknown"}
    return [*rows, DesiredRow(PORT_KEY.anchor(port.id), columns)]


def _has_dhcp(subnet: Subnet | HeldAddress) -> bool:
    return subnet.enable_dhcp and subnet.ipv6_address_mode != "slaac"


def _is_stateless(subnet: Subnet | HeldAddress) -> bool:
    return subnet.ipv6_address_mode == "dhcpv6-stateless"


def _own_row(port_id: str, ip_version: int) -> RowId:
    return RowId(nb_tables.DHCP_OPTIONS, PORT_KEY.key(port_id), f"v{ip_version}")


def _own_columns(port: Port, columns: dict[str, Any], overrides: dict[str, str]) -> dict[str, Any]:
    options = columns["options"]
    if dhcp.ROUTES in overrides and dhcp.ROUTES in options:
        overrides[dhcp.ROUTES] = f"{options[dhcp.ROUTES][:-1]}, {overrides[dhcp.ROUTES][1:]}"
    options.update(overrides)
    columns["external_ids"]["port_id"] = port.id
    return columns


def _columns(state: SubnetState, config: DhcpOptions) -> dict[str, Any]:
    subnet = state.subnet
    ids = {
        "subnet_id": subnet.id,
        "neutron:network_id": subnet.network_id,
        REVISION: str(subnet.revision_number),
    }
    options = (
        _ipv4_options(state, config) if subnet.ip_version == 4 else _ipv6_options(subnet, config)
    )
    return {"cidr": subnet.cidr, "options": options, "external_ids": ids}


def _ipv4_options(state: SubnetState, config: DhcpOptions) -> dict[str, str]:
    subnet, mtu, metadata_ip = state
    server = subnet.gateway_ip or metadata_ip
    if server is None:
        return {}
    options = {
        "server_id": server,
        "server_mac": subnet.dhcp_mac,
        "lease_time": str(config.dhcp_default_lease_time),
        "mtu": str(mtu),
        **_name_servers(subnet, config),
    }
    if config.dns_domain not in ("", "openstacklocal"):
        options["domain_name"] = dhcp.quoted(config.dns_domain)
    routes = [f"{route['destination']},{route['nexthop']}" for route in subnet.host_routes]
    if metadata_ip:
        routes.insert(0, f"{names.METADATA_IPV4}/32,{metadata_ip}")
    if subnet.gateway_ip:
        options["router"] = subnet.gateway_ip
        if routes:
            # A client that gets classless routes ignores the router option (RFC 3442).
            routes.append(f"0.0.0.0/0,{subnet.gateway_ip}")
    if routes:
        options[dhcp.ROUTES] = _set(routes)
    return _with_global(options, config.ovn_dhcp4_global_options, _RESERVED[4])


def _ipv6_options(subnet: Subnet, config: DhcpOptions) -> dict[str, str]:
    options = {"server_id": subnet.dhcp_mac, **_name_servers(subnet, config)}
    if _is_stateless(subnet):
        options["dhcpv6_stateless"] = "true"
    return _with_global(options, config.ovn_dhcp6_global_options, _RESERVED[6])


def _name_servers(subnet: Subnet, config: DhcpOptions) -> dict[str, str]:
    defaults = [ip for ip in config.dns_servers if (":" in ip) == (subnet.ip_version == 6)]
    servers = subnet.dns_nameservers or defaults
    return {"dns_server": _set(servers)} if servers and servers not in _NO_SERVER else {}


def _with_global(
    options: dict[str, str], extra: Mapping[str, str], reserved: set[str]
) -> dict[str, str]:
    for name, value in extra.items():
        if name not in reserved:
            options[name] = _set(value.split(";")) if ";" in value else value
    return {name: value for name, value in options.items() if value}


def _set(values: Iterable[str]) -> str:
    return "{" + ", ".join(values) + "}"


def _identify(row: Row) -> RowId | None:
    if names.is_uuid(port_id := row["external_ids"].get("port_id", "")):
        return _own_row(port_id, 6 if ":" in row["cidr"] else 4)
    return SUBNET_KEY.anchor_named(row["external_ids"].get("subnet_id"))


def _same_routes(theirs: str | None, ours: str | None) -> bool:
    theirs_, ours_ = (sorted((each or "").strip("{}").split(", ")) for each in (theirs, ours))
    return theirs_ == ours_


OWNERSHIP = (
    Owned(
        nb_tables.DHCP_OPTIONS,
        identify=_identify,
        columns=["cidr", "options"],
        maps={"external_ids": external_ids("network_id", REVISION, "subnet_id", "port_id")},
        equivalent={("options", dhcp.ROUTES): _same_routes},
    ),
    Owned(nb_tables.SWITCH_PORT, columns=["dhcpv4_options", "dhcpv6_options"]),
)
