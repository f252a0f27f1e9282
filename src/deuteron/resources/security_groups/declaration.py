from collections.abc import Mapping

import sqlalchemy as sa

from deuteron.model.errors import Conflict
from deuteron.resources.kinds import SECURITY_GROUP, SECURITY_GROUP_RULE, SHARED, granted
from deuteron.resources.machinery import reading
from deuteron.resources.machinery import values as v
from deuteron.resources.machinery.context import Context, Json
from deuteron.resources.machinery.declaration import (
    ALWAYS,
    ON_CREATE,
    REQUIRED,
    Field,
    FirstUse,
    Resource,
)
from deuteron.resources.machinery.standard import standard
from deuteron.resources.security_groups import groups, matching, rules
from deuteron.store import tables as t
from deuteron.store.transaction import chunks

_IN_DEFAULT_GROUP = sa.exists().where(
    t.security_groups.c.id == t.security_group_rules.c.security_group_id,
    t.security_groups.c.default_of.is_not(None),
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


def _fill_rules(ctx: Context, items: Mapping[str, Json]) -> None:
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
        Field("shared", v.BOOLEAN, source=granted(t.security_groups.c.id, SHARED)),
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
