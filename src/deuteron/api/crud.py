"""List, show, create, update and delete, for any declared resource."""

import re
from collections.abc import Sequence

from falcon.asgi import Request, Response

from deuteron.api import bodies, queries, wire
from deuteron.model.errors import PreconditionFailed, bad_request
from deuteron.resources.machinery import reading, records, tags
from deuteron.resources.machinery.cloud import Cloud
from deuteron.resources.machinery.context import Context, Json
from deuteron.resources.machinery.declaration import Resource
from deuteron.store.transaction import Record


class Crud:
    def __init__(self, cloud: Cloud, resource: Resource) -> None:
        self._cloud = cloud
        self._resource = resource
        self._limits = cloud.settings.api

    async def list(self, req: Request, resp: Response) -> None:
        resource, caller = self._resource, req.context.caller
        params = queries.parameters(req)
        query = queries.query(resource, params)
        if before_list := resource.before_list:
            named = params.get("project_id") or params.get("tenant_id")
            project_id = named[0][:255] if named and caller.is_admin else caller.project_id
            if preparation := await self._cloud.read(caller, lambda c: before_list(c, project_id)):
                await self._cloud.write(caller, preparation)
        items = await self._cloud.read(caller, lambda ctx: reading.search(ctx, resource, query))
        body: Json = {resource.collection: [*items.values()]}
        if links := queries.page_links(req.context.url, params, query, [*items]):
            body[f"{resource.collection}_links"] = links
        wire.send(resp, body)

    async def show(self, req: Request, resp: Response, id: str) -> None:
        resource = self._resource
        fields = queries.fields(resource, queries.parameters(req))
        item = await self._cloud.read(
            req.context.caller, lambda ctx: reading.show(ctx, resource, id, fields)
        )
        wire.send(resp, {resource.name: item})

    async def create(self, req: Request, resp: Response) -> None:
        resource, caller = self._resource, req.context.caller
        body = await wire.read_json(req, self._limits.max_body_size)
        is_bulk = isinstance(body, dict) and resource.collection in body
        if is_bulk:
            given = bodies.unwrap_bulk(
                resource, body[resource.collection], self._limits.max_bulk_size
            )
        else:
            given = [bodies.unwrap(resource.name, body)]
        batch = [bodies.for_create(resource, item, caller) for item in given]
        if is_bulk and resource.check_bulk:
            resource.check_bulk(batch)
        written = await self._cloud.write(caller, lambda ctx: self._create(ctx, batch))
        items = wire.result_of(resp, written)
        wire.send(resp, {resource.collection: items} if is_bulk else {resource.name: items[0]}, 201)

    async def update(self, req: Request, resp: Response, id: str) -> None:
        resource, revision = self._resource, expected_revision(req)
        body = await wire.read_json(req, self._limits.max_body_size)
        values = bodies.for_update(resource, bodies.unwrap(resource.name, body))

        def work(ctx: Context) -> Json:
            assert resource.update
            resource.update(ctx, lock(ctx, resource, id, revision), values)
            return reading.show(ctx.elevated(), resource, id)

        written = await self._cloud.write(req.context.caller, work)
        wire.send(resp, {resource.name: wire.result_of(resp, written)})

    async def delete(self, req: Request, resp: Response, id: str) -> None:
        resource, revision = self._resource, expected_revision(req)

        def work(ctx: Context) -> None:
            assert resource.delete
            resource.delete(ctx, lock(ctx, resource, id, revision))

        wire.result_of(resp, await self._cloud.write(req.context.caller, work))
        resp.status = 204

    def _create(self, ctx: Context, batch: Sequence[Json]) -> Sequence[Json]:
        resource = self._resource
        assert resource.create
        ids = []
        for values in batch:
            ids.append(resource.create(ctx, values).id)
            if values.get("tags"):
                tags.attach(ctx, resource.kind, ids[-1], values["tags"])
        items = reading.by_id(ctx.elevated(), resource, ids)
        return [items[id_] for id_ in ids]


def expected_revision(req: Request) -> int | None:
    found = re.findall(r'revision_number=([^\s,"]*)', req.get_header("If-Match") or "")
    if len(found) > 1:
        raise bad_request("if-match", "Multiple revision_number etags are not supported.")
    if found and not re.fullmatch(r"-?[0-9]{1,18}", found[0]):
        raise bad_request(
            "if-match", "Revision number etag must be in the format of revision_number=<int>"
        )
    return int(found[0]) if found else None


def lock(ctx: Context, resource: Resource, id_: str, revision: int | None) -> Record:
    record = records.lock(ctx, resource.kind, id_)
    actual = getattr(record, "revision_number", revision)
    if revision not in (None, actual):
        raise PreconditionFailed(
            "RevisionNumberConstraintFailed",
            f"Constrained to {revision}, but current revision is {actual}",
        )
    return record
