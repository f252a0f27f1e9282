"""Every route, as every kind of caller."""

import json
import uuid

import pytest

from deuteron.core.policy.defaults import all_rules
from deuteron.core.resources import catalog
from deuteron.registry import REGISTRY
from harness.personas import ANYONE, SERVICES
from harness.world import RESOURCES, ROUTES, is_crud, is_tagging, key_of, sample_of

# It is checked after policy, so a 412 shows a caller's right and leaves the sample for the next.
STALE = {"If-Match": "revision_number=-1"}


def send(world, request, persona, headers=None):
    body = request.body
    if request.method == "POST" and not persona.is_of_the_project:
        for name in (body or {}).keys() & RESOURCES.keys():
            if "id" not in body[name] and "project_id" in RESOURCES[name].fields:
                body = {name: {**body[name], "project_id": world.project}}
    headers = {**persona.headers(world.project, uuid.uuid4().hex), **(headers or {})}
    return world.admin.request(request.method, request.path, body, headers)


def subject_of(route):
    """The resource that the path names."""
    if route.path.endswith("{child}") and route.resource:
        return route.resource
    return next((r for r in RESOURCES.values() if f"/{r.path}/{{id}}" in route.path), None)


def refusals(route, persona):
    subject = subject_of(route)
    if route.method == "POST" and is_crud(route):
        # Naming another project is a malformed request. A parent may be out of sight.
        is_posing = not persona.is_of_the_project and persona not in SERVICES
        return {400} if is_posing else {403, 404} if subject else {403}
    if "_own_" in (route.rule or ""):
        # Another project may ask, and does not find ours.
        return {403} if persona.is_of_the_project else {403, 404}
    if subject is None:
        return {403}
    return {403} if persona in sample_of(subject).read else {404}


def check_refused(route, world, request, persona):
    reply = send(world, request, persona)
    if reply.status == 200 and route.method == "GET" and not route.path.endswith("}"):
        assert not is_tagging(route), persona
        (items,) = reply.body.values()
        assert isinstance(items, list), persona
        if route.resource and not route.resource.parent:
            assert getattr(world, route.resource.name) not in json.dumps(items), persona
        else:
            assert items == [], persona
    else:
        assert reply.status in refusals(route, persona), (persona, reply.body)


@pytest.mark.parametrize("route", ROUTES, ids=key_of)
def test_only_those_with_a_right_get_through(new_world, route):
    world = new_world()
    request = world.request_for(route)
    before = world.state()
    for persona in sorted(ANYONE - request.who):
        check_refused(route, world, request, persona)
    assert world.state() == before

    # The weakest comes last, and makes the change.
    *others, last = sorted(request.who, key=lambda p: (p.role != "admin", p))
    for persona in (*others, last):
        reply = send(world, request, persona, None if persona is last else STALE)
        if reply.status == 412 and persona is not last:
            continue
        assert reply.status == request.status, (persona, reply.body)
        if route.method == "GET" and is_crud(route):
            assert getattr(world, route.resource.name) in json.dumps(reply.body), persona
        if route.method != "GET" and persona is not last:
            world = new_world()
            request = world.request_for(route)


def test_every_rule_that_is_enforced_is_registered():
    first_uses = {r.first_use.rule for r in RESOURCES.values() if r.first_use}
    assert ({route.rule for route in ROUTES if route.rule} | first_uses) - all_rules(
        REGISTRY
    ).defaults.keys() == set()


def test_every_rule_for_an_attribute_names_one():
    """A misspelt one would guard nothing."""
    for resource in RESOURCES.values():
        actions = {resource.rule(verb) for verb in ("create", "get", "update", "delete")}
        guarded = {
            name.partition(":")[2]
            for name in all_rules(REGISTRY).defaults
            if name.partition(":")[0] in actions
        }
        # With those of plug-ins that need a newer OVN.
        fields = catalog.resources(REGISTRY)[resource.collection].fields.keys()
        unknown = {a for a in guarded if not {a, a.rpartition(":")[0]} & fields}
        assert unknown <= {""}, resource.name


def test_every_route_has_a_rule_but_those_of_discovery():
    unguarded = {route.path.removeprefix("/v2.0") for route in ROUTES if not route.rule}
    discovery = {"/", "", "/extensions", "/extensions/{alias}"}
    assert unguarded == {*discovery, "/quotas/tenant", "/quotas/project"}
