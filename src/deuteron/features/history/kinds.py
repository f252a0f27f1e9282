"""Whose history includes that of its parts, and which other columns are kept."""

from deuteron.core.history.layout import HistoryOf
from deuteron.features.floating_ips.tables import FLOATING_IP, FloatingIp
from deuteron.features.metering import tables as metering
from deuteron.features.networks.tables import SEGMENT, Segment
from deuteron.features.rbac.tables import GRANT, Grant
from deuteron.features.security_groups.tables import SECURITY_GROUP_RULE, SecurityGroupRule
from deuteron.features.subnets.tables import SUBNET, Subnet
from deuteron.features.vpn.tables import SITE_CONNECTION, SiteConnection

HOOKS = (
    HistoryOf(GRANT, parent=Grant.object_id),
    HistoryOf(SECURITY_GROUP_RULE, parent=SecurityGroupRule.security_group_id),
    HistoryOf(SEGMENT, parent=Segment.network_id),
    HistoryOf(SUBNET, parent=Subnet.network_id),
    HistoryOf(metering.RULE, parent=metering.Rule.metering_label_id),
    HistoryOf(FLOATING_IP, internal=[FloatingIp.floating_port_id]),
    HistoryOf(SITE_CONNECTION, internal=[SiteConnection.tunnel_state]),
)
