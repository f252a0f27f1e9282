"""Counts what each project has. Concurrent creates update one row, so none overshoots a quota."""

import sqlalchemy as sa

from deuteron.model.errors import Conflict
from deuteron.resources.machinery.context import Context
from deuteron.store.tables import quotas

_USAGE = sa.select(quotas.c.used, quotas.c.own_limit).where(
    quotas.c.project_id == sa.bindparam("project"), quotas.c.resource == sa.bindparam("name")
)


def take(ctx: Context, resource: str, project_id: str, *, enforce: bool) -> None:
    default = getattr(ctx.settings.quotas, resource, None)
    if default is None:
        return
    row = {"project_id": project_id, "resource": resource, "used": 1, "own_limit": None}
    ctx.tx.add_to(quotas.c.used, row)
    if enforce:
        ((used, own_limit),) = ctx.tx.all(_USAGE, project=project_id, name=resource)
        used -= ctx.tx.given_back[project_id, resource]
        if 0 <= (default if own_limit is None else own_limit) < used:
            raise Conflict("OverQuota", f"Quota exceeded for resources: ['{resource}'].")


def give_back(ctx: Context, resource: str, project_id: str) -> None:
    """Counted at the commit. Deletes go child first, and would deadlock with creates."""
    if hasattr(ctx.settings.quotas, resource):
        ctx.tx.given_back[project_id, resource] += 1
