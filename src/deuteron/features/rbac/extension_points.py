"""How a feature makes a resource shareable, and says who uses a shared one."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Generic, TypeVar

import sqlalchemy as sa

from deuteron.core.db.rows import OwnedRow, RowColumn, row_type_of
from deuteron.core.resources.context import Context
from deuteron.core.resources.kind import Kind
from deuteron.features.rbac.tables import SHARED, Grant

R = TypeVar("R", bound=OwnedRow)

# The shared resource's id, in the query of a `UsedBy`.
OBJECT: sa.BindParameter[str] = sa.bindparam("object")


@dataclass(frozen=True)
class Shareable(Generic[R]):
    kind: Kind[R, Any]
    actions: tuple[str, ...] = (SHARED,)
    _: KW_ONLY
    # May refuse a new grant. Gets its target project.
    check_grant: Callable[[Context, R, str], None] = lambda _ctx, _row, _target: None
    # Why a grant that no project depends on must stay all the same. Empty: it can go.
    why_needed: Callable[[R, Grant], str] = lambda _row, _grant: ""
    after_change: Callable[[Context, R], None] = lambda _ctx, _row: None
    # When a grant is removed, the owner's own use counts as depending on it.
    owner_needs_grant: bool = False


@dataclass(frozen=True)
class UsedBy:
    kind: Kind[Any, Any]
    # Selects the projects that use `OBJECT` in this way.
    projects: sa.Select[str]
    action: str = SHARED


def used_through(kind: Kind[Any, Any], reference_: RowColumn[R, Any]) -> UsedBy:
    """By the project of each row that refers to it."""
    owner = row_type_of(reference_).project_id
    return UsedBy(kind, sa.select(owner).where(reference_ == OBJECT).distinct())
