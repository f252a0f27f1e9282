"""Quotas are addressed by project, and have routes of their own."""

from collections.abc import Callable
from dataclasses import dataclass

from falcon.asgi import Request, Response

from deuteron.core.api import bodies, json_io
from deuteron.core.errors import Forbidden, malformed
from deuteron.core.resources import quotas
from deuteron.core.resources import values as v
from deuteron.core.resources.context import Context
from deuteron.core.runner import TransactionRunner


@dataclass(frozen=True)
class Quotas:
    runner: TransactionRunner

    async def show_all(self, req: Request, resp: Response) -> None:
        authority = req.context.authority
        authority.require("get_quota", {"project_id": authority.caller.project_id})
        found = await self.runner.read(authority.caller, quotas.customised)
        json_io.send(
            resp, {"quotas": [item for item in found if authority.allows("get_quota", item)]}
        )

    async def whose(self, key: str, req: Request, resp: Response) -> None:
        json_io.send(resp, {key: {f"{key}_id": req.context.authority.caller.project_id}})

    async def show(
        self, view: Callable[[Context, str], object], req: Request, resp: Response, project_id: str
    ) -> None:
        authority = req.context.authority
        if project_id != authority.caller.project_id:
            authority.require("get_quota", {"project_id": project_id})
        found = await self.runner.read(authority.caller, lambda ctx: view(ctx, project_id))
        json_io.send(resp, {"quota": found})

    async def show_details(self, req: Request, resp: Response, project_id: str) -> None:
        """What another project uses is for admins, whatever `get_quota` says."""
        caller = req.context.authority.caller
        if project_id != caller.project_id and not caller.is_admin:
            reason = "Only admin is authorized to access quotas for another project"
            raise Forbidden("AdminRequired", f"User does not have admin privileges: {reason}.")
        await self.show(quotas.details, req, resp, project_id)

    async def update(self, req: Request, resp: Response, project_id: str) -> None:
        authority = req.context.authority
        authority.require("update_quota", {"project_id": project_id})
        bodies.parse("project_id", v.TEXT, project_id)
        given = bodies.unwrap("quota", await json_io.read_json(req, self.runner.settings.api))
        settable = quotas.settable(self.runner.settings.registry)
        if unknown := [name for name in given if name not in settable]:
            raise malformed(f"Unrecognized attribute(s) '{', '.join(unknown)}'")
        values = {name: bodies.parse(name, settable[name], given[name]) for name in given}
        written = await self.runner.write(
            authority.caller, lambda c: quotas.update(c, project_id, values)
        )
        json_io.send(resp, {"quota": written.result})

    async def reset(self, req: Request, resp: Response, project_id: str) -> None:
        authority = req.context.authority
        authority.require("delete_quota", {"project_id": project_id})
        await self.runner.write(authority.caller, lambda ctx: quotas.reset(ctx, project_id))
        resp.status = 204
