"""Lists of any length. A long one is built and sent a part at a time, between the writes."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from dataclasses import replace
from functools import partial

from falcon.asgi import Request, Response

from deuteron.api import queries, wire
from deuteron.model import loops
from deuteron.resources.machinery import reading, records
from deuteron.resources.machinery.cloud import Cloud
from deuteron.resources.machinery.context import Caller, Json
from deuteron.resources.machinery.declaration import Resource
from deuteron.resources.machinery.reading import Query
from deuteron.store.transaction import chunks

PART = 256
# Under a steady stream of writes, a list still gets a part this often.
_LONGEST_WAIT_FOR_A_LULL = 0.05


class Lister:
    def __init__(self, cloud: Cloud) -> None:
        self._cloud = cloud
        self._one_at_a_time = asyncio.Lock()

    async def list(self, resource: Resource, req: Request, resp: Response, id: str = "") -> None:
        authority, params = req.context.authority, queries.parameters(req)
        query = queries.query(resource, params, self._cloud.settings.api)
        authority.check_query(resource, query)
        query = replace(query, lens=authority.lens(resource))
        if parent := resource.under:
            await self._cloud.read(authority.caller, lambda ctx: records.get(ctx, parent.kind, id))
            query = replace(query, parent_id=id)
        await self._prepare(resource, req, params)
        short = partial(reading.search_if_few, resource=resource, query=query, few=PART)
        items = await self._cloud.read(authority.caller, short)
        if items is None:
            find = partial(reading.search_ids, resource=resource, query=query)
            async with self._one_at_a_time:
                ids = await self._cloud.read(authority.caller, find)
        else:
            ids = [*items]
        body: Json = {resource.collection: [*(items or {}).values()]}
        if links := queries.page_links(req.context.url, params, query, ids):
            body[f"{resource.collection}_links"] = links
        if items is None:
            resp.stream = self._stream(resource, authority.caller, query, ids, body)
        else:
            wire.send(resp, body)

    async def _prepare(self, resource: Resource, req: Request, params: queries.Params) -> None:
        if (first_use := resource.first_use) is None:
            return
        authority = req.context.authority
        named = params.get("project_id") or params.get("tenant_id") or [""]
        project_id = named[0][:255] or authority.caller.project_id
        if authority.allows(first_use.rule, {"project_id": project_id}):
            caller = authority.caller
            if await self._cloud.read(caller, lambda ctx: first_use.is_due(ctx, project_id)):
                await self._cloud.write(caller, lambda ctx: first_use.run(ctx, project_id))

    async def _stream(
        self, resource: Resource, caller: Caller, query: Query, ids: Sequence[str], body: Json
    ) -> AsyncIterator[bytes]:
        opening, _, closing = wire.encode(body).partition(b"[]")
        separator = opening + b"["
        for part in chunks(ids, PART):
            async with self._one_at_a_time:
                await loops.wait(self._cloud.writes.is_idle, _LONGEST_WAIT_FOR_A_LULL)
                read = partial(reading.search_among, resource=resource, query=query, ids=part)
                items = await self._cloud.read(caller, read)
            if items:
                yield separator + wire.encode([items[id_] for id_ in part if id_ in items])[1:-1]
                separator = b","
        yield (b"" if separator == b"," else separator) + b"]" + closing
