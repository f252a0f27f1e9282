"""The OpenAPI document, from the routes and the declarations."""

import re
from collections.abc import Collection
from importlib.metadata import version

from deuteron.core.api.routes import Route, routes
from deuteron.core.config.plugins import Plugin
from deuteron.core.json import Json
from deuteron.core.registry import Registry
from deuteron.core.resources import catalog
from deuteron.core.resources import values as v
from deuteron.core.resources.declaration import AnyResource

_STRING = {"type": "string"}
_ERROR = v.object_of(
    {"NeutronError": v.object_of(dict.fromkeys(("type", "message", "detail"), v.text(4096)))}
)


def document(registry: Registry, plugins: Collection[Plugin]) -> Json:
    paths: dict[str, Json] = {}
    for route in routes(registry, plugins):
        paths.setdefault(route.path.replace(":path", ""), {})[route.method.lower()] = _operation(
            route
        )
    schemas = {
        resource.name: _schema(resource) for resource in catalog.served_resources(registry, plugins)
    }
    token = {"type": "apiKey", "in": "header", "name": "X-Auth-Token"}
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "Deuteron: OpenStack Networking API v2.0",
            "version": version("deuteron"),
        },
        "paths": paths,
        "components": {
            "schemas": {**schemas, "error": _ERROR.schema},
            "securitySchemes": {"token": token},
        },
        "security": [{"token": []}],
    }


def _schema(resource: AnyResource) -> Json:
    """Policy and `fields` may leave out any property."""
    shown = (name for name in resource.fields if name in resource.sources or name in resource.fills)
    return {"type": "object", "properties": {n: resource.fields[n].type.schema for n in shown}}


def _operation(route: Route) -> Json:
    names = re.findall(r"{(\w+)", route.path)
    parameters = [{"name": n, "in": "path", "required": True, "schema": _STRING} for n in names]
    success: Json = {"description": "Done"}
    if (resource := route.resource) and re.search(rf"/{resource.path}(/{{\w+}})?$", route.path):
        is_one = route.path.endswith("}")
        is_list = route.method == "GET" and not is_one
        item = _reference(resource.name)
        wrapped = (
            {resource.collection: {"type": "array", "items": item}}
            if is_list
            else {resource.name: item}
        )
        if route.status != 204:
            success |= _content({"type": "object", "properties": wrapped})
        if route.method == "GET":
            parameters += _query(resource, is_list)
        elif route.method == "POST":
            parameters.append({"name": "Idempotency-Key", "in": "header", "schema": _STRING})
        elif is_one:
            parameters.append({"name": "If-Match", "in": "header", "schema": _STRING})
    failure = {"description": "Refused", **_content(_reference("error"))}
    operation = {
        "parameters": parameters,
        "responses": {str(route.status): success, "default": failure},
    }
    if route.body:
        operation["requestBody"] = {"required": True, **_content(route.body.schema)}
    return operation | ({"x-policy-rule": route.rule} if route.rule else {})


def _query(resource: AnyResource, is_list: bool) -> list[Json]:
    def many(schema: Json) -> Json:
        return {"type": "array", "items": schema}

    schemas = {"fields": many(_STRING)}
    if is_list:
        for name, field in resource.filterable.items():
            is_plain = field.type.schema.get("type") in ("boolean", "integer", "string")
            schemas[name] = many(field.type.schema if is_plain else _STRING)
        schemas |= {
            "sort_key": many({"enum": [*resource.sortable]}),
            "sort_dir": many({"enum": ["asc", "desc"]}),
            "limit": v.NON_NEGATIVE.schema,
            "marker": _STRING,
            "page_reverse": v.BOOLEAN.schema,
        }
    return [{"name": name, "in": "query", "schema": schema} for name, schema in schemas.items()]


def _reference(name: str) -> Json:
    return {"$ref": f"#/components/schemas/{name}"}


def _content(schema: Json) -> Json:
    return {"content": {"application/json": {"schema": schema}}}
