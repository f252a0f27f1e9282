"""The features' resources, each with the fields that other features add to it."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import cache
from itertools import chain

from deuteron.core.config.plugins import Plugin
from deuteron.core.registry import Registry
from deuteron.core.resources.declaration import AnyResource, ExtraFields, Resource
from deuteron.core.resources.endpoint import Endpoint


@cache
def resources(registry: Registry) -> Mapping[str, AnyResource]:
    """By collection, whether or not the config files turn them on."""
    found: dict[str, AnyResource] = {}
    for resource in registry.all(Resource):
        extra = (each.fields for each in registry.all(ExtraFields) if each.to is resource)
        found[resource.collection] = replace(
            resource,
            declared=tuple(chain(resource.declared, *extra)),
            parent=resource.parent and found[resource.parent.collection],
        )
    return found


def served_resources(registry: Registry, plugins: Collection[Plugin]) -> list[AnyResource]:
    on = (each for each in resources(registry).values() if each.plugin in (None, *plugins))
    return [resource.with_only(plugins) for resource in on]


def served_endpoints(registry: Registry, plugins: Collection[Plugin]) -> list[Endpoint]:
    return [
        replace(each, about=each.about and resources(registry)[each.about.collection])
        for each in registry.all(Endpoint)
        if each.plugin in (None, *plugins)
    ]


@cache
def secret_names(registry: Registry) -> frozenset[str]:
    fields = (field for resource in resources(registry).values() for field in resource.declared)
    return frozenset(
        field.name for field in fields if field.type.schema.get("format") == "password"
    )
