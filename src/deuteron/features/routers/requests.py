from typing import TypedDict

from deuteron.features.ids import NetworkId, PortId, QosPolicyId, SubnetId
from deuteron.features.ports.requests import FixedIp

Route = dict[str, str]


class GatewayInfo(TypedDict, total=False):
    network_id: NetworkId
    enable_snat: bool
    external_fixed_ips: list[FixedIp]
    qos_policy_id: QosPolicyId | None


class RouterRequest(TypedDict, total=False):
    external_gateway_info: GatewayInfo | None
    routes: list[Route]


class InterfaceRequest(TypedDict, total=False):
    subnet_id: SubnetId
    port_id: PortId
    advertise_host: bool
