"""What a token is good for."""

import subprocess
import sys
from pathlib import Path

import pytest

from deuteron.lab.processes import environment
from tests.identity.calls import new_network, refuses_tokens, send

BAD_TOKENS = [None, "", "nonsense", "gAAAAA" + "A" * 177, "a b", "%s\\", "é", "\xa0", "x" * 6000]


@refuses_tokens
def test_without_a_valid_token_a_client_is_sent_to_keystone(lab, keystone):
    valid = keystone.token(keystone.user("member"))
    for token in *BAD_TOKENS, valid[:-8]:
        for path in "networks", "extensions", "no-such-thing":
            reply = send(lab, token, path=path)
            assert reply.status == 401, token
            assert reply.headers["WWW-Authenticate"] == f'Keystone uri="{keystone.url}"'


def test_the_list_of_versions_is_open(lab):
    for token in None, "nonsense":
        assert send(lab, token, path="/").body["versions"][0]["id"] == "v2.0"


def test_a_token_brings_its_project_and_its_roles(lab, keystone):
    owner = keystone.user("member")
    network = new_network(lab, keystone.token(owner)).body["network"]
    assert network["project_id"] == owner.project_id
    path, rename = f"networks/{network['id']}", {"network": {"name": "renamed"}}
    for user, statuses in [
        (keystone.user("member", project_id=owner.project_id), [200, 200, 403]),
        (keystone.user("reader", project_id=owner.project_id), [200, 403, 403]),
        (keystone.user("member"), [404, 404, 403]),
        (keystone.user("admin"), [200, 200, 201]),
    ]:
        token = keystone.token(user)
        replies = [
            send(lab, token, path=path),
            send(lab, token, "PUT", path, rename),
            new_network(lab, token, {"provider:network_type": "geneve"}),
        ]
        assert [reply.status for reply in replies] == statuses


def test_headers_that_claim_an_identity_have_no_effect(lab, keystone):
    user, other = keystone.user("member"), keystone.user("member")
    hidden = new_network(lab, keystone.token(other)).body["network"]
    headers = {
        "X-Identity-Status": "Confirmed",
        "X-Service-Identity-Status": "Confirmed",
        "X-Is-Admin-Project": "True",
        **dict.fromkeys(["X-Roles", "X_Roles", "X-Role", "X-Service-Roles"], "admin,service"),
        **dict.fromkeys(["X-Project-Id", "X-Tenant-Id"], other.project_id),
    }
    token = keystone.token(user)
    assert send(lab, None, headers=headers).status == 401
    assert send(lab, token, path=f"networks/{hidden['id']}", headers=headers).status == 404
    assert new_network(lab, token, {"shared": True}, headers=headers).status == 403
    assert new_network(lab, token, headers=headers).body["network"]["project_id"] == user.project_id


@pytest.mark.parametrize(
    ("target", "scope"),
    [
        ("system", {"system": {"all": True}}),
        ("domains/default", {"domain": {"id": "default"}}),
        ("system", "unscoped"),
    ],
    ids=["system", "domain", "unscoped"],
)
def test_an_admin_needs_a_project_too(lab, keystone, target, scope):
    user = keystone.user()
    keystone.grant(user, "admin", target)
    token = keystone.token(user, scope)
    for reply in send(lab, token), new_network(lab, token):
        assert (reply.status, reply.body["NeutronError"]["type"]) == (403, "InvalidScope")


@refuses_tokens
def test_a_service_token_must_be_a_services_and_leaves_the_user_the_caller(lab, keystone):
    user = keystone.user("member")
    token, service = keystone.token(user), keystone.token(keystone.service_user)
    created = new_network(lab, token, service=service)
    assert created.body["network"]["project_id"] == user.project_id
    assert new_network(lab, token, {"shared": True}, service=service).status == 403
    assert send(lab, None, service=service).status == 401
    for impostor in token, "nonsense":
        assert send(lab, token, service=impostor).status == 401


def test_the_openstack_client_finds_the_api_in_the_catalog(lab, keystone, tmp_path):
    user = keystone.user("member")
    variables = {
        "HOME": str(tmp_path),
        "OS_AUTH_URL": keystone.url,
        "OS_USER_ID": user.id,
        "OS_PASSWORD": keystone.password,
        "OS_PROJECT_ID": user.project_id,
    }
    program = Path(sys.executable).with_name("openstack")
    argv = [program, "network", "create", "web", "-f", "value", "-c", "project_id"]
    done = subprocess.run(argv, env=environment(variables), capture_output=True, text=True)
    assert done.stdout.split() == [user.project_id], done.stderr
