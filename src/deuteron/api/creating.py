"""Creates any declared resource, singly or in bulk."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

from falcon.asgi import Request, Response

from deuteron.api import bodies, wire
from deuteron.api.crud import replies
from deuteron.api.policy.authority import Authority
from deuteron.model.request_id import REQUEST_ID
from deuteron.resources.machinery import notifications, records, tags
from deuteron.resources.machinery.cloud import Cloud
from deuteron.resources.machinery.context import Context, Json
from deuteron.resources.machinery.declaration import Resource
from deuteron.resources.machinery.together import Together
from deuteron.store.database import Committed

_OWNERS = ("project_id", "ext_parent:project_id")


class _Order(NamedTuple):
    """One request, checked against the declaration."""

    request_id: str
    authority: Authority
    parent_id: str
    body: Any
    is_bulk: bool
    # Each item as the client sent it, and as rules receive it.
    given: Sequence[Json]
    values: Sequence[Json]


class Creator:
    def __init__(self, cloud: Cloud, resource: Resource) -> None:
        self._cloud = cloud
        self._resource = resource
        self._together = Together(self._commit)

    async def create(self, req: Request, resp: Response, id: str = "") -> None:
        body = await wire.read_json(req, self._cloud.settings.api)
        order, field = self._order(req.context.authority, id, body), self._resource.queues_on
        # A bulk request keeps to itself: others should not wait for all of it.
        is_sociable = field and not order.is_bulk
        company = (order.authority, order.values[0][field]) if is_sociable else object()
        written = await self._cloud.land(self._together.commit(company, order))
        wire.send(resp, wire.result_of(resp, written), 201)

    def _order(self, authority: Authority, parent_id: str, body: Any) -> _Order:
        resource = self._resource
        is_bulk = isinstance(body, dict) and resource.collection in body
        if is_bulk and resource.collection == resource.name:
            is_bulk = isinstance(body[resource.name], list)
        if is_bulk:
            most = self._cloud.settings.api.max_bulk_size
            given = bodies.unwrap_bulk(resource, body[resource.collection], most)
        else:
            given = [bodies.unwrap(resource.name, body)]
        values = [bodies.for_create(resource, item, authority) for item in given]
        if parent := resource.under:
            values = [{**each, f"{parent.kind.name}_id": parent_id} for each in values]
        if is_bulk and resource.check_bulk:
            resource.check_bulk(values)
        return _Order(REQUEST_ID.get(), authority, parent_id, body, is_bulk, given, values)

    async def _commit(self, orders: Sequence[_Order]) -> Committed[list[Json]]:
        """All are of one caller."""
        authority = orders[0].authority

        def work(ctx: Context) -> list[Json]:
            made = [(order, self._store(ctx, order)) for order in orders]
            ids = [id_ for _, ids in made for id_ in ids]
            items = replies(ctx, authority, self._resource, ids)
            return [self._reply(ctx, order, ids, items) for order, ids in made]

        return await self._cloud.commit(authority.caller, work)

    def _store(self, ctx: Context, order: _Order) -> list[str]:
        resource, authority, ids = self._resource, order.authority, []
        assert resource.create
        REQUEST_ID.set(order.request_id)
        if parent := resource.under:
            if not records.find(ctx, parent.kind, [order.parent_id]):
                # Whoever may not create one anywhere hears that first.
                own = dict.fromkeys(_OWNERS, authority.caller.project_id)
                authority.require(resource.rule("create"), own)
            records.lock(ctx, parent.kind, order.parent_id)
        if resource.before_create:
            resource.before_create(ctx, order.values[0])
        items = [*zip(order.values, order.given, strict=True)]
        authority.ask_ahead(partial(authority.check_create, ctx, resource, *each) for each in items)
        for values, item in items:
            authority.check_create(ctx, resource, values, item)
            ids.append(resource.create(ctx, values).id)
            if values.get("tags"):
                tags.attach(ctx, resource.kind, ids[-1], values["tags"])
        return ids

    def _reply(self, ctx: Context, order: _Order, ids: Sequence[str], by_id: Json) -> Json:
        resource, items = self._resource, [by_id[id_] for id_ in ids]
        done: Json = {resource.collection: items} if order.is_bulk else {resource.name: items[0]}
        if notifications.are_wanted(ctx):
            REQUEST_ID.set(order.request_id)
            notifications.post_pair(ctx, ids[0], f"{resource.name}.create", order.body, done)
        return done
