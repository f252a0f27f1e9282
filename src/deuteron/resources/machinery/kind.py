from dataclasses import dataclass

import sqlalchemy as sa

from deuteron.model.errors import NotFound
from deuteron.model.keys import KeyKind

# The caller's project, in any statement that `records` or `reading` runs.
VIEWER: sa.BindParameter[str] = sa.bindparam("viewer")


@dataclass(frozen=True, eq=False)
class Kind:
    """How a resource is stored. Rules use this, so they need not import each other's."""

    name: str
    table: sa.Table
    # The type and the message of its 404.
    missing: tuple[str, str]
    # What a caller who is no admin can see.
    visible: sa.ColumnElement[bool]
    # None: it has no NB rows.
    key_kind: KeyKind | None = None
    first_revision: int = 0
    # Which rows are of this kind, where several kinds share the table.
    only: sa.ColumnElement[bool] | None = None
    # What a project may refer to, where that is less than it can see.
    usable: sa.ColumnElement[bool] | None = None

    def conditions(self, sees_all: bool) -> list[sa.ColumnElement[bool]]:
        return [c for c in (self.only, None if sees_all else self.visible) if c is not None]

    def not_found(self, id_: str, parent_id: str = "") -> NotFound:
        type_, message = self.missing
        return NotFound(type_, message.format(id=id_, parent=parent_id))
