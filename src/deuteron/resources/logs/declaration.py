from collections.abc import Sequence

import sqlalchemy as sa

from deuteron.config.features import Feature
from deuteron.model.errors import BadRequest, Conflict, NotFound
from deuteron.resources.kinds import LOG, PORT, SECURITY_GROUP
from deuteron.resources.logs import coverage
from deuteron.resources.machinery import records
from deuteron.resources.machinery import values as v
from deuteron.resources.machinery.context import Context, Json
from deuteron.resources.machinery.declaration import ALWAYS, ON_CREATE, REQUIRED, Field, Resource
from deuteron.resources.machinery.endpoint import Endpoint
from deuteron.resources.machinery.standard import standard
from deuteron.store import tables as t
from deuteron.store.transaction import Record

_TYPE = "security_group"


def _create(ctx: Context, values: Json) -> Record:
    if values["resource_type"] != _TYPE:
        raise BadRequest(
            "InvalidLogResourceType", f"Invalid log resource_type: {values['resource_type']}."
        )
    group_id, port_id = values["resource_id"], values["target_id"]
    coverage.take_turn(ctx)
    # Seeing a shared group or port gives no right to its packets.
    if group_id and not _is_ours(ctx, records.find(ctx, SECURITY_GROUP, [group_id])):
        raise NotFound("ResourceNotFound", f"Resource {group_id} could not be found.")
    if port_id:
        _check_target(ctx, port_id, group_id)
    is_operators = ctx.caller.is_admin and values["project_id"] == ctx.caller.project_id
    log = records.add(
        ctx, LOG, {**values, "is_cloud_wide": is_operators and not (group_id or port_id)}
    )
    coverage.touch_covered(ctx, [log])
    return log


def _is_ours(ctx: Context, found: Sequence[Record]) -> bool:
    return any(ctx.caller.is_admin or each.project_id == ctx.caller.project_id for each in found)


def _check_target(ctx: Context, port_id: str, group_id: str | None) -> None:
    if not _is_ours(ctx, records.find(ctx, PORT, [port_id])):
        raise NotFound("TargetResourceNotFound", f"Target resource {port_id} could not be found.")
    if records.lock(ctx, PORT, port_id).is_external:
        raise Conflict(
            "LoggingTypeNotSupported", f"Logging type {_TYPE} is not supported on port {port_id}."
        )
    joined = ctx.tx.select(t.port_security_groups.c.port_id, [port_id])
    if group_id and all(row.security_group_id != group_id for row in joined):
        raise BadRequest(
            "InvalidResourceConstraint",
            f"Invalid resource constraint between resource ({_TYPE} {group_id}) and target "
            f"resource (port {port_id}).",
        )


def _update(ctx: Context, log: Record, values: Json) -> None:
    if records.change(ctx, LOG, log, values).enabled != log.enabled:
        coverage.touch_covered(ctx, [log])


LOGS = Resource(
    LOG,
    "logs",
    "log/logs",
    (
        *standard(LOG),
        Field("name", v.NAME, ALWAYS, ""),
        Field(
            "resource_type", v.TEXT, ON_CREATE, REQUIRED, source=sa.literal(_TYPE, sa.String(64))
        ),
        Field("resource_id", v.optional(v.UUID), ON_CREATE, None),
        Field("target_id", v.optional(v.UUID), ON_CREATE, None),
        Field("event", v.one_of("ACCEPT", "DROP", "ALL"), ON_CREATE, "ALL"),
        Field("enabled", v.BOOLEAN, ALWAYS, True),
    ),
    create=_create,
    update=_update,
    delete=lambda ctx, log: coverage.remove(ctx, [log]),
    lock_first=lambda ctx, _id, _values: coverage.take_turn(ctx),
    feature=Feature.LOGS,
)
ENDPOINTS = (
    Endpoint(
        "GET",
        "log/loggable-resources",
        "get_loggable_resource",
        lambda _ctx, _call: [{"type": _TYPE}],
        lists="loggable_resources",
        feature=Feature.LOGS,
    ),
)
