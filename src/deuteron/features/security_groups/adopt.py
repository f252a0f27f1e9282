from dataclasses import replace

from deuteron.core.adoption.importer import Importer
from deuteron.features.rbac.tables import EVERYONE
from deuteron.features.security_groups import groups, matching
from deuteron.features.security_groups.address_groups import ADDRESS_GROUPS
from deuteron.features.security_groups.api import SECURITY_GROUP_RULES, SECURITY_GROUPS
from deuteron.features.security_groups.statefulness import DEFAULT_STATEFULNESS
from deuteron.features.security_groups.templates import RULE_TEMPLATES


def translate(importer: Importer) -> None:
    importer.carry(ADDRESS_GROUPS)
    importer.carry(RULE_TEMPLATES)
    for item in importer.items(DEFAULT_STATEFULNESS):
        row = importer.row_for(DEFAULT_STATEFULNESS, item)
        importer.add(replace(row, project_id=item["project_id"] or EVERYONE))
    for item in importer.items(SECURITY_GROUPS):
        group = importer.row_for(SECURITY_GROUPS, {"stateful": True, **item})
        is_default = group.name == groups.DEFAULT_NAME
        importer.add(replace(group, default_of=group.project_id if is_default else None))
    for item in importer.items(SECURITY_GROUP_RULES):
        importer.add(matching.with_normalized_cidr(importer.row_for(SECURITY_GROUP_RULES, item)))
