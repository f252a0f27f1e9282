"""Checks a request's body against the declaration, and returns the values that rules receive."""

from typing import Any

from deuteron.core.errors import malformed
from deuteron.core.json import Json
from deuteron.core.policy.authority import Authority
from deuteron.core.resources.declaration import AnyResource, Write
from deuteron.core.resources.values import Invalid, Type


def unwrap(name: str, body: Any) -> Json:
    if not isinstance(body, dict):
        raise malformed("Body contains invalid data")
    if body.get(name) is None:
        raise malformed(f"Unable to find '{name}' in request body")
    if not isinstance(given := body[name], dict):
        raise malformed(f"Object '{name}' contains invalid data")
    return given


def unwrap_bulk(resource: AnyResource, items: Any, most: int) -> list[Json]:
    if not items:
        raise malformed("Resources required")
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise malformed("Body contains invalid data")
    if len(items) > most:
        raise malformed(f"A bulk request takes at most {most} items, not {len(items)}")
    return [unwrap(resource.name, item) if resource.name in item else item for item in items]


def without_ignored(resource: AnyResource, given: Json, write: Write) -> Json:
    for field in resource.ignored:
        if field.name in given and write in field.write:
            parse(field.name, field.type, given[field.name])
            given = {name: value for name, value in given.items() if name != field.name}
    return given


def for_create(resource: AnyResource, given: Json, authority: Authority) -> Json:
    _check_names(resource, given)
    if not (given.keys() <= resource.creatable and given.keys() >= resource.required):
        _refuse_first_misfit(resource, given)
    values = {**resource.defaults, **_parse_all(resource, given)}
    own = authority.caller.project_id
    values["project_id"] = values.get("project_id") or values.pop("tenant_id", None) or own
    if values["project_id"] != own and not authority.may_act_for_others:
        raise malformed(
            "Specifying 'project_id' or 'tenant_id' other than the authenticated project in "
            "request requires admin or service privileges"
        )
    return values


def for_update(resource: AnyResource, given: Json) -> Json:
    _check_names(resource, given)
    for name in given:
        if Write.ON_UPDATE not in resource.fields[name].write:
            raise malformed(f"Cannot update read-only attribute {name}")
    return _parse_all(resource, given)


def parse(name: str, type_: Type, value: Any) -> Any:
    try:
        return type_.parse(value)
    except Invalid as reason:
        raise malformed(f"Invalid input for {name}. Reason: {reason}.") from None


def _refuse_first_misfit(resource: AnyResource, given: Json) -> None:
    for name in resource.fields:
        if name in given and name not in resource.creatable:
            raise malformed(f"Attribute '{name}' not allowed in POST")
        if name not in given and name in resource.required:
            raise malformed(f"Failed to parse request. Required attribute '{name}' not specified")


def _check_names(resource: AnyResource, given: Json) -> None:
    if {"project_id", "tenant_id"} <= given.keys() and given["project_id"] != given["tenant_id"]:
        raise malformed("'project_id' and 'tenant_id' do not match")
    if unknown := [name for name in given if name not in resource.fields]:
        raise malformed(f"Unrecognized attribute(s) '{', '.join(unknown)}'")


def _parse_all(resource: AnyResource, given: Json) -> Json:
    fields = resource.fields
    return {fields[n].stored_as: parse(n, fields[n].type, value) for n, value in given.items()}
