import json

import pytest

from deuteron.resources.catalog import RESOURCES
from tests.support.project import refusal

ODD_VALUES = (
    *(None, True, -1, 2**70, 1.5, "", "\0", "x" * 5000, "fe80::1%a", "١٢", "9" * 5000),
    *([], [None], [[]], [{}], [{"ip_address": 5}], {}, {"a": "\0"}),
)


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        (b"\xff\xfe", 400, "invalid data"),
        (b'{"network": {"name": "\\ud800"}}', 400, "invalid data"),
        (b"[" * 100_000, 400, "invalid data"),
        (b'{"network": {"name": ' + b"[" * 40 + b"]" * 40 + b"}}", 400, "nested more than 32"),
        (json.dumps({"networks": [{}] * 1001}).encode(), 400, "at most 1000"),
        (json.dumps({"networks": [{}, {"mtu": 9000}]}).encode(), 400, "MTU is too big"),
        (b" " * (2 * 1024 * 1024 + 1), 413, "exceeds 2097152 bytes"),
    ],
    ids=["binary", "surrogate", "unclosed", "deep", "long bulk", "bad bulk", "oversized"],
)
def test_a_bad_body_names_its_cause_and_changes_nothing(project, body, status, cause):
    reply = project.request("POST", "networks", body)
    assert reply.status == status
    assert reply.body["NeutronError"].keys() == {"type", "message", "detail"}
    assert cause in reply.body["NeutronError"]["message"]
    assert project.get("networks", project_id=project.id) == []


def test_a_body_without_a_length_is_limited_too(project):
    project._connection.request("POST", "/v2.0/networks", iter([b" " * 1024 * 1024] * 2 + [b"  "]))
    assert project._connection.getresponse().status == 413


@pytest.mark.warns("Refusing to bind")
def test_no_value_of_any_field_fails_the_server_or_half_happens(project):
    network, group = project.network("10.0.0.0/16"), project.create("security-groups")
    bases = {
        "networks": {},
        "subnets": {"network_id": network["id"], "ip_version": 4, "cidr": "10.1.0.0/24"},
        "ports": {"network_id": network["id"]},
        "security-groups": {},
        "security-group-rules": {"security_group_id": group["id"], "direction": "ingress"},
    }
    for resource in (resource for resource in RESOURCES if resource.path in bases):
        path, base = resource.path, bases[resource.path]
        odd = [{n: value} for n, f in resource.fields.items() if f.write for value in ODD_VALUES]
        before = project.get(path, project_id=project.id, fields="id")
        for values in odd:
            reply = project.request("POST", path, {resource.name: {**base, **values}})
            assert reply.status in (201, 400, 404, 409), (values, reply.body)
            if reply.status == 201:
                project.delete(f"{path}/{reply.body[resource.name]['id']}")
        assert project.get(path, project_id=project.id, fields="id") == before
        if resource.update:
            item = project.create(path, base)
            for values in odd:
                reply = project.request("PUT", f"{path}/{item['id']}", {resource.name: values})
                assert reply.status in (200, 400, 404, 409), (values, reply.body)
                now = project.get(f"{path}/{item['id']}")
                assert reply.status == 200 or now == item
                item = now


@pytest.mark.parametrize("resource", RESOURCES, ids=lambda resource: resource.path)
def test_no_filter_or_order_fails_the_server(project, resource):
    for name in (*resource.fields, "limit", "marker", "fields", "page_reverse"):
        for value in (
            "",
            "%00",
            "%ff",
            "a=b",
            "'%20OR%201",
            "9" * 30,
            "true",
            "0001-01-01T00:00+05:00",
        ):
            query = f"{name}={value}&limit=1"
            assert project.request("GET", f"{resource.path}?{query}").status in (200, 400, 404), (
                query
            )
        query = f"sort_key={name}&sort_dir=desc&limit=1"
        assert project.request("GET", f"{resource.path}?{query}").status in (200, 400), query


def test_a_long_url_gets_the_414_that_makes_horizon_split_it(project):
    assert refusal(project.get, "ports", id=["x" * 36] * 500).status == 414


@pytest.mark.warns("Refusing to bind")
def test_users_text_stays_text(lab, project):
    name = '\'); DROP TABLE ports; -- "{}" 🦆'
    network = project.network(name=name)
    assert [found["id"] for found in project.get("networks", name=name)] == [network["id"]]
    assert refusal(project.port, network, {"binding:host_id": "one,two"}).status == 400
    project.port(network, {"binding:host_id": "a\n2026 ERROR forged\x1b[2J"})
    assert "host a\\n2026 ERROR forged\\x1b[2J" in lab.server.log.read_text()
