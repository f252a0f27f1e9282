"""Firewall groups, which filter a router's interfaces or servers' ports by ordered rules."""

from deuteron.core.adoption.importer import Adopter
from deuteron.core.config.feature_options import Quota
from deuteron.core.feature import Feature
from deuteron.features.firewalls import (
    adopt,
    api,
    explain,
    hooks,
    load,
    options,
    ovn,
    policy,
    second_tier,
)
from deuteron.features.firewalls.options import FIREWALL_PLUGIN

FEATURE = Feature(
    plugins=[FIREWALL_PLUGIN],
    options=[options.OPTIONS],
    quotas=[
        Quota("firewall_group", 10, plugin=FIREWALL_PLUGIN),
        Quota("firewall_policy", 10, plugin=FIREWALL_PLUGIN),
        Quota("firewall_rule", 100, plugin=FIREWALL_PLUGIN),
    ],
    extensions=api.EXTENSIONS,
    resources=[api.FIREWALL_RULES, api.FIREWALL_POLICIES, api.FIREWALL_GROUPS],
    policy=[policy.RULES],
    hooks=hooks.HOOKS,
    projections=[load.FIREWALL_ROWS],
    contributions=load.CONTRIBUTIONS,
    triggers=load.TRIGGERS,
    ownership=[*ovn.OWNERSHIP, *second_tier.OWNERSHIP],
    adoption=[Adopter(adopt.translate)],
    diagnostics=explain.DIAGNOSTICS,
)
