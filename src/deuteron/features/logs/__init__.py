"""Logs of the packets that security groups let through or drop."""

from deuteron.core.adoption.importer import Adopter
from deuteron.core.config.feature_options import Options
from deuteron.core.feature import Feature
from deuteron.features.logs import adopt, api, hooks, load, options, ovn, policy

FEATURE = Feature(
    plugins=[options.LOG_PLUGIN],
    options=[Options(options.LogOptions)],
    extensions=api.EXTENSIONS,
    resources=[api.LOGS],
    endpoints=api.ENDPOINTS,
    policy=[policy.RULES],
    hooks=hooks.HOOKS,
    contributions=load.CONTRIBUTIONS,
    triggers=load.TRIGGERS,
    ownership=ovn.OWNERSHIP,
    adoption=[Adopter(adopt.translate)],
)
