"""Resolves the ids by which one resource refers to another.

Seeing a resource gives no right to use it: services and global readers see everything, and a
network's owner sees other projects' ports on it. So a reference is judged for the project that
owns the referring resource. Only an admin may refer to what that project cannot use.
"""

from collections.abc import Iterable
from functools import cache

import sqlalchemy as sa

from deuteron.resources.machinery import records
from deuteron.resources.machinery.context import Context
from deuteron.resources.machinery.kind import Kind
from deuteron.store.transaction import Record, among


def find(ctx: Context, kind: Kind, ids: Iterable[str], project_id: str) -> list[Record]:
    """Those of the records that the caller can see and the project may use."""
    return _usable(ctx, kind, records.find(ctx, kind, ids), project_id)


def get(ctx: Context, kind: Kind, id_: str, project_id: str) -> Record:
    if found := find(ctx, kind, [id_], project_id):
        return found[0]
    raise kind.not_found(id_)


def lock(ctx: Context, kind: Kind, id_: str, project_id: str) -> Record:
    """Like `get`. The lock also keeps the record's owner from unsharing it meanwhile."""
    if not may_use(ctx, kind, record := records.lock(ctx, kind, id_), project_id):
        raise kind.not_found(id_)
    return record


def may_use(ctx: Context, kind: Kind, record: Record, project_id: str) -> bool:
    """For a record that the caller can see, where a refusal is not the kind's own 404."""
    return bool(_usable(ctx, kind, [record], project_id))


def _usable(ctx: Context, kind: Kind, seen: list[Record], project_id: str) -> list[Record]:
    caller = ctx.caller
    sees_only_the_projects = not caller.sees_all and caller.project_id == project_id
    if caller.is_admin or (sees_only_the_projects and kind.usable is None):
        return seen
    foreign = [record.id for record in seen if record.project_id != project_id]
    shared = {id_ for (id_,) in ctx.tx.all_in(_select_usable(kind), foreign, viewer=project_id)}
    return [record for record in seen if record.project_id == project_id or record.id in shared]


@cache
def _select_usable(kind: Kind) -> sa.Executable:
    id_ = kind.table.c.id
    return sa.select(id_).where(among(id_), kind.visible if kind.usable is None else kind.usable)
