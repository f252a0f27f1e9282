"""What a client asks before anything else: versions, resources and extensions."""

from falcon.asgi import Request, Response

from deuteron.core.api import json_io
from deuteron.core.errors import NotFound
from deuteron.core.json import Json
from deuteron.core.registry import Registry
from deuteron.core.resources.declaration import Resource
from deuteron.core.resources.extensions import Extension, advertised
from deuteron.core.runner import TransactionRunner


async def versions(req: Request, resp: Response) -> None:
    version = {"id": "v2.0", "status": "CURRENT", "links": _self(f"{req.context.root}/v2.0/")}
    json_io.send(resp, {"versions": [version]})


async def resources(registry: Registry, req: Request, resp: Response) -> None:
    listed = [
        {
            "name": resource.name,
            "collection": resource.collection,
            "links": _self(f"{req.context.root}/v2.0/{resource.path}"),
        }
        for resource in registry.all(Resource)
        if resource.is_core
    ]
    json_io.send(resp, {"resources": listed})


async def extensions(runner: TransactionRunner, _req: Request, resp: Response) -> None:
    json_io.send(resp, {"extensions": [*map(_extension, _advertised(runner).values())]})


async def extension(runner: TransactionRunner, _req: Request, resp: Response, alias: str) -> None:
    if (found := _advertised(runner).get(alias)) is None:
        raise NotFound("HTTPNotFound", f"Extension with alias {alias} does not exist")
    json_io.send(resp, {"extension": _extension(found)})


def _advertised(runner: TransactionRunner) -> dict[str, Extension]:
    return advertised(runner.settings.registry, runner.settings.plugins, runner.nb_schema())


def _extension(about: Extension) -> Json:
    alias, name, description, *_ = about
    # Clients expect a date here, and none acts on it.
    updated = "2026-01-01T00:00:00-00:00"
    return {
        "alias": alias,
        "name": name,
        "description": description,
        "updated": updated,
        "links": [],
    }


def _self(url: str) -> list[Json]:
    return [{"rel": "self", "href": url}]
