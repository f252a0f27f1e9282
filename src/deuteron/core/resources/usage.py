"""Counts what each project has. Concurrent creates update one row, so none overshoots a quota."""

import sqlalchemy as sa

from deuteron.core.db.tables import QuotaUsage
from deuteron.core.errors import Conflict
from deuteron.core.resources.context import Context

_USAGE = sa.select(QuotaUsage.used, QuotaUsage.own_limit).where(
    QuotaUsage.project_id == sa.bindparam("project"), QuotaUsage.resource == sa.bindparam("name")
)


def take(ctx: Context, resource: str, project_id: str, *, enforce: bool) -> None:
    if (default := ctx.settings.quotas.get(resource)) is None:
        return
    tx, account = ctx.tx, (project_id, resource)
    # The first one locks the row. Further ones are counted at the commit.
    if tx.holds(QuotaUsage.table, account):
        tx.usage_changes[account] += 1
    else:
        tx.add_to(QuotaUsage.used, QuotaUsage(project_id=project_id, resource=resource, used=1))
        # Nothing else that we read depends on this lock.
        tx.note_locked(QuotaUsage.table, [account], is_new=True)
    if enforce:
        ((used, own_limit),) = tx.all(_USAGE, project=project_id, name=resource)
        if 0 <= (default if own_limit is None else own_limit) < used + tx.usage_changes[account]:
            raise Conflict("OverQuota", f"Quota exceeded for resources: ['{resource}'].")


def give_back(ctx: Context, resource: str, project_id: str) -> None:
    """Counted at the commit. Deletes go child first, and would deadlock with creates."""
    if resource in ctx.settings.quotas:
        ctx.tx.usage_changes[project_id, resource] -= 1
