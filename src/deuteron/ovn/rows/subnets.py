"""A subnet with DHCP is a row of options, which each host's ovn-controller answers from."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from deuteron.config.settings import RowSettings
from deuteron.model import dhcp, names
from deuteron.model.keys import KeyKind
from deuteron.ovn.rows.row import REVISION, DesiredRow, anchor

# The operator's global options cannot replace what the subnet itself decides.
_RESERVED = {
    4: {"server_id", "server_mac", "lease_time", "mtu", "router", "dns_server", dhcp.ROUTES},
    6: {"server_id", "dns_server", "dhcpv6_stateless"},
}
# As a subnet's only name server, either means "none".
_NO_SERVER = (["0.0.0.0"], ["::"])


@dataclass(frozen=True)
class Subnet:
    id: str
    network_id: str
    revision_number: int
    ip_version: int
    cidr: str
    gateway_ip: str | None
    enable_dhcp: bool
    ipv6_address_mode: str | None
    dns_nameservers: list[str]
    host_routes: list[dict[str, str]]
    dhcp_mac: str
    mtu: int
    metadata_ip: str | None
    address_scope_id: str | None

    @property
    def has_dhcp(self) -> bool:
        return self.enable_dhcp and self.ipv6_address_mode != "slaac"

    @property
    def is_stateless(self) -> bool:
        return self.ipv6_address_mode == "dhcpv6-stateless"

    def with_prefix(self, address: str) -> str:
        return f"{address}/{self.cidr.partition('/')[2]}"


def subnet_rows(subnet: Subnet, settings: RowSettings) -> list[DesiredRow]:
    if not subnet.has_dhcp:
        return []
    return [DesiredRow(anchor(KeyKind.SUBNET, subnet.id), dhcp_columns(subnet, settings))]


def dhcp_columns(subnet: Subnet, settings: RowSettings) -> dict[str, Any]:
    build = _ipv4_options if subnet.ip_version == 4 else _ipv6_options
    external_ids = {
        "subnet_id": subnet.id,
        "neutron:network_id": subnet.network_id,
        REVISION: str(subnet.revision_number),
    }
    return {"cidr": subnet.cidr, "options": build(subnet, settings), "external_ids": external_ids}


def _ipv4_options(subnet: Subnet, settings: RowSettings) -> dict[str, str]:
    server = subnet.gateway_ip or subnet.metadata_ip
    if server is None:
        return {}
    options = {
        "server_id": server,
        "server_mac": subnet.dhcp_mac,
        "lease_time": str(settings.dhcp_default_lease_time),
        "mtu": str(subnet.mtu),
        **_name_servers(subnet, settings),
    }
    if settings.dns_domain not in ("", "openstacklocal"):
        options["domain_name"] = dhcp.quoted(settings.dns_domain)
    routes = sorted(f"{route['destination']},{route['nexthop']}" for route in subnet.host_routes)
    if subnet.metadata_ip:
        routes.insert(0, f"{names.METADATA_IPV4}/32,{subnet.metadata_ip}")
    if subnet.gateway_ip:
        options["router"] = subnet.gateway_ip
        if routes:
            # A client that gets classless routes ignores the router option (RFC 3442).
            routes.append(f"0.0.0.0/0,{subnet.gateway_ip}")
    if routes:
        options[dhcp.ROUTES] = _set(routes)
    return _with_global(options, settings.ovn_dhcp4_global_options, _RESERVED[4])


def _ipv6_options(subnet: Subnet, settings: RowSettings) -> dict[str, str]:
    options = {"server_id": subnet.dhcp_mac, **_name_servers(subnet, settings)}
    if subnet.is_stateless:
        options["dhcpv6_stateless"] = "true"
    return _with_global(options, settings.ovn_dhcp6_global_options, _RESERVED[6])


def _name_servers(subnet: Subnet, settings: RowSettings) -> dict[str, str]:
    defaults = [ip for ip in settings.dns_servers if (":" in ip) == (subnet.ip_version == 6)]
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
