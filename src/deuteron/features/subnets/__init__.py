"""Subnets and the allocation of their addresses, subnet pools, and address scopes."""

from deuteron.core.config.feature_options import Options, Quota
from deuteron.core.config.plugins import Plugin
from deuteron.core.diagnostics.extension_points import Check
from deuteron.core.feature import Feature
from deuteron.features.subnets import adopt, api, availability, doctor, hooks, policy, pool_api
from deuteron.features.subnets.options import SubnetOptions

FEATURE = Feature(
    plugins=[Plugin(["network_ip_availability"])],
    options=[Options(SubnetOptions)],
    quotas=[Quota("subnet", 100), Quota("subnetpool", -1, ("default_quota",))],
    extensions=api.EXTENSIONS,
    resources=[
        api.SUBNETS,
        pool_api.SUBNETPOOLS,
        pool_api.ADDRESS_SCOPES,
        availability.IP_AVAILABILITIES,
    ],
    extra_fields=[api.NETWORK_FIELDS],
    policy=[policy.RULES],
    hooks=hooks.HOOKS,
    adoption=[adopt.ADOPTER],
    diagnostics=[Check("subnets", doctor.subnets)],
)
