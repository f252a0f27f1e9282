"""The DHCP options of subnets and ports. ovn-controller answers the requests itself."""

from deuteron.core.config.feature_options import Options
from deuteron.core.feature import Feature
from deuteron.features.dhcp import load, options, ovn
from deuteron.features.dhcp.options import DhcpOptions

FEATURE = Feature(
    options=[Options(DhcpOptions, options.with_system_resolvers)],
    projections=[load.SUBNET_ROWS],
    contributions=[load.PORT_OPTIONS],
    triggers=load.TRIGGERS,
    ownership=ovn.OWNERSHIP,
)
