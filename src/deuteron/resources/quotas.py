"""A project's limits. `machinery/usage.py` enforces them."""

import dataclasses

import sqlalchemy as sa

from deuteron.config.features import Feature
from deuteron.config.settings import Quotas
from deuteron.model.errors import malformed
from deuteron.resources.machinery import values as v
from deuteron.resources.machinery.context import Context, Json
from deuteron.store.tables import quotas

_c = quotas.c
_OF_PROJECT = quotas.update().where(_c.project_id == sa.bindparam("project"))
_SET_LIMIT = _OF_PROJECT.where(_c.resource == sa.bindparam("name"))
_RESET = _OF_PROJECT.where(_c.own_limit.is_not(None))
_CUSTOMISED = sa.select(quotas).where(_c.own_limit.is_not(None)).order_by(_c.project_id)


_LIMITS = {field.name: v.between(-1, v.MAX_INTEGER) for field in dataclasses.fields(Quotas)}
# Limits are checked against usage unless `force` is set, so `check_limit` changes nothing.
SETTABLE = {**_LIMITS, "force": v.BOOLEAN, "check_limit": v.BOOLEAN}


def defaults(ctx: Context, _project_id: str = "") -> dict[str, int]:
    configured = dataclasses.asdict(ctx.settings.quotas).items()
    return {
        name: max(limit, -1)
        for name, limit in configured
        if name != "trunk" or ctx.has(Feature.TRUNKS)
    }


def details(ctx: Context, project_id: str) -> dict[str, dict[str, int]]:
    found = {name: {"limit": n, "used": 0, "reserved": 0} for name, n in defaults(ctx).items()}
    for row in (row for row in ctx.tx.select(_c.project_id, [project_id]) if row.resource in found):
        found[row.resource]["used"] = row.used
        if row.own_limit is not None:
            found[row.resource]["limit"] = row.own_limit
    return found


def limits(ctx: Context, project_id: str) -> dict[str, int]:
    return {name: detail["limit"] for name, detail in details(ctx, project_id).items()}


def customised(ctx: Context) -> list[Json]:
    projects: dict[str, Json] = {}
    for row in ctx.tx.all(_CUSTOMISED):
        owner = {"project_id": row.project_id, "tenant_id": row.project_id}
        projects.setdefault(row.project_id, defaults(ctx) | owner)[row.resource] = row.own_limit
    return list(projects.values())


def update(ctx: Context, project_id: str, values: Json) -> dict[str, int]:
    wanted = {name: values[name] for name in sorted(values) if name in _LIMITS}
    for name, limit in wanted.items():
        row = {"project_id": project_id, "resource": name, "used": 0, "own_limit": limit}
        ctx.tx.add_to(_c.used, row)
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
