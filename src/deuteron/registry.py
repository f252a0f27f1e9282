"""The features. Each may import only those above it, and their hooks run in this order."""

from deuteron.core.feature import registry_of
from deuteron.features import (
    address_quota,
    agents,
    auto_allocation,
    dhcp,
    dns,
    external_ports,
    floating_ips,
    logs,
    networks,
    port_forwarding,
    ports,
    pvlan,
    qos,
    rbac,
    routed_networks,
    routers,
    security_groups,
    sriov,
    subnets,
    tap_mirrors,
    trunks,
)

FEATURES = (
    rbac.FEATURE,
    security_groups.FEATURE,
    networks.FEATURE,
    agents.FEATURE,
    subnets.FEATURE,
    ports.FEATURE,
    dhcp.FEATURE,
    routers.FEATURE,
    address_quota.FEATURE,
    floating_ips.FEATURE,
    port_forwarding.FEATURE,
    external_ports.FEATURE,
    routed_networks.FEATURE,
    auto_allocation.FEATURE,
    sriov.FEATURE,
    qos.FEATURE,
    dns.FEATURE,
    logs.FEATURE,
    pvlan.FEATURE,
    trunks.FEATURE,
    tap_mirrors.FEATURE,
)

REGISTRY = registry_of(FEATURES)
