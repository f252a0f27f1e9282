"""Port forwardings, which send some ports of a floating IP to a fixed IP."""

from deuteron.core.feature import Feature
from deuteron.features.port_forwarding import adopt, api, explain, hooks, load, ovn, policy

FEATURE = Feature(
    plugins=[api.PORT_FORWARDING_PLUGIN],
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
