"""Every route, in one table. The application, the OpenAPI document and tests are built from it."""

from collections.abc import Awaitable, Callable, Collection, Iterator
from functools import partial
from typing import Any, NamedTuple

from deuteron.api import discovery, endpoints, explanations
from deuteron.api.creating import Creator
from deuteron.api.crud import Crud
from deuteron.api.listing import Lister
from deuteron.api.quotas import Quotas
from deuteron.api.tags import Tags
from deuteron.model.findings import Explain
from deuteron.resources import catalog, quotas
from deuteron.resources.machinery import values as v
from deuteron.resources.machinery.cloud import Cloud
from deuteron.resources.machinery.declaration import Resource, Write
from deuteron.resources.machinery.endpoint import Endpoint
from deuteron.resources.machinery.standard import TAG_LIST

Responder = Callable[..., Awaitable[None]]


class Route(NamedTuple):
    method: str
    path: str
    # Makes the responder, once there is a cloud to serve.
    bind: Callable[["Parts"], Responder]
    # The policy rule that guards it.
    rule: str | None = None
    status: int = 200
    body: v.Type | None = None
    resource: Resource | None = None


class Parts(NamedTuple):
    cloud: Cloud
    lister: Lister
    explain: Explain


def routes(features: Collection[str]) -> Iterator[Route]:
    yield Route("GET", "/", lambda _: discovery.versions)
    yield Route("GET", "/v2.0", lambda _: discovery.resources)
    yield Route("GET", "/v2.0/extensions", lambda _: partial(discovery.extensions, features))
    yield Route("GET", "/v2.0/extensions/{alias}", lambda _: partial(discovery.extension, features))
    yield Route(
        "GET",
        "/v2.0/explanations/{kind}/{name:path}",
        lambda parts: partial(explanations.show, parts.explain),
        explanations.RULE,
    )
    yield from _quota_routes()
    for resource in catalog.resources(features):
        yield from _resource_routes(resource)
        if "tags" in resource.fields:
            yield from _tag_routes(resource)
    for endpoint in catalog.endpoints(features):
        bind = partial(_to_endpoint, endpoint)
        path = f"/v2.0/{endpoint.path}"
        yield Route(endpoint.method, path, bind, endpoint.rule, endpoint.status, endpoint.body)


def _to_endpoint(endpoint: Endpoint, parts: Parts) -> Responder:
    return endpoints.Responder(parts.cloud, endpoint).respond


def _quota_routes() -> Iterator[Route]:
    def to(method: Responder, *first: Any) -> Callable[[Parts], Responder]:
        return lambda parts: partial(method, Quotas(parts.cloud), *first)

    path = "/v2.0/quotas/{project_id}"
    body = v.object_of({"quota": v.object_of({}, quotas.SETTABLE)})
    yield Route("GET", "/v2.0/quotas", to(Quotas.show_all), "get_quota")
    for key in ("tenant", "project"):
        yield Route("GET", f"/v2.0/quotas/{key}", to(Quotas.whose, key))
    yield Route("GET", path, to(Quotas.show, quotas.limits), "get_quota")
    yield Route("GET", f"{path}/default", to(Quotas.show, quotas.defaults), "get_quota")
    yield Route("GET", f"{path}/details", to(Quotas.show_details), "get_quota")
    yield Route("PUT", path, to(Quotas.update), "update_quota", body=body)
    yield Route("DELETE", path, to(Quotas.reset), "delete_quota", 204)


def _resource_routes(resource: Resource) -> Iterator[Route]:
    def to(method: Responder, *first: Any) -> Callable[[Parts], Responder]:
        return lambda parts: partial(method, Crud(parts.cloud, resource), *first)

    route, rule = partial(Route, resource=resource), resource.rule
    under = f"{resource.under.path}/{{id}}/" if resource.under else ""
    many = f"/v2.0/{under}{resource.path}"
    one = many + ("/{child}" if under else "/{id}")
    yield route("GET", many, lambda parts: partial(parts.lister.list, resource), rule("get"))
    yield route("GET", one, to(Crud.show), rule("get"))
    if resource.create:
        body = resource.body(Write.ON_CREATE)
        yield route(
            "POST",
            many,
            lambda parts: Creator(parts.cloud, resource).create,
            rule("create"),
            201,
            body,
        )
    if resource.update:
        body = resource.body(Write.ON_UPDATE)
        yield route("PUT", one, to(Crud.update), rule("update"), 200, body)
    if resource.delete:
        yield route("DELETE", one, to(Crud.delete), rule("delete"), 204)
    for action in resource.actions:
        yield route(
            "PUT", f"{one}/{action.name}", to(Crud.act, action), action.name, 200, action.body
        )


def _tag_routes(resource: Resource) -> Iterator[Route]:
    def to(method: Responder) -> Callable[[Parts], Responder]:
        return lambda parts: partial(method, Tags(parts.cloud, resource))

    many = f"/v2.0/{resource.path}/{{id}}/tags"
    one, listed = f"{many}/{{tag:path}}", v.open_object_of({"tags": TAG_LIST})
    for method, path, responder, verb, status, body in (
        ("GET", many, Tags.show_all, "get", 200, None),
        ("GET", one, Tags.check, "get", 204, None),
        ("POST", many, Tags.add_many, "create", 200, listed),
        ("PUT", many, Tags.replace, "update", 200, listed),
        ("PUT", one, Tags.add, "update", 201, None),
        ("DELETE", one, Tags.remove, "delete", 204, None),
        ("DELETE", many, Tags.clear, "delete", 204, None),
    ):
        rule = f"{verb}_{resource.name}:tags"
        yield Route(method, path, to(responder), rule, status, body, resource)
