"""A project's limits."""

import dataclasses

from deuteron.resources.machinery.context import Context
from deuteron.store.tables import quotas


def defaults(ctx: Context) -> dict[str, int]:
    return dataclasses.asdict(ctx.settings.quotas)


def limits(ctx: Context, project_id: str) -> dict[str, int]:
    rows = ctx.tx.select(quotas.c.project_id, [project_id])
    return defaults(ctx) | {r.resource: r.own_limit for r in rows if r.own_limit is not None}
