from datetime import UTC, datetime, timedelta

from deuteron.lab.processes import wait_for
from tests.identity.calls import new_network, send


def token_of_a_credential(keystone, user, *rules, **values):
    if rules:
        keys = ("service", "method", "path")
        values["access_rules"] = [dict(zip(keys, rule.split(), strict=True)) for rule in rules]
    as_user = {"X-Auth-Token": keystone.token(user)}
    path = f"users/{user.id}/application_credentials"
    credential = keystone.create(path, as_user, name="tool", **values)
    proof = {"id": credential["id"], "secret": credential["secret"]}
    return keystone.log_in("application_credential", proof)


def test_a_credential_has_only_the_roles_that_it_was_given(lab, keystone):
    user = keystone.user("admin")
    token = token_of_a_credential(keystone, user, roles=[{"name": "member"}])
    assert new_network(lab, token).body["network"]["project_id"] == user.project_id
    assert new_network(lab, token, {"shared": True}).status == 403


def test_access_rules_are_checked_on_every_request(lab, keystone):
    user = keystone.user("member")
    network = f"networks/{new_network(lab, keystone.token(user)).body['network']['id']}"
    token = token_of_a_credential(
        keystone,
        user,
        "network GET /v2.0/networks",
        "network GET /v2.0/networks/{network_id}",
        "network PUT /v2.0/networks/*/tags/*",
        "network GET /v2.0/ports/*",
        "network GET /v2.0/security-groups**",
        "network GET /v2.0/routers.json",
        "compute GET /v2.0/subnets",
    )
    # Each refusal follows a success, which must not be remembered in its favour.
    for method, path, status in [
        ("GET", "networks", 200),
        ("POST", "networks", 401),
        ("GET", "networks?name=web&fields=id", 200),
        ("GET", "subnets", 401),
        ("GET", network, 200),
        ("DELETE", network, 401),
        ("PUT", f"{network}/tags/caf%C3%A9", 201),
        ("GET", f"{network}/tags", 401),
        ("GET", "security-groups", 200),
        ("GET", "security-group-rules", 401),
        ("GET", "routers.json", 200),
        ("GET", "ports", 401),
        ("GET", "ports/", 401),
        ("GET", "ports/%2F", 401),
        ("GET", "ports/.json", 404),
    ]:
        assert send(lab, token, method, path).status == status, (method, path)


def test_only_a_service_may_go_beyond_the_rules(lab, keystone):
    """Nova makes ports for a credential that may only create servers."""
    user = keystone.user("member")
    token = token_of_a_credential(keystone, user, "compute POST /v2.1/servers")
    assert send(lab, token, service=keystone.token(keystone.service_user)).status == 200
    assert send(lab, token, service=keystone.token(user)).status == 401
    assert send(lab, token).status == 401


def test_an_expired_token_counts_only_beside_a_services(lab, keystone):
    service, user = keystone.token(keystone.service_user), keystone.user("member")
    end = datetime.now(UTC) + timedelta(seconds=4)
    token = token_of_a_credential(keystone, user, expires_at=f"{end:%Y-%m-%dT%H:%M:%S}")
    assert send(lab, token).status == 200
    wait_for("the token to expire", lambda: datetime.now(UTC) > end)
    assert send(lab, token).status == 401
    assert send(lab, token, service=service).status == 200
    assert send(lab, token).status == 401
