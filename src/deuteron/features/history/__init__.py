"""Answers who changed a resource, and who had an address. `core/history` does the recording."""

from deuteron.core.feature import Feature
from deuteron.features.history import api, kinds, policy

FEATURE = Feature(endpoints=api.ENDPOINTS, policy=[policy.RULES], hooks=kinds.HOOKS)
