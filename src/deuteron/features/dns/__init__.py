"""Names for ports and floating IPs: OVN answers for them, and Designate publishes them."""

from deuteron.core.config.feature_options import Options
from deuteron.core.feature import Feature
from deuteron.features.dns import adopt, api, hooks, load, options, ovn

FEATURE = Feature(
    plugins=options.PLUGINS,
    options=[Options(options.DnsOptions)],
    extensions=api.EXTENSIONS,
    extra_fields=api.EXTRA_FIELDS,
    hooks=hooks.HOOKS,
    projections=[load.DNS_ROWS],
    triggers=load.TRIGGERS,
    ownership=ovn.OWNERSHIP,
    adoption=[adopt.ADOPTER],
)
