"""Summaries of the cloud for the console and for scripts. Every reply has a bounded size."""

from deuteron.core.feature import Feature
from deuteron.features.overview import api, policy

FEATURE = Feature(endpoints=api.ENDPOINTS, policy=[policy.RULES])
