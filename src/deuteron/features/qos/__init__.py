"""QoS policies and their rules, on networks, ports, floating IPs and gateways."""

from deuteron.core.adoption.importer import Adopter
from deuteron.core.feature import Feature
from deuteron.features.qos import adopt, api, hooks, load, options, ovn, policy, rule_types

FEATURE = Feature(
    plugins=options.PLUGINS,
    extensions=api.EXTENSIONS,
    resources=api.RESOURCES,
    extra_fields=api.EXTRA_FIELDS,
    endpoints=rule_types.ENDPOINTS,
    policy=[policy.RULES],
    hooks=hooks.HOOKS,
    contributions=load.CONTRIBUTIONS,
    triggers=load.TRIGGERS,
    ownership=ovn.OWNERSHIP,
    adoption=[Adopter(adopt.translate)],
)
