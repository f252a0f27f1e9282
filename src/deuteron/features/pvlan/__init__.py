"""Private VLANs, on which a port's type decides whom it can reach."""

from deuteron.core.config.feature_options import Options
from deuteron.core.feature import Feature
from deuteron.features.pvlan import api, hooks, load, options, ovn, policy

FEATURE = Feature(
    plugins=[options.PVLAN_PLUGIN],
    options=[Options(options.PvlanOptions)],
    extensions=api.EXTENSIONS,
    extra_fields=api.EXTRA_FIELDS,
    policy=[policy.RULES],
    hooks=hooks.HOOKS,
    contributions=load.CONTRIBUTIONS,
    triggers=load.TRIGGERS,
    ownership=ovn.OWNERSHIP,
)
