"""Every route, in one table. The application, the OpenAPI document and tests are built from it."""

from collections.abc import Awaitable, Callable, Collection, Iterator
from functools import partial
from typing import Any, NamedTuple

from deuteron.core.api import discovery, endpoints, purges
from deuteron.core.api.create import create
from deuteron.core.api.crud import Crud
from deuteron.core.api.diagnoses import TRACE_BODY, Diagnoses
from deuteron.core.api.listing import Lister
from deuteron.core.api.quotas import Quotas
from deuteron.core.api.tags import Tags
from deuteron.core.config.plugins import Plugin
from deuteron.core.registry import Registry
from deuteron.core.resources import catalog, quotas
from deuteron.core.resources import values as v
from deuteron.core.resources.declaration import AnyResource, Write
from deuteron.core.resources.endpoint import Endpoint
from deuteron.core.resources.standard import TAG_LIST
from deuteron.core.runner import TransactionRunner

Responder = Callable[..., Awaitable[None]]


class Route(NamedTuple):
    method: str
    path: str
    # Makes the responder, once a worker has its parts.
    bind: Callable[["Parts"], Responder]
    # The policy rule that guards it.
    rule: str | None = None
    status: int = 200
    body: v.Type | None = None
    resource: AnyResource | None = None


class Parts(NamedTuple):
    runner: TransactionRunner
    lister: Lister
    diagnoses: Diagnoses


def routes(registry: Registry, plugins: Collection[Plugin]) -> Iterator[Route]:
    yield Route("GET", "/", lambda _: discovery.versions)
    yield Route("GET", "/v2.0", lambda _: partial(discovery.resources, registry))
    yield Route(
        "GET", "/v2.0/extensions", lambda parts: partial(discovery.extensions, parts.runner)
    )
    yield Route(
        "GET", "/v2.0/extensions/{alias}", lambda parts: partial(discovery.extension, parts.runner)
    )
    yield Route(
        "GET",
        "/v2.0/explanations/{kind}/{name:path}",
        lambda parts: parts.diagnoses.explain,
        "get_own_explanation",
    )
    yield Route(
        "POST", "/v2.0/traces", lambda p: p.diagnoses.trace, "create_own_trace", body=TRACE_BODY
    )
    yield Route("GET", "/v2.0/checks", lambda parts: parts.diagnoses.checks, "get_checks")
    yield Route(
        "GET", "/v2.0/ovn-rows/{kind}/{name}", lambda p: p.diagnoses.ovn_rows, "get_ovn_rows"
    )
    yield from _quota_routes(registry)
    yield from _purge_routes()
    for resource in catalog.served_resources(registry, plugins):
        yield from _resource_routes(resource)
        if "tags" in resource.fields:
            yield from _tag_routes(resource)
    for endpoint in catalog.served_endpoints(registry, plugins):
        bind = partial(_to_endpoint, endpoint)
        path = f"/v2.0/{endpoint.path}"
        yield Route(endpoint.method, path, bind, endpoint.rule, endpoint.status, endpoint.body)


def _to_endpoint(endpoint: Endpoint, parts: Parts) -> Responder:
    return endpoints.Responder(parts.runner, endpoint).respond


def _purge_routes() -> Iterator[Route]:
    def to(responder: Responder) -> Callable[[Parts], Responder]:
        return lambda parts: partial(responder, parts.runner)

    yield Route("GET", purges.PATH, to(purges.show), purges.SHOW_RULE)
    yield Route("DELETE", purges.PATH, to(purges.delete), purges.DELETE_RULE)


def _quota_routes(registry: Registry) -> Iterator[Route]:
    def to(method: Responder, *first: Any) -> Callable[[Parts], Responder]:
        return lambda parts: partial(method, Quotas(parts.runner), *first)

    path = "/v2.0/quotas/{project_id}"
    body = v.object_of({"quota": v.object_of({}, quotas.settable(registry))})
    yield Route("GET", "/v2.0/quotas", to(Quotas.show_all), "get_quota")
    for key in ("tenant", "project"):
        yield Route("GET", f"/v2.0/quotas/{key}", to(Quotas.whose, key))
    yield Route("GET", path, to(Quotas.show, quotas.limits), "get_quota")
    yield Route("GET", f"{path}/default", to(Quotas.show, quotas.defaults), "get_quota")
    yield Route("GET", f"{path}/details", to(Quotas.show_details), "get_quota")
    yield Route("PUT", path, to(Quotas.update), "update_quota", body=body)
    yield Route("DELETE", path, to(Quotas.reset), "delete_quota", 204)


def _resource_routes(resource: AnyResource) -> Iterator[Route]:
    def to(method: Responder, *first: Any) -> Callable[[Parts], Responder]:
        return lambda parts: partial(method, Crud(parts.runner, resource), *first)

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
            lambda parts: partial(create, parts.runner, resource),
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


def _tag_routes(resource: AnyResource) -> Iterator[Route]:
    def to(method: Responder) -> Callable[[Parts], Responder]:
        return lambda parts: partial(method, Tags(parts.runner, resource))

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
