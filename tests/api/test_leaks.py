"""To an outsider, another project's resource is like one that does not exist."""

import json
import re
from urllib.parse import urlencode

import pytest

from harness.personas import ROLES, Persona
from harness.world import RESOURCES, ROUTES, World, is_crud, key_of, sample_of, unknown_id

MANAGER = {"X-Roles": ROLES["manager"]}
ANY_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
PRIVATE = [r for r in RESOURCES.values() if r.parent or "project_id" in r.sources]


@pytest.fixture(scope="module")
def victim(full_lab):
    with World(full_lab) as world:
        world.secrets = {getattr(world, resource.name) for resource in PRIVATE}
        before = world.state()
        yield world
        assert world.state() == before


def answer(world, method, path, body=None):
    reply = world.admin.request(method, path, body, MANAGER)
    return reply.status, ANY_UUID.sub("ID", json.dumps(reply.body))


def holding(schema, id_, present=None):
    """For each place where the schema takes an id, `present` with this id there."""
    if schema.get("format") == "uuid":
        yield id_
    for choice in schema.get("anyOf", ()):
        yield from holding(choice, id_, present)
    if "items" in schema:
        yield from ([item] for item in holding(schema["items"], id_, (present or [None])[0]))
    for name, inner in schema.get("properties", {}).items():
        for value in holding(inner, id_, (present or {}).get(name)):
            yield {**(present or {}), name: value}


@pytest.mark.parametrize(
    "route", [r for r in ROUTES if r.body and any(holding(r.body.schema, "x"))], ids=key_of
)
def test_a_body_cannot_name_what_is_another_projects(new_world, victim, route):
    world = new_world()
    method, path, body, *_ = world.request_for(route)
    for place, _ in enumerate(holding(route.body.schema, "", body)):
        missing = list(holding(route.body.schema, unknown_id(), body))[place]
        expected = answer(world, method, path, missing)
        for secret in victim.secrets if expected[0] >= 400 else ():
            foreign = list(holding(route.body.schema, secret, body))[place]
            assert answer(world, method, path, foreign) == expected, foreign
        if expected[0] < 400:
            # The id is ignored or merely stored. Either way, nothing is looked up.
            world = new_world()
            method, path, body, *_ = world.request_for(route)


def test_a_path_cannot_name_what_is_another_projects(new_world, victim):
    world = new_world()
    for route in ROUTES:
        subject = next((r for r in PRIVATE if f"/{r.path}/{{id}}" in route.path), None)
        if subject:
            with World(world.lab) as own:
                body = own.request_for(route).body if route.body else None
            template = route.path.replace("{id}", "ID")
            template = re.sub("{.*?}", unknown_id(), template)
            foreign, missing = (
                answer(world, route.method, template.replace("ID", id_), body)
                for id_ in (getattr(victim, subject.name), unknown_id())
            )
            assert foreign == missing, key_of(route)
            assert foreign[0] == 404, key_of(route)


@pytest.mark.parametrize(
    "route",
    [r for r in ROUTES if is_crud(r) and r.resource.under and r.path.endswith("}")],
    ids=key_of,
)
def test_a_child_is_reached_only_through_its_own_parent(new_world, victim, route):
    world, resource = new_world(), route.resource
    method, path, body, *_ = world.request_for(route)
    foreign = f"{world.collection(resource)}/{getattr(victim, resource.name)}"
    for roles in (ROLES["manager"], ROLES["admin"]):
        assert world.admin.request(method, foreign, body, {"X-Roles": roles}).status == 404
    listed = world.admin.get(world.collection(resource))
    assert [item["id"] for item in listed] == [getattr(world, resource.name)]
    assert world.admin.request(method, path, body).status == route.status


@pytest.mark.parametrize("resource", [r for r in PRIVATE if not r.parent], ids=lambda r: r.path)
def test_no_query_shows_what_is_another_projects(new_world, victim, resource):
    world, item = new_world(), victim.shown(resource.name)
    queries = [{name: value} for name, value in item.items() if name in resource.filterable]
    queries += [{"fields": name} for name in item]
    queries += [{"sort_key": name, "sort_dir": "desc", "limit": 99} for name in resource.sortable]
    for query in queries:
        reply = world.admin.request("GET", f"{resource.path}?{urlencode(query)}", None, MANAGER)
        assert reply.status in (200, 400, 403), query
        shown = json.dumps(reply.body) if reply.status == 200 else ""
        assert not [id_ for id_ in (*victim.secrets, victim.project) if id_ in shown], query
    foreign, missing = (
        answer(world, "GET", f"{resource.path}?limit=1&marker={id_}")
        for id_ in (getattr(victim, resource.name), unknown_id())
    )
    assert foreign == missing
    assert foreign[0] == (200 if resource.forgives_markers else 404)


@pytest.mark.parametrize("resource", PRIVATE, ids=lambda r: r.path)
def test_a_hidden_field_cannot_be_guessed_through_a_list(victim, resource):
    reply = victim.admin.request("GET", victim.path(resource), None, MANAGER)
    whole, path = victim.shown(resource.name), victim.collection(resource)
    for name in whole.keys() - reply.body.get(resource.name, whole).keys():
        assert answer(victim, "GET", f"{victim.path(resource)}?fields={name}") == (
            200,
            json.dumps({resource.name: {}}),
        )
        if name in resource.filterable and whole[name] is not None:
            assert answer(victim, "GET", f"{path}?{urlencode({name: whole[name]})}")[0] == 403
        if name in resource.sortable:
            assert answer(victim, "GET", f"{path}?sort_key={name}&sort_dir=asc")[0] == 403
    assert reply.status == (200 if Persona("manager", True) in sample_of(resource).read else 404)
