"""Networks, the segments that carry them, and the ranges that segment ids come from."""

from deuteron.core.config.feature_options import Quota
from deuteron.core.config.plugins import Plugin
from deuteron.core.feature import Feature
from deuteron.core.resources.derived import AfterNewFiles
from deuteron.features.networks import (
    adopt,
    api,
    load,
    options,
    ovn,
    policy,
    ranges,
    service,
    zones,
)

FEATURE = Feature(
    plugins=[Plugin(["network_segment_range"]), options.SEGMENTS_PLUGIN],
    options=options.OPTIONS,
    quotas=[Quota("network", 100)],
    extensions=api.EXTENSIONS,
    resources=[api.NETWORKS, ranges.SEGMENT_RANGES],
    endpoints=zones.ENDPOINTS,
    policy=[policy.RULES],
    hooks=[service.SHAREABLE, AfterNewFiles(lambda ctx, _former: ranges.adopt_configured(ctx))],
    projections=[load.NETWORK_ROWS, load.SEGMENT_ROWS],
    contributions=[load.GLOBAL_OPTIONS],
    ownership=ovn.OWNERSHIP,
    adoption=[adopt.ADOPTER],
)
