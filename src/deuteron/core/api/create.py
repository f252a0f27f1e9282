"""`POST` for any declared resource, with one item or in bulk. Read it from top to bottom."""

from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any, NamedTuple

from falcon.asgi import Request, Response

from deuteron.core.api import bodies, idempotency, json_io
from deuteron.core.api.crud import replies
from deuteron.core.config.api import Api
from deuteron.core.history import recording
from deuteron.core.json import Json
from deuteron.core.policy.authority import Authority
from deuteron.core.request_id import REQUEST_ID
from deuteron.core.resources import notifications, records, tags
from deuteron.core.resources.context import Context
from deuteron.core.resources.declaration import ON_CREATE, AnyResource
from deuteron.core.runner import TransactionRunner

_OWNERS = ("project_id", "ext_parent:project_id")


class _Create(NamedTuple):
    """One request, checked against the declaration."""

    request_id: str
    parent_id: str
    body: Any
    is_bulk: bool
    # Each item as the client sent it, and as the service receives it.
    given: Sequence[Json]
    values: Sequence[Json]


async def create(
    runner: TransactionRunner, resource: AnyResource, req: Request, resp: Response, id: str = ""
) -> None:
    authority, limits = req.context.authority, runner.settings.api
    request = _parse(resource, authority, id, await json_io.read_json(req, limits), limits)
    if attempt := idempotency.attempt_of(req, authority.caller, request.body):
        once = partial(_create_once, resource, authority, request, attempt)
        reply, is_repeated = json_io.result_of(resp, await runner.write(authority.caller, once))
        if is_repeated:
            resp.set_header(idempotency.REPLAYED_HEADER, "true")
        json_io.send(resp, reply, 201)
        return
    # Others should not wait for all of a bulk request.
    batch_key: Hashable = object()
    if resource.batch_key and not request.is_bulk:
        batch_key = resource, authority, request.values[0][resource.batch_key]
    work = partial(_create_all, resource, authority)
    written = await runner.write_in_group(authority.caller, batch_key, work, request)
    json_io.send(resp, json_io.result_of(resp, written), 201)


def _parse(
    resource: AnyResource, authority: Authority, parent_id: str, body: Any, limits: Api
) -> _Create:
    is_bulk = isinstance(body, dict) and resource.collection in body
    if is_bulk and resource.collection == resource.name:
        is_bulk = isinstance(body[resource.name], list)
    if is_bulk:
        given = bodies.unwrap_bulk(resource, body[resource.collection], limits.max_bulk_size)
    else:
        given = [bodies.unwrap(resource.name, body)]
    given = [bodies.without_ignored(resource, item, ON_CREATE) for item in given]
    values = [bodies.for_create(resource, item, authority) for item in given]
    if parent := resource.under:
        values = [{**each, f"{parent.kind.name}_id": parent_id} for each in values]
    if is_bulk and resource.check_bulk:
        resource.check_bulk(values)
    return _Create(REQUEST_ID.get(), parent_id, body, is_bulk, given, values)


def _create_once(
    resource: AnyResource,
    authority: Authority,
    request: _Create,
    attempt: idempotency.Attempt,
    ctx: Context,
) -> tuple[Json, bool]:
    """The reply, and whether an earlier attempt has made it."""
    if reply := idempotency.first_reply(ctx, attempt, resource, request.given):
        return reply, True
    (reply,) = _create_all(resource, authority, ctx, [request])
    idempotency.remember(ctx, attempt, reply)
    return reply, False


def _create_all(
    resource: AnyResource, authority: Authority, ctx: Context, requests: Sequence[_Create]
) -> list[Json]:
    """The transaction. Returns each request's reply."""
    made = [(request, _store(ctx, resource, authority, request)) for request in requests]
    items = replies(ctx, authority, resource, [id_ for _, ids in made for id_ in ids])
    recording.note_created(ctx, resource.kind, items)
    return [_reply(ctx, resource, request, ids, items) for request, ids in made]


def _store(
    ctx: Context, resource: AnyResource, authority: Authority, request: _Create
) -> list[str]:
    assert resource.create
    REQUEST_ID.set(request.request_id)
    if parent := resource.under:
        if not records.find(ctx, parent.kind, [request.parent_id]):
            # Whoever may not create one anywhere hears that first.
            own = dict.fromkeys(_OWNERS, authority.caller.project_id)
            authority.require(resource.rule("create"), own)
        records.lock(ctx, parent.kind, request.parent_id)
    if resource.lock_for_create:
        if len(request.values) > 1 and not authority.caller.sees_all:
            # Other projects may need the same lock, and then wait for just one of these bulks.
            ctx.tx.lock_named(f"bulk of {authority.caller.project_id}"[:255])
        resource.lock_for_create(ctx, request.values[0])
        ctx.tx.start_routine((resource, *request.given[0]), request.values[0])
    items, ids = [*zip(request.values, request.given, strict=True)], []
    authority.ask_ahead(partial(authority.check_create, ctx, resource, *each) for each in items)
    for values, given in items:
        authority.check_create(ctx, resource, values, given)
        ids.append(resource.create(ctx, values).id)
        if values.get("tags"):
            tags.attach(ctx, resource.kind, ids[-1], values["tags"])
    return ids


def _reply(
    ctx: Context, resource: AnyResource, request: _Create, ids: Sequence[str], by_id: Json
) -> Json:
    items = [by_id[id_] for id_ in ids]
    done: Json = {resource.collection: items} if request.is_bulk else {resource.name: items[0]}
    if notifications.are_wanted(ctx):
        REQUEST_ID.set(request.request_id)
        notifications.post_pair(ctx, ids[0], f"{resource.name}.create", request.body, done)
    return done
