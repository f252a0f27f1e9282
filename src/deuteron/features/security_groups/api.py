from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa

from deuteron.core.db.transaction import chunks
from deuteron.core.errors import Conflict
from deuteron.core.json import Json
from deuteron.core.resources import reading
from deuteron.core.resources import values as v
from deuteron.core.resources.context import Context
from deuteron.core.resources.declaration import (
    ALWAYS,
    ON_CREATE,
    REQUIRED,
    Field,
    FirstUse,
    Resource,
)
from deuteron.core.resources.extensions import Extension
from deuteron.core.resources.standard import standard
from deuteron.features.rbac.tables import SHARED, granted
from deuteron.features.security_groups import groups, matching, rules
from deuteron.features.security_groups.tables import (
    SECURITY_GROUP,
    SECURITY_GROUP_RULE,
    SecurityGroup,
    SecurityGroupRule,
)

_IN_DEFAULT_GROUP = sa.exists().where(
    SecurityGroup.id == SecurityGroupRule.security_group_id,
    SecurityGroup.default_of.is_not(None),
)

SECURITY_GROUP_RULES = Resource(
    SECURITY_GROUP_RULE,
    "security_group_rules",
    "security-group-rules",
    (
        *standard(SECURITY_GROUP_RULE, description=ON_CREATE),
        Field("security_group_id", v.text(36), ON_CREATE, REQUIRED),
        *matching.FIELDS,
        Field("normalized_cidr", v.optional(v.CIDR)),
        Field("belongs_to_default_sg", v.BOOLEAN, source=_IN_DEFAULT_GROUP),
    ),
    create=rules.create,
    delete=rules.delete,
    lock_first=rules.lock_first,
    check_bulk=rules.check_bulk,
)


def _not_default(name: str) -> str:
    if name.lower() == groups.DEFAULT_NAME:
        raise Conflict(
            "SecurityGroupDefaultAlreadyExists", "Default security group already exists."
        )
    return name


def _fill_rules(ctx: Context, items: Mapping[Any, Json]) -> None:
    for group in items.values():
        group["security_group_rules"] = []
    for group_ids in chunks(items):
        query = reading.Query({"security_group_id": group_ids})
        for rule in reading.search(ctx.elevated(), SECURITY_GROUP_RULES, query).values():
            items[rule["security_group_id"]]["security_group_rules"].append({**rule, "tags": []})


SECURITY_GROUPS = Resource(
    SECURITY_GROUP,
    "security_groups",
    "security-groups",
    (
        *standard(SECURITY_GROUP),
        Field("name", v.refined(v.TEXT, _not_default), ALWAYS, ""),
        Field("stateful", v.BOOLEAN, ALWAYS),
        Field("shared", v.BOOLEAN, source=granted(SecurityGroup.id, SHARED)),
        Field("security_group_rules", v.list_of(v.OBJECT), fill=_fill_rules),
    ),
    create=groups.create,
    update=groups.update,
    delete=groups.delete,
    lock_first=groups.lock_first,
    first_use=FirstUse(
        "create_default_security_group", groups.lacks_default_group, groups.default_group
    ),
)


EXTENSIONS = (
    Extension("address-group", "Address group", "Named sets of prefixes"),
    Extension(
        "rbac-address-group", "Add address_group type to RBAC", "Address groups can be shared"
    ),
    Extension(
        "rbac-security-groups", "Add security_group type to network RBAC", "Groups can be shared"
    ),
    Extension("security-group", "security-group", "Security groups and their rules"),
    Extension(
        "security-groups-default-rules",
        "Default rules for security groups",
        "What new groups start with",
    ),
    Extension(
        "security-groups-default-statefulness",
        "Security Groups Default Statefulness",
        "What new groups are",
    ),
    Extension(
        "security-groups-normalized-cidr",
        "Normalized CIDR field for security group rules",
        "A rule's prefix without host bits",
    ),
    Extension(
        "security-groups-remote-address-group",
        "Remote address group id field for security group rules",
        "Rules can name an address group",
    ),
    Extension(
        "security-groups-rules-belongs-to-default-sg",
        "Security group rule belongs to the project's default security group",
        "Whether a rule is in a default group",
    ),
    Extension(
        "security-groups-shared-filtering",
        "Security group filtering on the shared field",
        "Finds the shared groups",
    ),
    Extension(
        "stateful-security-group",
        "Stateful security group",
        "Groups can do without connection tracking",
    ),
)
