"""Odd values in every place of every request."""

import re

import pytest

from harness.personas import ROLES
from harness.world import ROUTES, is_crud, is_tagging, key_of

ODD_VALUES = (
    *(None, True, -1, 2**70, 1.5, "", "\0", "x" * 5000, "fe80::1%a", "١٢", "9" * 5000),
    *([], [None], [[]], [{}], [{"ip_address": 5}], {}, {"a": "\0"}),
)

ODD_TEXTS = ("%00", "%ff", "a=b", "'%20OR%201", "9" * 30, "true", "0001-01-01T00:00+05:00")
ADMIN = {"X-Roles": ROLES["admin"]}
REFUSALS = (400, 404, 409)
# One resource's tags stand for all.
ROUTES = [route for route in ROUTES if not is_tagging(route) or "/networks/" in route.path]


def spoiled(schema, valid):
    """Copies of the valid value, each with an odd one in one place."""
    yield from ODD_VALUES
    schema = schema.get("anyOf", [schema])[0]
    if "items" in schema:
        yield from ([item] for item in spoiled(schema["items"], (valid or [None])[0]))
    for name, inner in schema.get("properties", {}).items():
        for value in spoiled(inner, (valid or {}).get(name)):
            yield {**(valid or {}), name: value}


@pytest.mark.parametrize("route", [route for route in ROUTES if route.body], ids=key_of)
def test_no_body_fails_the_server_or_half_happens(new_world, route):
    world = new_world()
    method, path, valid, status, _ = world.request_for(route)
    refused = []
    for body in spoiled(route.body.schema, valid):
        reply = world.admin.request(method, path, body)
        # Not even an admin may give a mirror to a project that does not own its port.
        is_foreign = reply.status == 403 and "PortDoesNotBelongToTenant" in str(reply.body)
        assert is_foreign or reply.status in (status, *REFUSALS), (body, reply.body)
        if reply.status >= 400:
            refused.append(body)
        elif method == "POST" and is_crud(route):
            (made,) = reply.body.values()
            for item in made if isinstance(made, list) else [made]:
                world.admin.delete(f"{path}/{item['id']}")
    before = world.state()
    # Every fifth still meets each place in the body.
    for body in refused[::5]:
        if world.admin.request(method, path, body).status < 400:
            # What an accepted request has changed since can make this one valid.
            before = world.state()
    assert refused
    assert world.state() == before


@pytest.mark.parametrize("route", [r for r in ROUTES if r.method == "GET"], ids=key_of)
def test_no_query_fails_the_server(new_world, route):
    world = new_world()
    path = world.request_for(route).path
    names = ["limit", "marker", "fields", "page_reverse", "id"]
    if is_crud(route) and not route.path.endswith("}"):
        names += route.resource.fields
    for name in names:
        queries = [f"{name}={text}" for text in ("", *ODD_TEXTS)]
        for query in (*queries, f"sort_key={name}&sort_dir=desc"):
            status = world.admin.request("GET", f"{path}?limit=1&{query}", None, ADMIN).status
            assert status in (route.status, *REFUSALS), query


def test_no_path_fails_the_server(new_world):
    world = new_world()
    for route in (route for route in ROUTES if "{" in route.path):
        for text in (*ODD_TEXTS, "x" * 300):
            path = re.sub("{.*?}", text, route.path)
            status = world.admin.request(route.method, path, route.body and {}, ADMIN).status
            assert status in (route.status, *REFUSALS), (route.method, path)


def test_a_null_leaves_a_port_as_trusted_as_its_profile_says(new_world):
    project = new_world().admin
    port = project.port(project.network(), trusted=True)
    port = project.update(f"ports/{port['id']}", trusted=None)
    assert (port["trusted"], port["binding:profile"]) == (True, {"trusted": True})
