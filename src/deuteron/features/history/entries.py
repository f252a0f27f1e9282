"""The answer of `deuteron history`, with only what the caller may see."""

from typing import NamedTuple

from deuteron.core import times
from deuteron.core.errors import invalid_input
from deuteron.core.history import repairs, search
from deuteron.core.history.layout import Layout, layouts
from deuteron.core.history.tables import Action, Entry
from deuteron.core.json import Json
from deuteron.core.resources.context import Context
from deuteron.core.resources.endpoint import Rights

DEFAULT_LIMIT, MOST_ENTRIES = 100, 1000

_OF_THE_ACTOR = ("user_id", "user_name", "project_id", "project_name")


class Question(NamedTuple):
    kind: str | None = None
    # An id or a name. It needs a kind.
    resource: str | None = None
    project_id: str | None = None
    limit: int = DEFAULT_LIMIT
    marker: int | None = None


def answer(ctx: Context, question: Question, member: Rights | None = None) -> Json:
    """`member`: the rights of a caller who is confined to the own project."""
    known = layouts(ctx.settings.registry)
    if question.kind is not None and question.kind not in known:
        raise invalid_input(f"'{question.kind}' is none of the kinds {', '.join(sorted(known))}")
    if question.resource is not None and question.kind is None:
        raise invalid_input("A resource needs its kind")
    project_id = ctx.caller.project_id if member else question.project_id
    ids = None
    if question.kind and question.resource is not None:
        kind = known[question.kind].resource.kind
        ids = search.ids_named(ctx, kind, question.resource, project_id)
    query = search.Query(question.limit, project_id, question.kind, ids, question.marker)
    page, marker = search.page(ctx, query)
    if member:
        # A later release may have recorded kinds that this one lacks, and so cannot judge.
        shown = [_for_member(ctx, member, known[e.kind], e) for e in page if e.kind in known]
    else:
        shown = [_whole(entry) for entry in page]
    return {"history": [each for each in shown if each], "next_marker": marker}


def _whole(entry: Entry) -> Json:
    actor = {name: entry.actor.get(name) for name in _OF_THE_ACTOR}
    return {
        "id": entry.id,
        "time": times.shown(entry.at),
        "action": entry.action,
        "kind": entry.kind,
        "resource_id": entry.resource_id,
        "name": entry.name,
        "project_id": entry.project_id,
        "request_id": entry.actor.get("request_id"),
        "global_request_id": entry.actor.get("global_request_id"),
        "actor": actor if entry.actor else None,
        "changes": {
            name: {"old": entry.old.get(name), "new": entry.new.get(name)}
            for name in sorted({*entry.old, *entry.new})
        },
    }


def _for_member(ctx: Context, member: Rights, layout: Layout, entry: Entry) -> Json | None:
    resource, own = layout.resource, ctx.caller.project_id
    owners = dict.fromkeys(("project_id", "tenant_id", "ext_parent:project_id"), own)
    if not member.allows(resource.rule("get"), owners):
        return None
    visibility, shown = member.visibility(resource), _whole(entry)
    # Policy's conditions are about a row, which may be gone. So a guarded field stays hidden.
    hidden = {*visibility.hidden, *visibility.guarded, *layout.internal, repairs.DIFFERENCES}
    changes = shown["changes"]
    shown["changes"] = {n: changes[n] for n in changes if n in resource.fields and n not in hidden}
    if entry.actor and entry.actor.get("project_id") != own:
        shown["actor"] = dict.fromkeys(_OF_THE_ACTOR)
    is_empty = entry.action in (Action.UPDATE, Action.STATUS) and not shown["changes"]
    return None if is_empty else shown
