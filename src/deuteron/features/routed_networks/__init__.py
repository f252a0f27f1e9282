"""Routed provider networks: segments as a resource, and subnets that are each on one of them."""

from deuteron.core.feature import Feature
from deuteron.features.routed_networks import api, hooks, policy

FEATURE = Feature(
    extensions=api.EXTENSIONS,
    resources=[api.SEGMENTS],
    extra_fields=api.EXTRA_FIELDS,
    policy=[policy.RULES],
    hooks=hooks.HOOKS,
)
