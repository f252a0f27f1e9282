"""The tags of any resource that has them. Policy is checked against that resource."""

from collections.abc import Callable
from dataclasses import dataclass

from falcon.asgi import Request, Response

from deuteron.core.api import json_io
from deuteron.core.api.crud import claim
from deuteron.core.errors import NotFound, invalid_input
from deuteron.core.resources import notifications, records, tags
from deuteron.core.resources.context import Context
from deuteron.core.resources.declaration import AnyResource
from deuteron.core.resources.standard import TAG_LIST
from deuteron.core.resources.values import Invalid
from deuteron.core.runner import TransactionRunner


@dataclass(frozen=True)
class Tags:
    runner: TransactionRunner
    resource: AnyResource

    async def show_all(self, req: Request, resp: Response, id: str) -> None:
        json_io.send(resp, {"tags": await self._read(req, id)})

    async def check(self, req: Request, resp: Response, id: str, tag: str) -> None:
        _require(set(await self._read(req, id)), tag)
        resp.status = 204

    async def add_many(self, req: Request, resp: Response, id: str) -> None:
        given = await self._given(req)
        await self._edit(req, resp, id, "create", lambda old: old.union(given), "create", given)
        json_io.send(resp, {"tags": given}, 200)

    async def add(self, req: Request, resp: Response, id: str, tag: str) -> None:
        given = _parse([tag])
        await self._edit(req, resp, id, "update", lambda old: old.union(given), "create", given)
        json_io.send(resp, None, 201)

    async def replace(self, req: Request, resp: Response, id: str) -> None:
        given = await self._given(req)
        await self._edit(req, resp, id, "update", lambda _: set(given), "update", given)
        json_io.send(resp, {"tags": given})

    async def remove(self, req: Request, resp: Response, id: str, tag: str) -> None:
        await self._edit(
            req, resp, id, "delete", lambda old: _require(old, tag) - {tag}, "delete", [tag]
        )
        resp.status = 204

    async def clear(self, req: Request, resp: Response, id: str) -> None:
        await self._edit(req, resp, id, "delete", lambda _: set(), "delete_all")
        resp.status = 204

    async def _given(self, req: Request) -> list[str]:
        body = await json_io.read_json(req, self.runner.settings.api)
        if not isinstance(body, dict) or "tags" not in body:
            raise invalid_input("Invalid tags body")
        return _parse(body["tags"])

    async def _read(self, req: Request, id_: str) -> list[str]:
        resource, authority = self.resource, req.context.authority

        def work(ctx: Context) -> list[str]:
            records.get(ctx, resource.kind, id_)
            without = {resource.fields[name].stored_as: False for name in resource.not_sharing_tags}
            authority.check_change(ctx, resource, id_, f"get_{resource.name}:tags", without)
            return tags.read(ctx, resource.kind, id_)

        return await self.runner.read(authority.caller, work)

    async def _edit(
        self,
        req: Request,
        resp: Response,
        id_: str,
        verb: str,
        edit: Callable[[set[str]], set[str]],
        event: str,
        named: list[str] | None = None,
    ) -> None:
        resource = self.resource

        def work(ctx: Context) -> None:
            row = claim(ctx, req, resource, id_, f"{verb}_{resource.name}:tags")
            tags.edit(ctx, resource.kind, row, edit)
            if notifications.are_wanted(ctx):
                about = {"obj_resource": resource.collection, "obj_resource_id": id_}
                payload = about if named is None else {**about, "tags": named}
                notifications.post_pair(ctx, id_, f"tag.{event}", payload, payload)

        json_io.result_of(resp, await self.runner.write(req.context.authority.caller, work))


def _parse(given: object) -> list[str]:
    try:
        return list(TAG_LIST.parse(given))
    except Invalid as reason:
        raise invalid_input(str(reason)) from None


def _require(present: set[str], tag: str) -> set[str]:
    if tag not in present:
        raise NotFound("TagNotFound", f"Tag {tag} could not be found.")
    return present
