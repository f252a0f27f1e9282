"""A grant cannot be taken away from a project that depends on it. The object's row is the lock."""

from collections.abc import Collection

import sqlalchemy as sa

from deuteron.model.errors import BadRequest, Conflict, invalid_input
from deuteron.model.names import ROUTER_GATEWAY_OWNER
from deuteron.resources import kinds
from deuteron.resources.kinds import EVERYONE, EXTERNAL, GRANT, NETWORK, SHARED
from deuteron.resources.machinery import records
from deuteron.resources.machinery.context import Context, Json
from deuteron.resources.machinery.kind import Kind
from deuteron.store import tables as t
from deuteron.store.transaction import Record

_object: sa.BindParameter[str] = sa.bindparam("object")


def _owners(table: sa.Table, reference: str) -> sa.Select[str]:
    return sa.select(table.c.project_id).where(table.c[reference] == _object).distinct()


# For each thing that can be granted: the projects that use it in that way.
_USERS: dict[tuple[Kind, str], sa.Executable] = {
    (NETWORK, SHARED): sa.union(_owners(t.ports, "network_id"), _owners(t.subnets, "network_id")),
    (NETWORK, EXTERNAL): sa.select(t.routers.c.project_id)
    .join(t.ports)
    .where(t.ports.c.network_id == _object, t.ports.c.device_owner == ROUTER_GATEWAY_OWNER),
    (kinds.SECURITY_GROUP, SHARED): sa.select(t.ports.c.project_id)
    .join(t.port_security_groups)
    .where(t.port_security_groups.c.security_group_id == _object)
    .distinct(),
    (kinds.ADDRESS_SCOPE, SHARED): _owners(t.subnetpools, "address_scope_id"),
    (kinds.SUBNETPOOL, SHARED): _owners(t.subnets, "subnetpool_id"),
    (kinds.ADDRESS_GROUP, SHARED): _owners(t.security_group_rules, "remote_address_group_id"),
    (kinds.QOS_POLICY, SHARED): sa.union(
        *(
            _owners(table, "qos_policy_id")
            for table in (t.networks, t.ports, t.floatingips, t.routers)
        )
    ),
}
SHAREABLE = {kind.name: kind for kind, _ in _USERS}


def create(ctx: Context, values: Json) -> Record:
    kind = SHAREABLE[values["object_type"]]
    action = values["action"]
    target = values["target_project"]
    if (kind, action) not in _USERS:
        valid = tuple(granted for grantable, granted in _USERS if grantable is kind)
        raise BadRequest(
            "InvalidActionForType",
            f"Invalid action '{action}' for object type '{kind.name}'. Valid actions: {valid}",
        )
    record = _lock_own(ctx, kind, values["object_id"])
    _refuse_duplicate(ctx, record, action, target)
    if kind is kinds.SUBNETPOOL:
        _require_scope_shared(ctx, record, target)
    grant = records.add(ctx, GRANT, {**values, f"{kind.name}_id": record.id})
    _object_changed(ctx, kind, record)
    return grant


def lock_first(ctx: Context, id_: str, _values: Json | None) -> None:
    """A grant has no lock of its own; its object's guards it."""
    for grant in records.find(ctx, GRANT, [id_]):
        records.lock_parent(ctx, GRANT, id_, SHAREABLE[grant.object_type])


def update(ctx: Context, grant: Record, values: Json) -> None:
    target = values.get("target_project", grant.target_project)
    if target != grant.target_project:
        kind = SHAREABLE[grant.object_type]
        record = _lock_own(ctx, kind, grant.object_id)
        _refuse_duplicate(ctx, record, grant.action, target)
        records.change(ctx, GRANT, grant, values)
        _require_no_user_left_out(ctx, kind, record, grant, new_target=target)
        _object_changed(ctx, kind, record)


def delete(ctx: Context, grant: Record) -> None:
    kind = SHAREABLE[grant.object_type]
    record = records.lock(ctx.elevated(), kind, grant.object_id)
    records.remove(ctx, GRANT, grant)
    _require_no_user_left_out(ctx, kind, record, grant)
    _object_changed(ctx, kind, record)


def publish(ctx: Context, kind: Kind, record: Record, action: str = SHARED) -> bool:
    """Give the record to every project. Returns whether that was a change."""
    if EVERYONE in _targets(ctx, record.id, action):
        return False
    target = {"object_type": kind.name, "object_id": record.id, f"{kind.name}_id": record.id}
    grant = {"project_id": record.project_id, "action": action, "target_project": EVERYONE}
    records.add(ctx, GRANT, {**target, **grant}, free=True)
    return True


def unpublish(ctx: Context, kind: Kind, record: Record) -> bool:
    """Take back the sharing with every project. Returns whether that was a change."""
    public = [g for g in _grants(ctx, record.id, SHARED) if g.target_project == EVERYONE]
    for grant in public:
        records.remove(ctx, GRANT, grant)
        if kind is not NETWORK:
            _require_no_user_left_out(ctx, kind, record, grant)
        elif _left_out(ctx, kind, record, SHARED):
            raise Conflict(
                "InvalidSharedSetting",
                f"Unable to reconfigure sharing settings for network {record.name}. "
                "Multiple projects are using it.",
            )
    return bool(public)


def make_internal(ctx: Context, network: Record) -> None:
    if ctx.tx.values(_USERS[NETWORK, EXTERNAL], object=network.id):
        raise Conflict(
            "ExternalNetworkInUse",
            f"External network {network.id} cannot be updated to be made non-external, "
            "since it has existing gateway ports.",
        )
    forget(ctx, network.id, [EXTERNAL])


def forget(ctx: Context, object_id: str, actions: Collection[str] = (SHARED, EXTERNAL)) -> None:
    for grant in _grants(ctx, object_id, *actions):
        records.remove(ctx, GRANT, grant)


def is_shared_with(ctx: Context, object_id: str, project_id: str) -> bool:
    """With that project by name, as opposed to with everyone."""
    return project_id in _targets(ctx, object_id, SHARED)


def _grants(ctx: Context, object_id: str, *actions: str) -> list[Record]:
    return [g for g in ctx.tx.select(t.grants.c.object_id, [object_id]) if g.action in actions]


def _targets(ctx: Context, object_id: str, action: str) -> set[str]:
    return {grant.target_project for grant in _grants(ctx, object_id, action)}


def _lock_own(ctx: Context, kind: Kind, object_id: str) -> Record:
    found = records.find(ctx, kind, [object_id])
    # One answer for what is missing and what is another project's.
    if not found or not (ctx.caller.is_admin or found[0].project_id == ctx.caller.project_id):
        raise invalid_input(
            f"There is no {kind.name} {object_id} of your own; only admins can manipulate "
            "policies on objects they do not own"
        )
    return records.lock(ctx, kind, object_id)


def _refuse_duplicate(ctx: Context, record: Record, action: str, target: str) -> None:
    if target in _targets(ctx, record.id, action):
        raise Conflict("DuplicateRbacPolicy", "An RBAC policy already exists with those values.")


def _require_scope_shared(ctx: Context, pool: Record, target: str) -> None:
    scope_id = pool.address_scope_id
    if scope_id and not {EVERYONE, target} & _targets(ctx, scope_id, SHARED):
        raise BadRequest(
            "RbacPolicyInitError",
            f"Failed to create RBAC policy on object {pool.id} because target project doesn't "
            "have access to associated address scope.",
        )


def _left_out(
    ctx: Context, kind: Kind, record: Record, action: str, new_target: str = ""
) -> set[str]:
    """The projects that use the record without a right to it."""
    granted = _targets(ctx, record.id, action)
    allowed = {"", record.project_id, *granted}
    if kind is kinds.QOS_POLICY and new_target != EVERYONE:
        # Clients expect this of policies: only the other grants count, for the owner too.
        allowed = granted - {new_target}
    if EVERYONE in allowed:
        return set()
    return set(ctx.tx.values(_USERS[kind, action], object=record.id)) - allowed


def _require_no_user_left_out(
    ctx: Context, kind: Kind, record: Record, former: Record, new_target: str = ""
) -> None:
    left_out = _left_out(ctx, kind, record, former.action, new_target)
    if former.target_project in left_out - {record.project_id} or (
        left_out and former.target_project == EVERYONE
    ):
        reason = "a project still uses the object"
    elif former.action == EXTERNAL and former.target_project == EVERYONE and record.is_default:
        reason = "Default external networks must be shared to everyone."
    else:
        return
    raise Conflict(
        "RbacPolicyInUse",
        f"RBAC policy on object {record.id} cannot be removed because other objects depend on "
        f"it.\nDetails: {reason}",
    )


def _object_changed(ctx: Context, kind: Kind, record: Record) -> None:
    """A network is external for as long as any project may use it so."""
    if kind is NETWORK:
        is_external = bool(_targets(ctx, record.id, EXTERNAL))
        if record.external and not is_external:
            make_internal(ctx, record)
        state = {"external": is_external, "is_default": is_external and record.is_default}
        records.change(ctx, NETWORK, record, state, also=["shared"])
