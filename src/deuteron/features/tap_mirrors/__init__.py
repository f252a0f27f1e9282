"""Tap mirrors, which copy a port's packets into a GRE or ERSPAN tunnel, or to another port."""

from deuteron.core.config.feature_options import Quota
from deuteron.core.feature import Feature
from deuteron.core.resources.usage import count_rows
from deuteron.features.tap_mirrors import adopt, api, explain, load, ovn, policy, service
from deuteron.features.tap_mirrors.tables import TapMirror

FEATURE = Feature(
    plugins=[api.TAP_MIRROR_PLUGIN],
    quotas=[Quota("tap_mirror", -1, plugin=api.TAP_MIRROR_PLUGIN, count_use=count_rows(TapMirror))],
    extensions=api.EXTENSIONS,
    resources=[api.TAP_MIRRORS],
    policy=[policy.RULES],
    hooks=service.HOOKS,
    projections=[load.MIRROR_ROWS],
    triggers=load.TRIGGERS,
    ownership=ovn.OWNERSHIP,
    adoption=[adopt.ADOPTER],
    diagnostics=explain.DIAGNOSTICS,
)
