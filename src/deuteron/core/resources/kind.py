"""How a resource is stored, and which projects can see it."""

from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar

import sqlalchemy as sa

from deuteron.core.db.rows import IdentifiedRow, OwnedRow, RowColumn, Tag, row_type_of
from deuteron.core.errors import NotFound
from deuteron.core.keys import KeyKind

R = TypeVar("R", bound=IdentifiedRow)
Id = TypeVar("Id")

# The caller's project, in any statement that `records` or `reading` runs.
VIEWER: sa.BindParameter[str] = sa.bindparam("viewer")


@dataclass(frozen=True, eq=False)
class Kind(Generic[R, Id]):
    name: str
    id: RowColumn[R, Id]
    # The type and the message of its 404.
    missing: tuple[str, str]
    # What a caller who is no admin can see. It must include the rows of the caller's own project.
    visible: sa.ColumnElement[bool]
    _: KW_ONLY
    # None: it has no NB rows of its own.
    key_kind: KeyKind | None = None
    first_revision: int = 0
    tags: type[Tag] | None = None
    # Which rows are of this kind, where several kinds share the table.
    only: sa.ColumnElement[bool] | None = None
    # What a project may refer to, where that is less than it can see.
    usable: sa.ColumnElement[bool] | None = None
    # The column by which operators know it.
    named_by: str = "name"

    @cached_property
    def row_type(self) -> type[R]:
        return row_type_of(self.id)

    @property
    def table(self) -> sa.Table:
        return self.row_type.table

    def conditions(self, sees_all: bool) -> list[sa.ColumnElement[bool]]:
        return [c for c in (self.only, None if sees_all else self.visible) if c is not None]

    def not_found(self, id_: str, parent_id: str = "") -> NotFound:
        type_, message = self.missing
        return NotFound(type_, message.format(id=id_, parent=parent_id))


def is_own(row_type: type[OwnedRow]) -> sa.ColumnElement[bool]:
    return row_type.project_id == VIEWER


def is_in_own(parent: type[OwnedRow], reference_: sa.ColumnElement[Any]) -> sa.ColumnElement[bool]:
    alias = parent.table.alias()
    return reference_.in_(sa.select(alias.c.id).where(alias.c.project_id == VIEWER))
