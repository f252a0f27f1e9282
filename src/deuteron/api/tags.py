"""The tags of any resource that has them. Policy is checked against that resource."""

from collections.abc import Callable
from dataclasses import dataclass

from falcon.asgi import Request, Response

from deuteron.api import wire
from deuteron.api.crud import claim
from deuteron.model.errors import NotFound, invalid_input
from deuteron.resources.machinery import notifications, records, tags
from deuteron.resources.machinery.cloud import Cloud
from deuteron.resources.machinery.context import Context
from deuteron.resources.machinery.declaration import Resource
from deuteron.resources.machinery.standard import TAG_LIST
from deuteron.resources.machinery.values import Invalid


@dataclass(frozen=True)
class Tags:
    cloud: Cloud
    resource: Resource

    async def show_all(self, req: Request, resp: Response, id: str) -> None:
        wire.send(resp, {"tags": await self._read(req, id)})

    async def check(self, req: Request, resp: Response, id: str, tag: str) -> None:
        _require(set(await self._read(req, id)), tag)
        resp.status = 204

    async def add_many(self, req: Request, resp: Response, id: str) -> None:
        given = await self._given(req)
        await self._edit(req, resp, id, "create", lambda old: old.union(given), "create", given)
        wire.send(resp, {"tags": given}, 200)

    async def add(self, req: Request, resp: Response, id: str, tag: str) -> None:
        given = _parse([tag])
        await self._edit(req, resp, id, "update", lambda old: old.union(given), "create", given)
        wire.send(resp, None, 201)

    async def replace(self, req: Request, resp: Response, id: str) -> None:
        given = await self._given(req)
        await self._edit(req, resp, id, "update", lambda _: set(given), "update", given)
        wire.send(resp, {"tags": given})

    async def remove(self, req: Request, resp: Response, id: str, tag: str) -> None:
        await self._edit(
            req, resp, id, "delete", lambda old: _require(old, tag) - {tag}, "delete", [tag]
        )
        resp.status = 204

    async def clear(self, req: Request, resp: Response, id: str) -> None:
        await self._edit(req, resp, id, "delete", lambda _: set(), "delete_all")
        resp.status = 204

    async def _given(self, req: Request) -> list[str]:
        body = await wire.read_json(req, self.cloud.settings.api)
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

        return await self.cloud.read(authority.caller, work)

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
            record = claim(ctx, req, resource, id_, f"{verb}_{resource.name}:tags")
            tags.edit(ctx, resource.kind, record, edit)
            if notifications.are_wanted(ctx):
                about = {"obj_resource": resource.collection, "obj_resource_id": id_}
                payload = about if named is None else {**about, "tags": named}
                notifications.post_pair(ctx, id_, f"tag.{event}", payload, payload)

        wire.result_of(resp, await self.cloud.write(req.context.authority.caller, work))


def _parse(given: object) -> list[str]:
    try:
        return list(TAG_LIST.parse(given))
    except Invalid as reason:
        raise invalid_input(str(reason)) from None


def _require(present: set[str], tag: str) -> set[str]:
    if tag not in present:
        raise NotFound("TagNotFound", f"Tag {tag} could not be found.")
    return present
