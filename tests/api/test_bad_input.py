import json

import pytest

from harness.project import refusal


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
