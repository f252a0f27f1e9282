"""Creates and changes logs."""

from collections.abc import Sequence
from dataclasses import replace

from deuteron.core.db.rows import OwnedRow
from deuteron.core.errors import BadRequest, Conflict, NotFound
from deuteron.core.resources import records
from deuteron.core.resources.context import Context
from deuteron.core.resources.declaration import PlainRequest
from deuteron.features.ids import PortId, SecurityGroupId
from deuteron.features.logs import coverage
from deuteron.features.logs.tables import LOG, Log, LogId
from deuteron.features.ports.tables import PORT
from deuteron.features.security_groups.tables import SECURITY_GROUP, PortSecurityGroup

RESOURCE_TYPE = "security_group"


def create(ctx: Context, request: PlainRequest) -> Log:
    if request["resource_type"] != RESOURCE_TYPE:
        raise BadRequest(
            "InvalidLogResourceType", f"Invalid log resource_type: {request['resource_type']}."
        )
    log = Log().updated_from(request)
    is_operators = ctx.caller.is_admin and log.project_id == ctx.caller.project_id
    log = replace(log, is_cloud_wide=is_operators and not (log.resource_id or log.target_id))
    coverage.lock(ctx, log.project_id, is_cloud_wide=log.is_cloud_wide)
    # Seeing a shared group or port gives no right to its packets.
    if log.resource_id and not _is_ours(ctx, records.find(ctx, SECURITY_GROUP, [log.resource_id])):
        raise NotFound("ResourceNotFound", f"Resource {log.resource_id} could not be found.")
    if log.target_id:
        _check_target(ctx, log.target_id, log.resource_id)
    coverage.touch_covered(ctx, [log := records.add(ctx, LOG, log)])
    return log


def lock_first(ctx: Context, id_: LogId, _request: PlainRequest | None) -> None:
    for log in records.find(ctx, LOG, [id_]):
        coverage.lock(ctx, log.project_id, is_cloud_wide=log.is_cloud_wide)


def update(ctx: Context, log: Log, request: PlainRequest) -> None:
    if records.update(ctx, LOG, log, request).enabled != log.enabled:
        coverage.touch_covered(ctx, [log])


def _is_ours(ctx: Context, found: Sequence[OwnedRow]) -> bool:
    return any(ctx.caller.is_admin or each.project_id == ctx.caller.project_id for each in found)


def _check_target(ctx: Context, port_id: PortId, group_id: SecurityGroupId | None) -> None:
    if not _is_ours(ctx, records.find(ctx, PORT, [port_id])):
        raise NotFound("TargetResourceNotFound", f"Target resource {port_id} could not be found.")
    if records.lock(ctx, PORT, port_id).is_external:
        raise Conflict(
            "LoggingTypeNotSupported",
            f"Logging type {RESOURCE_TYPE} is not supported on port {port_id}.",
        )
    joined = ctx.tx.select(PortSecurityGroup.port_id, [port_id])
    if group_id and all(row.security_group_id != group_id for row in joined):
        raise BadRequest(
            "InvalidResourceConstraint",
            f"Invalid resource constraint between resource ({RESOURCE_TYPE} {group_id}) and target "
            f"resource (port {port_id}).",
        )
