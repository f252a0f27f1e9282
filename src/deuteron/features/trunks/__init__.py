"""Trunks: a parent port carries its subports' frames, each with a VLAN tag."""

from deuteron.core.adoption.importer import Adopter
from deuteron.core.config.feature_options import Quota
from deuteron.core.diagnostics.extension_points import Dependency
from deuteron.core.feature import Feature
from deuteron.features.ports.tables import PORT
from deuteron.features.trunks import adopt, api, explain, hooks, policy

FEATURE = Feature(
    plugins=[api.TRUNK_PLUGIN],
    quotas=[Quota("trunk", -1, ("quota_trunk", "default_quota"), api.TRUNK_PLUGIN)],
    extensions=api.EXTENSIONS,
    resources=[api.TRUNKS],
    extra_fields=[api.PORT_FIELDS],
    endpoints=api.ENDPOINTS,
    policy=[policy.RULES],
    hooks=hooks.HOOKS,
    adoption=[Adopter(adopt.translate)],
    diagnostics=[Dependency(PORT, "before", explain.parent)],
)
