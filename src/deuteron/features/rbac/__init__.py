"""Grants that open a resource to other projects. The API calls them RBAC policies."""

from deuteron.core.adoption.importer import Adopter
from deuteron.core.config.feature_options import Quota
from deuteron.core.feature import Feature
from deuteron.features.rbac import adopt, api, policy

FEATURE = Feature(
    quotas=[Quota("rbac_policy", 10)],
    extensions=api.EXTENSIONS,
    resources=[api.RBAC_POLICIES],
    policy=[policy.RULES],
    adoption=[Adopter(adopt.translate)],
)
