"""Counts what each project has. Concurrent creates update one row, so none overshoots a quota."""

from collections.abc import Callable
from functools import cache
from typing import Any

import sqlalchemy as sa

from deuteron.core.config.feature_options import Quota
from deuteron.core.db.rows import OwnedRow
from deuteron.core.db.tables import QuotaUsage
from deuteron.core.db.transaction import Tx
from deuteron.core.errors import Conflict
from deuteron.core.registry import Registry
from deuteron.core.resources.context import Context

_USAGE = sa.select(QuotaUsage.resource, QuotaUsage.used, QuotaUsage.own_limit).where(
    QuotaUsage.project_id == sa.bindparam("project")
)


def take(ctx: Context, resource: str, project_id: str, *, enforce: bool) -> None:
    if resource not in ctx.settings.quotas:
        return
    if resource in counted_quotas(ctx.settings.registry):
        if enforce:
            require_room(ctx, resource, project_id, more=1)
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
        used, limit = _stored(ctx, resource, project_id)
        _require_within(resource, limit, used + tx.usage_changes[account])


def require_room(ctx: Context, resource: str, project_id: str, *, more: int = 0) -> None:
    """For a quota with a `count_use`. `more` is what that does not see yet."""
    if (limit := _stored(ctx, resource, project_id)[1]) >= 0:
        ctx.tx.lock_named(f"{resource} of {project_id}"[:255])
        count = counted_quotas(ctx.settings.registry)[resource]
        _require_within(resource, limit, count(ctx.tx, project_id) + more)


@cache
def counted_quotas(registry: Registry) -> dict[str, Callable[[Tx, str], int]]:
    return {quota.name: quota.count_use for quota in registry.all(Quota) if quota.count_use}


def count_by(*counts: sa.Select[Any]) -> Callable[[Tx, str], int]:
    """The sum of queries for one number each, which take the parameter `project`."""
    return lambda tx, project_id: sum(
        int(tx.values(each, project=project_id)[0] or 0) for each in counts
    )


def count_rows(row_type: type[OwnedRow]) -> Callable[[Tx, str], int]:
    return count_by(
        sa.select(sa.func.count()).where(row_type.project_id == sa.bindparam("project"))
    )


def _stored(ctx: Context, resource: str, project_id: str) -> tuple[int, int]:
    """The use and the limit."""
    rows = ctx.tx.all(_USAGE, project=project_id)
    used, own_limit = next((row[1:] for row in rows if row[0] == resource), (0, None))
    return used, ctx.settings.quotas[resource] if own_limit is None else own_limit


def _require_within(resource: str, limit: int, used: int) -> None:
    if 0 <= limit < used:
        raise Conflict("OverQuota", f"Quota exceeded for resources: ['{resource}'].")


def give_back(ctx: Context, resource: str, project_id: str) -> None:
    """Counted at the commit. Deletes go child first, and would deadlock with creates."""
    if resource in ctx.settings.quotas and resource not in counted_quotas(ctx.settings.registry):
        ctx.tx.usage_changes[project_id, resource] -= 1
