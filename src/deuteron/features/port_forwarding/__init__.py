"""Port forwardings, which send some ports of a floating IP to a fixed IP."""

from deuteron.core.config.feature_options import Quota
from deuteron.core.feature import Feature
from deuteron.features.port_forwarding import adopt, api, explain, hooks, load, ovn, policy, service

FEATURE = Feature(
    plugins=[api.PORT_FORWARDING_PLUGIN],
    quotas=[
        Quota(service.QUOTA, -1, plugin=api.PORT_FORWARDING_PLUGIN, count_use=service.COUNT_PORTS)
    ],
    extensions=api.EXTENSIONS,
    resources=[api.PORT_FORWARDINGS],
    extra_fields=[api.FLOATING_IP_FIELDS],
    policy=[policy.RULES],
    hooks=hooks.HOOKS,
    projections=[load.FORWARDING_ROWS],
    triggers=load.TRIGGERS,
    ownership=ovn.OWNERSHIP,
    adoption=[adopt.ADOPTER],
    diagnostics=explain.DIAGNOSTICS,
)
