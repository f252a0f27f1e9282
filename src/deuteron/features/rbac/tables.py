from typing import Any, NewType

import sqlalchemy as sa

from deuteron.core.db.rows import ID, NAME, WORD, Column, OwnedRow, column, primary_id, reference
from deuteron.core.resources.kind import VIEWER, Kind, is_own

SHARED = "access_as_shared"
EXTERNAL = "access_as_external"
EVERYONE = "*"

GrantId = NewType("GrantId", str)


class Grant(
    OwnedRow,
    table="grants",
    constraints=[sa.UniqueConstraint("object_id", "action", "target_project")],
):
    """Who else may use a resource."""

    id: Column[GrantId] = primary_id()
    object_type: Column[str] = column(WORD)
    object_id: Column[str] = column(ID)
    action: Column[str] = column(WORD)
    target_project: Column[str] = column(NAME, index=True)
    # The one that is named after the object's type repeats `object_id`, as a foreign key.
    network_id: Column[str | None] = reference("networks", null=True, index=True)
    security_group_id: Column[str | None] = reference("security_groups", null=True, index=True)
    address_scope_id: Column[str | None] = reference("address_scopes", null=True, index=True)
    subnetpool_id: Column[str | None] = reference("subnetpools", null=True, index=True)
    address_group_id: Column[str | None] = reference("address_groups", null=True, index=True)
    qos_policy_id: Column[str | None] = reference("qos_policies", null=True, index=True)


GRANT = Kind(
    "rbac_policy",
    Grant.id,
    ("RbacPolicyNotFound", "RBAC policy of type unknown with ID {id} not found"),
    is_own(Grant),
)


def granted(object_id: sa.ColumnElement[Any], *actions: str) -> sa.ColumnElement[bool]:
    """The viewer has been given the object in one of these ways."""
    grant = Grant.table.alias()
    return sa.exists().where(
        grant.c.object_id == object_id,
        grant.c.action.in_([sa.literal(action) for action in actions]),
        sa.or_(grant.c.target_project == EVERYONE, grant.c.target_project == VIEWER),
    )


def is_own_or_shared(row_type: type[OwnedRow]) -> sa.ColumnElement[bool]:
    return is_own(row_type) | granted(row_type.id, SHARED)
