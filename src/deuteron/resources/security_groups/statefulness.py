"""Whether new groups are stateful, for one project or for all."""

import sqlalchemy as sa

from deuteron.model.errors import Conflict
from deuteron.resources.kinds import EVERYONE, STATEFULNESS
from deuteron.resources.machinery import records
from deuteron.resources.machinery import values as v
from deuteron.resources.machinery.context import Context, Json
from deuteron.resources.machinery.declaration import ALWAYS, ON_CREATE, Field, Resource
from deuteron.store import tables as t
from deuteron.store.transaction import Record

_project = t.statefulness.c.project_id


def for_project(ctx: Context, project_id: str) -> bool:
    found = {
        row.project_id: row.stateful for row in ctx.tx.select(_project, [project_id, EVERYONE])
    }
    return bool(found.get(project_id, found.get(EVERYONE, True)))


def _create(ctx: Context, values: Json) -> Record:
    if ctx.tx.select(_project, [project_id := values["project_id"]]):
        raise Conflict(
            "SecurityGroupDefaultStatefulnessAlreadyExists",
            "A security group default statefulness setting already exists for project "
            f"'{'system-wide' if project_id == EVERYONE else project_id}'.",
        )
    return records.add(ctx, STATEFULNESS, values)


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
            source=sa.func.nullif(_project, EVERYONE, type_=t.NAME),
        ),
        Field("tenant_id", v.TEXT, ON_CREATE),
        Field("stateful", v.BOOLEAN, ALWAYS, True),
    ),
    create=_create,
    update=lambda ctx, row, values: records.change(ctx, STATEFULNESS, row, values),
    delete=lambda ctx, row: records.remove(ctx, STATEFULNESS, row),
)
