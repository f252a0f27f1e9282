"""Lists or deletes all of a project's resources, as `deuteron purge` does."""

from collections.abc import Callable
from functools import partial

from falcon.asgi import Request, Response

from deuteron.core.api import json_io
from deuteron.core.resources import purge
from deuteron.core.resources.context import Context
from deuteron.core.runner import TransactionRunner

PATH = "/v2.0/project-resources/{project_id}"
SHOW_RULE, DELETE_RULE = "get_project_resources", "delete_project_resources"

# Well within a proxy's patience. The client repeats the request for the rest.
_SECONDS = 20


async def show(runner: TransactionRunner, req: Request, resp: Response, project_id: str) -> None:
    authority = req.context.authority
    authority.require(SHOW_RULE, {"project_id": project_id})
    survey = partial(purge.survey, project_id=project_id)
    json_io.send(resp, await runner.read(authority.caller, survey))


async def delete(runner: TransactionRunner, req: Request, resp: Response, project_id: str) -> None:
    authority = req.context.authority
    authority.require(DELETE_RULE, {"project_id": project_id})

    async def write(work: Callable[[Context], object]) -> object:
        return json_io.result_of(resp, await runner.write(authority.caller, work))

    read = partial(runner.read, authority.caller)
    outcome = await purge.purge(read, write, project_id, seconds=_SECONDS)
    json_io.send(resp, {"purge": outcome.as_json()})
