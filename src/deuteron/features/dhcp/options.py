from collections.abc import Mapping
from dataclasses import dataclass, replace
from ipaddress import ip_address
from pathlib import Path

from deuteron.core.config import parsers as p
from deuteron.core.config.feature_options import RowOptions
from deuteron.core.config.files import ConfigFiles
from deuteron.core.config.options import option


@dataclass(frozen=True)
class DhcpOptions(RowOptions):
    dns_domain: str = option("DEFAULT", p.domain, "openstacklocal")
    """The domain of ports' DNS names, which DHCP also gives to guests. With `openstacklocal`, DHCP
    names no domain and OVN answers for no names."""
    dns_servers: tuple[str, ...] = option("ovn", p.addresses, ())
    """The name servers that DHCP offers on subnets that have none of their own. For an IP version
    with none here, those in the server's `/etc/resolv.conf` are offered."""
    dhcp_default_lease_time: int = option("ovn", p.integer(1, 2**32 - 1), 43200)
    """The length of a DHCPv4 lease, in seconds."""
    ovn_dhcp4_global_options: Mapping[str, str] = option("ovn", p.dhcp_options(4), {})
    """DHCP options for all IPv4 subnets, under OVN's names, as in
    `ntp_server:192.0.2.1;192.0.2.2,wpad:`. An empty value removes an option. The router, routes,
    name servers, MTU, lease time and server identity cannot be set here."""
    ovn_dhcp6_global_options: Mapping[str, str] = option("ovn", p.dhcp_options(6), {})
    """DHCPv6 options for all IPv6 subnets, in the form of `ovn_dhcp4_global_options`."""
    disable_ovn_dhcp_for_baremetal_ports: bool = option("ovn", p.boolean, False)
    """If true, OVN does not answer DHCP requests from bare metal ports, so another server must."""


_RESOLVER_FILE = Path("/etc/resolv.conf")


def with_system_resolvers(_files: ConfigFiles, values: DhcpOptions) -> DhcpOptions:
    """As in Neutron, this machine's resolvers serve an IP version that has no `dns_servers`."""
    covered = {ip_address(server).version for server in values.dns_servers}
    servers = list(values.dns_servers)
    lines = _RESOLVER_FILE.read_text(errors="replace") if _RESOLVER_FILE.is_file() else ""
    for words in map(str.split, lines.splitlines()):
        if words[:1] == ["nameserver"]:
            try:
                address = ip_address(words[1].partition("%")[0])
            except (IndexError, ValueError):
                continue
            if address.version not in covered:
                servers.append(str(address))
    return replace(values, dns_servers=tuple(servers))
