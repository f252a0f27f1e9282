from typing import TypedDict

from deuteron.features.ids import SubnetPoolId


class SubnetRequest(TypedDict, total=False):
    project_id: str
    ip_version: int
    cidr: str | None
    prefixlen: int
    subnetpool_id: SubnetPoolId | None
    use_default_subnetpool: bool
    gateway_ip: str | None
    allocation_pools: list[dict[str, str]]
    enable_dhcp: bool
    dns_nameservers: list[str]
    host_routes: list[dict[str, str]]
