"""A grant cannot be taken away from a project that depends on it. The object's row is the lock."""

from collections.abc import Collection
from typing import Any, TypedDict, TypeVar

from deuteron.core.db.rows import OwnedRow
from deuteron.core.errors import BadRequest, Conflict, invalid_input
from deuteron.core.resources import records
from deuteron.core.resources.context import Context
from deuteron.core.resources.kind import Kind
from deuteron.features.rbac.extension_points import Shareable, UsedBy
from deuteron.features.rbac.tables import EVERYONE, EXTERNAL, GRANT, SHARED, Grant, GrantId

R = TypeVar("R", bound=OwnedRow)


class GrantRequest(TypedDict, total=False):
    target_project: str


def create(ctx: Context, request: GrantRequest) -> Grant:
    grant = Grant().updated_from(request)
    shareable = _shareable(ctx, grant.object_type)
    if grant.action not in shareable.actions:
        raise BadRequest(
            "InvalidActionForType",
            f"Invalid action '{grant.action}' for object type '{grant.object_type}'. "
            f"Valid actions: {shareable.actions}",
        )
    row = _lock_own(ctx, shareable.kind, grant.object_id)
    _refuse_duplicate(ctx, grant)
    shareable.check_grant(ctx, row, grant.target_project)
    grant = records.add(ctx, GRANT, with_foreign_key(grant))
    shareable.after_change(ctx, row)
    return grant


def lock_first(ctx: Context, id_: GrantId, _request: GrantRequest | None) -> None:
    """A grant has no lock of its own; its object's guards it."""
    for grant in records.find(ctx, GRANT, [id_]):
        records.lock_all(ctx, _shareable(ctx, grant.object_type).kind, [grant.object_id])


def update(ctx: Context, grant: Grant, request: GrantRequest) -> None:
    if (wanted := grant.updated_from(request)) != grant:
        shareable = _shareable(ctx, grant.object_type)
        row = _lock_own(ctx, shareable.kind, grant.object_id)
        _refuse_duplicate(ctx, wanted)
        records.change(ctx, GRANT, grant, wanted)
        _require_unneeded(ctx, row, grant, new_target=wanted.target_project)
        shareable.after_change(ctx, row)


def delete(ctx: Context, grant: Grant) -> None:
    shareable = _shareable(ctx, grant.object_type)
    row = records.lock(ctx.elevated(), shareable.kind, grant.object_id)
    records.remove(ctx, GRANT, grant)
    _require_unneeded(ctx, row, grant)
    shareable.after_change(ctx, row)


def with_foreign_key(grant: Grant) -> Grant:
    return grant.updated_from({f"{grant.object_type}_id": grant.object_id})


def publish(ctx: Context, kind: Kind[R, Any], row: R, action: str = SHARED) -> bool:
    """Gives the resource to every project. Returns whether that was a change."""
    if EVERYONE in targets(ctx, row.id, action):
        return False
    grant = Grant(
        project_id=row.project_id,
        object_type=kind.name,
        object_id=row.id,
        action=action,
        target_project=EVERYONE,
    )
    records.add(ctx, GRANT, with_foreign_key(grant), free=True)
    return True


def unpublish(ctx: Context, row: OwnedRow, refusal: Conflict | None = None) -> bool:
    """Takes back the sharing with every project. Returns whether that was a change."""
    public = [grant for grant in _grants(ctx, row.id, SHARED) if grant.target_project == EVERYONE]
    for grant in public:
        records.remove(ctx, GRANT, grant)
        if refusal and _left_out(ctx, row, grant):
            raise refusal
        _require_unneeded(ctx, row, grant)
    return bool(public)


def forget(ctx: Context, object_id: str, actions: Collection[str] = (SHARED, EXTERNAL)) -> None:
    for grant in _grants(ctx, object_id, *actions):
        records.remove(ctx, GRANT, grant)


def targets(ctx: Context, object_id: str, action: str = SHARED) -> set[str]:
    return {grant.target_project for grant in _grants(ctx, object_id, action)}


def users(ctx: Context, kind: Kind[Any, Any], object_id: str, action: str) -> set[str]:
    uses = (each for each in ctx.registered(UsedBy) if each.kind is kind and each.action == action)
    return {project for each in uses for project in ctx.tx.values(each.projects, object=object_id)}


def _shareable(ctx: Context, object_type: str) -> Shareable[Any]:
    return next(each for each in ctx.registered(Shareable) if each.kind.name == object_type)


def _grants(ctx: Context, object_id: str, *actions: str) -> list[Grant]:
    return [g for g in ctx.tx.select(Grant.object_id, [object_id]) if g.action in actions]


def _lock_own(ctx: Context, kind: Kind[R, Any], object_id: str) -> R:
    found = records.find(ctx, kind, [object_id])
    # One answer for what is missing and what is another project's.
    if not found or not (ctx.caller.is_admin or found[0].project_id == ctx.caller.project_id):
        raise invalid_input(
            f"There is no {kind.name} {object_id} of your own; only admins can manipulate "
            "policies on objects they do not own"
        )
    return records.lock(ctx, kind, object_id)


def _refuse_duplicate(ctx: Context, grant: Grant) -> None:
    if grant.target_project in targets(ctx, grant.object_id, grant.action):
        raise Conflict("DuplicateRbacPolicy", "An RBAC policy already exists with those values.")


def _left_out(ctx: Context, row: OwnedRow, former: Grant, new_target: str = "") -> set[str]:
    """The projects that use the resource without a right to it."""
    shareable, granted_to = _shareable(ctx, former.object_type), targets(ctx, row.id, former.action)
    allowed = {"", row.project_id, *granted_to}
    if shareable.owner_needs_grant and new_target != EVERYONE:
        allowed = granted_to - {new_target}
    if EVERYONE in allowed:
        return set()
    return users(ctx, shareable.kind, row.id, former.action) - allowed


def _require_unneeded(ctx: Context, row: OwnedRow, former: Grant, new_target: str = "") -> None:
    left_out, target = _left_out(ctx, row, former, new_target), former.target_project
    if target in left_out - {row.project_id} or (left_out and target == EVERYONE):
        reason = "a project still uses the object"
    elif not (reason := _shareable(ctx, former.object_type).why_needed(row, former)):
        return
    raise Conflict(
        "RbacPolicyInUse",
        f"RBAC policy on object {row.id} cannot be removed because other objects depend on "
        f"it.\nDetails: {reason}",
    )
