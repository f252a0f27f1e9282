"""A quota on the addresses that a project takes on other projects' networks."""

from deuteron.core.config.feature_options import Quota
from deuteron.core.feature import Feature
from deuteron.features.address_quota import service
from deuteron.features.ports.extension_points import PortHooks

FEATURE = Feature(
    quotas=[Quota(service.QUOTA, -1, count_use=service.COUNT_ADDRESSES)],
    hooks=[PortHooks(check_more_addresses=service.require_room)],
)
