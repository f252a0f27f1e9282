"""Deletes all of a project's resources, of every kind that the registry declares.

Each resource goes in a transaction of its own, by the function that serves its `DELETE`. Features
on top come first, and whatever is still in use is tried again for as long as others go. Nothing
is stored about a purge, so one that was interrupted is simply run again.

A transaction that has changed another project's resource is rolled back. That is judged from the
changes that it has made, so it also holds for features that know nothing of purges.
"""

import math
import time
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

import sqlalchemy as sa

from deuteron.core.db.rows import IdentifiedRow, OwnedRow
from deuteron.core.errors import ApiError, Conflict, Unavailable, invalid_input
from deuteron.core.history import recording
from deuteron.core.history.layout import layouts
from deuteron.core.json import Json
from deuteron.core.registry import Registry
from deuteron.core.resources import deletion, quotas
from deuteron.core.resources.context import Context
from deuteron.core.resources.kind import Kind

R = TypeVar("R", bound=IdentifiedRow)

# Runs a function as a transaction.
Run = Callable[[Callable[[Context], Any]], Awaitable[Any]]


@dataclass(frozen=True)
class Purging(Generic[R]):
    """What a purge must know about a kind, where its `DELETE` is not enough."""

    kind: Kind[R, Any]
    _: KW_ONLY
    # The id of a resource whose deletion takes it along. If the project has that one, this is left
    # to it: what must stay because others use it then stays whole.
    part_of: Callable[[R], str | None] = lambda _row: None
    # Clears whatever would make the deletion refuse. The row is locked.
    prepare: Callable[[Context, R], None] | None = None


class Item(NamedTuple):
    kind: str
    id: str
    name: str
    part_of: str | None = None


@dataclass
class Outcome:
    # How many of each kind.
    deleted: dict[str, int] = field(default_factory=dict)
    refused: dict[Item, str] = field(default_factory=dict)
    remaining: int = 0

    def as_json(self) -> Json:
        refused = [
            {"kind": item.kind, "id": item.id, "name": item.name, "reason": reason}
            for item, reason in self.refused.items()
        ]
        return {"deleted": self.deleted, "refused": refused, "remaining": self.remaining}


def owned_kinds(registry: Registry) -> list[Kind[Any, Any]]:
    """Those of the features on top come first. A plug-in that is off may have left rows."""
    resources = (layout.resource for layout in reversed([*layouts(registry).values()]))
    return [r.kind for r in resources if r.delete and issubclass(r.kind.row_type, OwnedRow)]


def items_of(ctx: Context, project_id: str) -> list[Item]:
    # The cloud's own resources have the empty project.
    if not (project_id.strip() and len(project_id) <= 255 and project_id.isprintable()):
        raise invalid_input("A project's id has 1 to 255 printable characters")
    rules = {each.kind.name: each for each in ctx.registered(Purging)}
    found = []
    for kind in owned_kinds(ctx.settings.registry):
        query = sa.select(kind.table).where(
            kind.table.c.project_id == project_id, *kind.conditions(sees_all=True)
        )
        for row in ctx.tx.rows(kind.row_type, query.order_by(kind.id)):
            whole = rules[kind.name].part_of(row) if kind.name in rules else None
            found.append(Item(kind.name, row.id, getattr(row, kind.named_by, None) or "", whole))
    return found


def survey(ctx: Context, project_id: str) -> Json:
    """What a purge would try to delete, and which other projects refer to each."""
    items, users = items_of(ctx, project_id), dict[str, set[str]]()
    for id_, other in _references(ctx, project_id):
        users.setdefault(id_, set()).add(other)
    resources = [
        {"kind": i.kind, "id": i.id, "name": i.name, "used_by": sorted(users.get(i.id, ()))}
        for i in items
    ]
    return {"resources": resources}


async def purge(
    read: Run,
    write: Run,
    project_id: str,
    progress: Callable[[int, int], None] = lambda _done, _total: None,
    seconds: float = math.inf,
) -> Outcome:
    """It starts no deletion after so many seconds."""
    deadline, outcome = time.monotonic() + seconds, Outcome()
    items: list[Item] = await read(partial(items_of, project_id=project_id))
    seen, tried = {item.id: item.kind for item in items}, 0
    while items and time.monotonic() < deadline:
        ids, outcome.refused, before = {item.id for item in items}, {}, tried
        due = [item for item in items if item.part_of not in ids]
        for item in due:
            if time.monotonic() > deadline:
                break
            try:
                await write(partial(_delete, project_id=project_id, item=item))
                tried += 1
            except Unavailable:
                raise
            except ApiError as refusal:
                outcome.refused[item] = refusal.message
            progress(tried, before + len(due))
        items = await read(partial(items_of, project_id=project_id))
        seen |= {item.id: item.kind for item in items}
        if ids <= {item.id for item in items}:
            break
    left = {item.id for item in items}
    for kind in (kind for id_, kind in seen.items() if id_ not in left):
        outcome.deleted[kind] = outcome.deleted.get(kind, 0) + 1
    outcome.refused = {item: why for item, why in outcome.refused.items() if item.id in left}
    outcome.remaining = len(left)
    if not left:
        await write(partial(quotas.reset, project_id=project_id))
    return outcome


def _delete(ctx: Context, project_id: str, item: Item) -> None:
    ctx, known = ctx.elevated(), layouts(ctx.settings.registry)
    resource = known[item.kind].resource
    kind = resource.kind
    if (row := deletion.lock(ctx, kind, item.id)) is None:
        return
    for child in (layout.resource for layout in known.values()):
        if child.parent and child.parent.kind is kind and child.delete:
            query = sa.select(child.kind.table).where(
                child.kind.table.c[f"{kind.name}_id"] == item.id, *child.kind.conditions(True)
            )
            for each in ctx.tx.rows(child.kind.row_type, query):
                deletion.delete(ctx, child, each)
    for rule in ctx.registered(Purging):
        if rule.kind is kind and rule.prepare:
            rule.prepare(ctx, _again(ctx, kind, row))
    deletion.delete(ctx, resource, _again(ctx, kind, row))
    _require_only_own_changes(ctx, project_id)


def _again(ctx: Context, kind: Kind[R, Any], row: R) -> R:
    return ctx.tx.find(kind.id, row.id) or row


def _require_only_own_changes(ctx: Context, project_id: str) -> None:
    for change in recording.changes(ctx):
        is_foreign = change.project_id not in (project_id, "")
        if is_foreign and (change.is_deleted or any(change.differences())):
            raise Conflict(
                "UsedByAnotherProject",
                f"That would {'delete' if change.is_deleted else 'change'} "
                f"{change.layout.resource.kind.name} {change.after.id} of project "
                f"{change.project_id}.",
            )


def _references(ctx: Context, project_id: str) -> Iterator[tuple[str, str]]:
    """The project's ids that other projects' rows name in a foreign key, with those projects."""
    tables = {kind.table for kind in owned_kinds(ctx.settings.registry)}
    for table in tables:
        for key in (key for key in table.foreign_keys if key.column.table in tables):
            target = key.column.table.alias()
            own = sa.select(target.c.id).where(target.c.project_id == project_id)
            query = sa.select(key.parent, table.c.project_id).distinct()
            yield from ctx.tx.all(
                query.where(key.parent.in_(own), table.c.project_id.not_in([project_id, ""]))
            )
