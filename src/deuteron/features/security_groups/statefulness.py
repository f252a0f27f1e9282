"""Whether new groups are stateful, for one project or for all."""

import sqlalchemy as sa

from deuteron.core.db.rows import NAME
from deuteron.core.errors import Conflict
from deuteron.core.resources import records
from deuteron.core.resources import values as v
from deuteron.core.resources.context import Context
from deuteron.core.resources.declaration import ALWAYS, ON_CREATE, Field, PlainRequest, Resource
from deuteron.features.rbac.tables import EVERYONE
from deuteron.features.security_groups.tables import STATEFULNESS, DefaultStatefulness

_project = DefaultStatefulness.project_id


def for_project(ctx: Context, project_id: str) -> bool:
    found = {
        row.project_id: row.stateful for row in ctx.tx.select(_project, [project_id, EVERYONE])
    }
    return bool(found.get(project_id, found.get(EVERYONE, True)))


def _create(ctx: Context, request: PlainRequest) -> DefaultStatefulness:
    row = DefaultStatefulness().updated_from(request)
    if ctx.tx.find(_project, row.project_id):
        raise Conflict(
            "SecurityGroupDefaultStatefulnessAlreadyExists",
            "A security group default statefulness setting already exists for project "
            f"'{'system-wide' if row.project_id == EVERYONE else row.project_id}'.",
        )
    return records.add(ctx, STATEFULNESS, row)


DEFAULT_STATEFULNESS = Resource(
    STATEFULNESS,
    STATEFULNESS.name,
    "security-groups-default-statefulness",
    (
        Field("id", v.UUID),
        Field(
            "project_id",
            v.optional(v.TEXT, lambda: EVERYONE),
            ON_CREATE,
            source=sa.func.nullif(_project, EVERYONE, type_=NAME),
        ),
        Field("tenant_id", v.TEXT, ON_CREATE),
        Field("stateful", v.BOOLEAN, ALWAYS, True),
    ),
    create=_create,
    update=lambda ctx, row, values: records.update(ctx, STATEFULNESS, row, values),
    delete=lambda ctx, row: records.remove(ctx, STATEFULNESS, row),
)
