"""Logs of the packets that security groups let through or drop."""

from deuteron.core.adoption.importer import Adopter
from deuteron.core.config.feature_options import Options, Quota
from deuteron.core.feature import Feature
from deuteron.core.resources.usage import count_rows
from deuteron.features.logs import adopt, api, hooks, load, options, ovn, policy
from deuteron.features.logs.tables import Log

FEATURE = Feature(
    plugins=[options.LOG_PLUGIN],
    options=[Options(options.LogOptions)],
    quotas=[Quota("log", -1, plugin=options.LOG_PLUGIN, count_use=count_rows(Log))],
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
