"""A project's limits. `usage.py` enforces them."""

import sqlalchemy as sa

from deuteron.core.config.feature_options import Quota
from deuteron.core.db.tables import QuotaUsage
from deuteron.core.errors import malformed
from deuteron.core.json import Json
from deuteron.core.registry import Registry
from deuteron.core.resources import values as v
from deuteron.core.resources.context import Context
from deuteron.core.resources.usage import counted_quotas

_OF_PROJECT = QuotaUsage.table.update().where(QuotaUsage.project_id == sa.bindparam("project"))
_SET_LIMIT = _OF_PROJECT.where(QuotaUsage.resource == sa.bindparam("name"))
_RESET = _OF_PROJECT.where(QuotaUsage.own_limit.is_not(None))
_CUSTOMISED = (
    sa.select(QuotaUsage.table)
    .where(QuotaUsage.own_limit.is_not(None))
    .order_by(QuotaUsage.project_id)
)


def defaults(ctx: Context, _project_id: str = "") -> dict[str, int]:
    counted = counted_quotas(ctx.settings.registry)
    return {name: n for name, n in _served(ctx).items() if n >= 0 or name not in counted}


def _served(ctx: Context) -> dict[str, int]:
    served = (each for each in ctx.registered(Quota) if not each.plugin or ctx.has(each.plugin))
    return {quota.name: ctx.settings.quotas[quota.name] for quota in served}


def details(ctx: Context, project_id: str) -> dict[str, dict[str, int]]:
    found = {name: {"limit": n, "used": 0, "reserved": 0} for name, n in _served(ctx).items()}
    for row in (
        row for row in ctx.tx.select(QuotaUsage.project_id, [project_id]) if row.resource in found
    ):
        found[row.resource]["used"] = row.used
        if row.own_limit is not None:
            found[row.resource]["limit"] = row.own_limit
    for name, count in counted_quotas(ctx.settings.registry).items():
        if name in found and found[name]["limit"] >= 0:
            found[name]["used"] = count(ctx.tx, project_id)
        else:
            found.pop(name, None)
    return found


def limits(ctx: Context, project_id: str) -> dict[str, int]:
    return {name: detail["limit"] for name, detail in details(ctx, project_id).items()}


def customised(ctx: Context) -> list[Json]:
    projects: dict[str, Json] = {}
    for row in ctx.tx.rows(QuotaUsage, _CUSTOMISED):
        owner = {"project_id": row.project_id, "tenant_id": row.project_id}
        projects.setdefault(row.project_id, defaults(ctx) | owner)[row.resource] = row.own_limit
    return list(projects.values())


def update(ctx: Context, project_id: str, values: Json) -> dict[str, int]:
    wanted = {name: values[name] for name in sorted(values) if name in ctx.settings.quotas}
    for name, limit in wanted.items():
        row = QuotaUsage(project_id=project_id, resource=name, own_limit=limit)
        ctx.tx.add_to(QuotaUsage.used, row)
        ctx.tx.run(_SET_LIMIT, project=project_id, name=name, own_limit=limit)
    for name, detail in details(ctx, project_id).items():
        if 0 <= wanted.get(name, -1) < detail["used"] and not values.get("force"):
            raise malformed(
                f"Quota limit {wanted[name]} for {name} must be greater than or equal to "
                f"already used {detail['used']}"
            )
    return limits(ctx, project_id)


def reset(ctx: Context, project_id: str) -> None:
    ctx.tx.run(_RESET, project=project_id, own_limit=None)


def settable(registry: Registry) -> dict[str, v.Type]:
    limits = {quota.name: v.between(-1, v.MAX_INTEGER) for quota in registry.all(Quota)}
    # Limits are checked against usage unless `force` is set, so `check_limit` changes nothing.
    return {**limits, "force": v.BOOLEAN, "check_limit": v.BOOLEAN}
