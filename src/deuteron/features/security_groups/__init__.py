"""Security groups, their rules and templates, address groups, and default deny."""

from deuteron.core.adoption.importer import Adopter
from deuteron.core.config.feature_options import Quota
from deuteron.core.diagnostics.extension_points import Check
from deuteron.core.feature import Feature
from deuteron.core.resources.usage import count_rows
from deuteron.features.rbac.extension_points import Shareable, used_through
from deuteron.features.security_groups import (
    address_groups,
    adopt,
    api,
    doctor,
    load,
    ovn,
    policy,
    statefulness,
    templates,
)
from deuteron.features.security_groups.tables import (
    ADDRESS_GROUP,
    SECURITY_GROUP,
    AddressGroup,
    SecurityGroupRule,
)

FEATURE = Feature(
    quotas=[
        Quota("address_group", -1, count_use=count_rows(AddressGroup)),
        Quota("security_group", 10),
        Quota("security_group_rule", 100),
    ],
    extensions=api.EXTENSIONS,
    resources=[
        api.SECURITY_GROUPS,
        api.SECURITY_GROUP_RULES,
        templates.RULE_TEMPLATES,
        address_groups.ADDRESS_GROUPS,
        statefulness.DEFAULT_STATEFULNESS,
    ],
    policy=[policy.RULES],
    hooks=[
        Shareable(SECURITY_GROUP),
        Shareable(ADDRESS_GROUP),
        used_through(ADDRESS_GROUP, SecurityGroupRule.remote_address_group_id),
    ],
    projections=[load.CLOUD_ROWS, load.ADDRESS_GROUP_ROWS, load.GROUP_ROWS, load.RULE_ROWS],
    triggers=load.TRIGGERS,
    ownership=ovn.OWNERSHIP,
    adoption=[Adopter(adopt.translate)],
    diagnostics=[Check("rules", doctor.rules)],
)
