"""What a client asks before anything else: versions, resources and extensions."""

from collections.abc import Collection

from falcon.asgi import Request, Response

from deuteron.api import wire
from deuteron.model.errors import NotFound
from deuteron.resources import catalog
from deuteron.resources.extensions import advertised
from deuteron.resources.machinery.context import Json


async def versions(req: Request, resp: Response) -> None:
    version = {"id": "v2.0", "status": "CURRENT", "links": _self(f"{req.context.root}/v2.0/")}
    wire.send(resp, {"versions": [version]})


async def resources(req: Request, resp: Response) -> None:
    listed = [
        {
            "name": resource.name,
            "collection": resource.collection,
            "links": _self(f"{req.context.root}/v2.0/{resource.path}"),
        }
        for resource in catalog.CORE
    ]
    wire.send(resp, {"resources": listed})


async def extensions(features: Collection[str], _req: Request, resp: Response) -> None:
    wire.send(resp, {"extensions": [_extension(*entry) for entry in advertised(features).items()]})


async def extension(features: Collection[str], _req: Request, resp: Response, alias: str) -> None:
    if (found := advertised(features).get(alias)) is None:
        raise NotFound("HTTPNotFound", f"Extension with alias {alias} does not exist")
    wire.send(resp, {"extension": _extension(alias, found)})


def _extension(alias: str, about: tuple[str, str]) -> Json:
    name, description = about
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
