"""Lists of any length. A long one is built and sent a part at a time, between the writes."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Sequence
from contextlib import aclosing
from dataclasses import replace
from functools import partial

from falcon.asgi import Request, Response

from deuteron.api import queries, wire
from deuteron.api.policy.authority import Authority
from deuteron.model import loops
from deuteron.resources.machinery import reading, records
from deuteron.resources.machinery.cloud import Cloud
from deuteron.resources.machinery.context import Context, Json
from deuteron.resources.machinery.declaration import Resource
from deuteron.resources.machinery.reading import Query
from deuteron.store.transaction import chunks

PART = 256
# Under a steady stream of writes, a list still gets a part this often.
_LONGEST_WAIT_FOR_A_LULL = 0.05

_ReadPart = Callable[[Sequence[str]], Awaitable[bytes]]


class Lister:
    def __init__(self, cloud: Cloud) -> None:
        self._cloud = cloud
        # Only reading ahead goes past it.
        self._one_at_a_time = asyncio.Lock()
        self._streams = 0

    async def list(self, resource: Resource, req: Request, resp: Response, id: str = "") -> None:
        authority, params = req.context.authority, queries.parameters(req)
        query = queries.query(resource, params, self._cloud.settings.api)
        authority.check_query(resource, query)
        query = replace(query, lens=authority.lens(resource, is_screened=True))
        if parent := resource.under:
            await self._cloud.read(authority.caller, lambda ctx: records.get(ctx, parent.kind, id))
            query = replace(query, parent_id=id)
        await self._prepare(resource, req, params)

        def first(ctx: Context) -> tuple[Json, Sequence[str], bool]:
            found, has_more = reading.search_first(ctx, resource, query, PART)
            return authority.screen(ctx, resource, found), [*found], has_more

        items, ids, has_more = await self._cloud.read(authority.caller, first)
        if has_more:
            find = partial(reading.search_ids, resource=resource, query=query)
            async with self._one_at_a_time:
                ids = await self._cloud.read(authority.caller, find)
        body: Json = {resource.collection: [] if has_more else [*items.values()]}
        if links := queries.page_links(req.context.url, params, query, ids):
            body[f"{resource.collection}_links"] = links
        if has_more:
            read = partial(self._read_part, resource, authority, query, items)
            resp.stream = _framed(body, self._parts(read, ids))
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

    async def _read_part(
        self,
        resource: Resource,
        authority: Authority,
        query: Query,
        known: Json,
        ids: Sequence[str],
    ) -> bytes:
        """The items that still match, encoded and without brackets."""
        items = {id_: known.pop(id_) for id_ in ids if id_ in known}
        if missing := [id_ for id_ in ids if id_ not in items]:

            def read(ctx: Context) -> Json:
                found = reading.search_among(ctx, resource, query, missing)
                return authority.screen(ctx, resource, found)

            items |= await authority.with_answers(partial(self._cloud.read, authority.caller, read))
        return wire.encode([items[id_] for id_ in ids if id_ in items])[1:-1]

    async def _parts(self, read: _ReadPart, ids: Sequence[str]) -> AsyncGenerator[bytes]:
        """While nothing else wants this worker, SQL finds one part as we build another."""
        parts, ahead = deque(chunks(ids, PART)), None
        self._streams += 1
        try:
            while parts or ahead:
                current = ahead or asyncio.ensure_future(self._in_turn(read, parts.popleft()))
                is_alone = self._streams == 1 and self._cloud.writes.are_long_over()
                ahead = asyncio.ensure_future(read(parts.popleft())) if parts and is_alone else None
                yield await current
        finally:
            self._streams -= 1
            if ahead:
                ahead.cancel()

    async def _in_turn(self, read: _ReadPart, ids: Sequence[str]) -> bytes:
        async with self._one_at_a_time:
            await loops.wait(self._cloud.writes.is_idle, _LONGEST_WAIT_FOR_A_LULL)
            return await read(ids)


async def _framed(body: Json, parts: AsyncGenerator[bytes]) -> AsyncIterator[bytes]:
    """The body, with the parts in its empty list."""
    opening, _, closing = wire.encode(body).partition(b"[]")
    separator = opening + b"["
    async with aclosing(parts):
        async for part in parts:
            if part:
                yield separator + part
                separator = b","
    yield (b"" if separator == b"," else separator) + b"]" + closing
