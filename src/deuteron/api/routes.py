"""Every route, in one table."""

from collections.abc import Awaitable, Callable, Iterator
from typing import NamedTuple

from deuteron.api import discovery
from deuteron.api.crud import Crud
from deuteron.api.quotas import Quotas
from deuteron.resources import catalog
from deuteron.resources.machinery.cloud import Cloud


class Route(NamedTuple):
    method: str
    path: str
    responder: Callable[..., Awaitable[None]]


def routes(cloud: Cloud) -> Iterator[Route]:
    yield Route("GET", "/", discovery.versions)
    yield Route("GET", "/v2.0", discovery.resources)
    yield Route("GET", "/v2.0/extensions", discovery.extensions)
    yield Route("GET", "/v2.0/extensions/{alias}", discovery.extension)
    yield Route("GET", "/v2.0/quotas/{project_id}", Quotas(cloud).show)
    for resource in catalog.RESOURCES:
        crud, path = Crud(cloud, resource), f"/v2.0/{resource.path}"
        yield Route("GET", path, crud.list)
        yield Route("GET", f"{path}/{{id}}", crud.show)
        if resource.create:
            yield Route("POST", path, crud.create)
        if resource.update:
            yield Route("PUT", f"{path}/{{id}}", crud.update)
        if resource.delete:
            yield Route("DELETE", f"{path}/{{id}}", crud.delete)
