"""Resolves the ids by which one resource refers to another.

Seeing a resource gives no right to use it: services and global readers see everything, and a
network's owner sees other projects' ports on it. So a reference is judged for the project that
owns the referring resource. Only an admin may refer to what that project cannot use.
"""

from collections.abc import Iterable
from functools import cache
from typing import Any, TypeVar

import sqlalchemy as sa

from deuteron.core.db.common_statements import in_list
from deuteron.core.db.rows import OwnedRow
from deuteron.core.resources import records
from deuteron.core.resources.context import Context
from deuteron.core.resources.kind import Kind

R = TypeVar("R", bound=OwnedRow)
Id = TypeVar("Id", bound=str)


def find(ctx: Context, kind: Kind[R, Id], ids: Iterable[Id], project_id: str) -> list[R]:
    """Those of the records that the caller can see and the project may use."""
    return _usable(ctx, kind, records.find(ctx, kind, ids), project_id)


def get(ctx: Context, kind: Kind[R, Id], id_: Id, project_id: str) -> R:
    if found := find(ctx, kind, [id_], project_id):
        return found[0]
    raise kind.not_found(id_)


def lock(ctx: Context, kind: Kind[R, Id], id_: Id, project_id: str) -> R:
    """Like `get`. The lock also keeps the row's owner from unsharing it meanwhile."""
    if not may_use(ctx, kind, row := records.lock(ctx, kind, id_), project_id):
        raise kind.not_found(id_)
    return row


def may_use(ctx: Context, kind: Kind[R, Id], row: R, project_id: str) -> bool:
    """For a row that the caller can see, where a refusal is not the kind's own 404."""
    return bool(_usable(ctx, kind, [row], project_id))


def _usable(ctx: Context, kind: Kind[R, Id], seen: list[R], project_id: str) -> list[R]:
    caller = ctx.caller
    sees_only_the_projects = not caller.sees_all and caller.project_id == project_id
    if caller.is_admin or (sees_only_the_projects and kind.usable is None):
        return seen
    foreign = [row.id for row in seen if row.project_id != project_id]
    shared = {id_ for (id_,) in ctx.tx.all_in(_select_usable(kind), foreign, viewer=project_id)}
    return [row for row in seen if row.project_id == project_id or row.id in shared]


@cache
def _select_usable(kind: Kind[Any, Any]) -> sa.Select[Any]:
    id_ = kind.table.c.id
    return sa.select(id_).where(in_list(id_), kind.visible if kind.usable is None else kind.usable)
