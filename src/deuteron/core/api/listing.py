"""Lists of any length. A long one is built and sent a part at a time, between the writes."""

import asyncio
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Iterable, Sequence
from contextlib import aclosing
from dataclasses import replace
from functools import partial

from falcon.asgi import Request, Response

from deuteron.core import loops
from deuteron.core.api import json_io, queries
from deuteron.core.db.transaction import chunks
from deuteron.core.json import Json
from deuteron.core.policy.authority import Authority
from deuteron.core.resources import reading, records
from deuteron.core.resources.context import Context
from deuteron.core.resources.declaration import AnyResource
from deuteron.core.resources.reading import Query
from deuteron.core.runner import TransactionRunner

# Under a steady stream of writes, a list still gets a part this often.
_LONGEST_WAIT_FOR_WRITES = 0.05

_ReadPart = Callable[[Sequence[str]], Awaitable[bytes]]


class Lister:
    def __init__(self, runner: TransactionRunner) -> None:
        self._runner = runner
        # Only reading ahead goes past it.
        self._one_at_a_time = asyncio.Lock()
        self._streams = 0

    async def list(self, resource: AnyResource, req: Request, resp: Response, id: str = "") -> None:
        authority, params = req.context.authority, queries.parameters(req)
        query = queries.query(resource, params, self._runner.settings.api)
        authority.check_query(resource, query)
        query = replace(query, visibility=authority.visibility(resource, is_screened=True))
        if parent := resource.under:
            await self._runner.read(authority.caller, lambda ctx: records.get(ctx, parent.kind, id))
            query = replace(query, parent_id=id)
        await self._prepare(resource, req, params)

        def first(ctx: Context) -> tuple[Json, Sequence[str], bool]:
            found, has_more = reading.search_first(ctx, resource, query, resource.items_in_a_part)
            return authority.screen(ctx, resource, found), [*found], has_more

        items, ids, has_more = await self._runner.read(authority.caller, first)
        if has_more:
            find = partial(reading.search_ids, resource=resource, query=query)
            async with self._one_at_a_time:
                ids = await self._runner.read(authority.caller, find)
        body: Json = {resource.collection: [] if has_more else [*items.values()]}
        if links := queries.page_links(req.context.url, params, query, ids):
            body[f"{resource.collection}_links"] = links
        if has_more:
            read = partial(self._read_part, resource, authority, query, items)
            resp.stream = _framed(body, self._parts(read, chunks(ids, resource.items_in_a_part)))
        else:
            json_io.send(resp, body)

    async def _prepare(self, resource: AnyResource, req: Request, params: queries.Params) -> None:
        if (first_use := resource.first_use) is None:
            return
        authority = req.context.authority
        named = params.get("project_id") or params.get("tenant_id") or [""]
        project_id = named[0][:255] or authority.caller.project_id
        if authority.allows(first_use.rule, {"project_id": project_id}):
            caller = authority.caller
            if await self._runner.read(caller, lambda ctx: first_use.is_due(ctx, project_id)):
                await self._runner.write(caller, lambda ctx: first_use.run(ctx, project_id))

    async def _read_part(
        self,
        resource: AnyResource,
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

            items |= await authority.with_answers(
                partial(self._runner.read, authority.caller, read)
            )
        return json_io.encode([items[id_] for id_ in ids if id_ in items])[1:-1]

    async def _parts(self, read: _ReadPart, ids: Iterable[Sequence[str]]) -> AsyncGenerator[bytes]:
        """While nothing else wants this worker, SQL finds one part as we build another."""
        parts, ahead = deque(ids), None
        self._streams += 1
        try:
            while parts or ahead:
                current = ahead or asyncio.ensure_future(
                    self._read_between_writes(read, parts.popleft())
                )
                is_alone = self._streams == 1 and self._runner.writes.are_long_over()
                ahead = asyncio.ensure_future(read(parts.popleft())) if parts and is_alone else None
                yield await current
        finally:
            self._streams -= 1
            if ahead:
                ahead.cancel()

    async def _read_between_writes(self, read: _ReadPart, ids: Sequence[str]) -> bytes:
        async with self._one_at_a_time:
            await loops.wait(self._runner.writes.is_idle, _LONGEST_WAIT_FOR_WRITES)
            return await read(ids)


async def _framed(body: Json, parts: AsyncGenerator[bytes]) -> AsyncIterator[bytes]:
    """The body, with the parts in its empty list."""
    opening, _, closing = json_io.encode(body).partition(b"[]")
    separator = opening + b"["
    async with aclosing(parts):
        async for part in parts:
            if part:
                yield separator + part
                separator = b","
    yield (b"" if separator == b"," else separator) + b"]" + closing
