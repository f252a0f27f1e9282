"""Counts what each project has. Concurrent creates update one row, so none overshoots a quota."""

from functools import partial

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
    tx, account = ctx.tx, (project_id, resource)
    # The first one locks the row. Further ones are counted at the commit.
    if (quotas, account) in tx.locked:
        tx.given_back[account] -= 1
    else:
        row = {"project_id": project_id, "resource": resource, "used": 1, "own_limit": None}
        tx.add_to(quotas.c.used, row)
        tx.locked.add((quotas, account))
    if enforce:
        read = partial(tx.all, _USAGE, project=project_id, name=resource)
        ((used, own_limit),) = tx.recall(quotas, account, read)
        if 0 <= (default if own_limit is None else own_limit) < used - tx.given_back[account]:
            raise Conflict("OverQuota", f"Quota exceeded for resources: ['{resource}'].")


def give_back(ctx: Context, resource: str, project_id: str) -> None:
    """Counted at the commit. Deletes go child first, and would deadlock with creates."""
    if hasattr(ctx.settings.quotas, resource):
        ctx.tx.given_back[project_id, resource] += 1
