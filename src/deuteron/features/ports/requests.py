from collections.abc import Sequence
from typing import NotRequired, TypedDict

from deuteron.core.json import Json
from deuteron.features.ids import NetworkId, RouterId, SecurityGroupId, SubnetId


class FixedIp(TypedDict, total=False):
    subnet_id: SubnetId
    ip_address: str


class PairRequest(TypedDict):
    ip_address: str
    mac_address: NotRequired[str | None]


class PortRequest(TypedDict, total=False):
    project_id: str
    network_id: NetworkId
    device_id: str
    device_owner: str
    # None asks for a new one.
    mac_address: str | None
    fixed_ips: Sequence[FixedIp] | None
    port_security_enabled: bool
    security_groups: list[SecurityGroupId]
    allowed_address_pairs: list[PairRequest]
    extra_dhcp_opts: list[Json]
    host: str
    vnic_type: str
    profile: Json
    # No client can send it.
    router_id: RouterId
