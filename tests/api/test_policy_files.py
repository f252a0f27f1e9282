"""An operator's rules, on a running server."""

import json

import pytest

from deuteron.lab.processes import wait_for
from harness.project import Project, refusal

RULES = """
"create_router": "role:netops"
"create_network:shared": "role:netops"
"create_network:mtu": "rule:admin_only"
"get_network:description": "project_id:%(project_id)s"
"get_network": "role:reader and not field:networks:name=~^secret"
"""


def save(path, text):
    """In one step, so that the server never reads half of it."""
    draft = path.with_name(f".{path.name}")
    draft.write_text(text)
    draft.replace(path)


def test_rules_replace_the_defaults_down_to_an_attribute(own_lab):
    save(own_lab.home / "policy.yaml", RULES)
    own_lab.start_server()
    with (
        Project(own_lab, roles="member,reader") as member,
        Project(own_lab, roles="member,reader,netops") as netops,
    ):
        assert refusal(member.router).status == refusal(member.network, shared=True).status == 403
        assert "create_network:mtu" in refusal(member.network, mtu=1300).message
        assert netops.router()["project_id"] == netops.id
        netops.network(shared=True, name="theirs", description="private")
        member.network(name="own", description="mine")
        secret = member.create("networks", name="secret-1")

        listed = member.get("networks", fields=["name", "description"])
        assert {n["name"]: n.get("description") for n in listed} == {"theirs": None, "own": "mine"}
        assert refusal(member.get, f"networks/{secret['id']}").status == 404
        assert refusal(member.get, "networks", description="private").status == 403


@pytest.mark.warns("former policy stays in force.*20-later.yaml")
def test_edits_take_effect_while_serving_but_a_broken_one_does_not(own_lab):
    folder = own_lab.home / "policy.d"
    folder.mkdir()
    save(own_lab.home / "policy.yaml", '"get_quota": "@"')
    save(folder / "10-first.yaml", '"get_quota": "!"')
    own_lab.start_server()

    def status():
        return own_lab.api.request("GET", "quotas").status

    assert status() == 403
    save(folder / "20-later.yaml", '"get_quota": "role:admin"')
    wait_for("the new rule", lambda: status() == 200)
    save(folder / "20-later.yaml", '"get_quota": "role:admin and"')
    wait_for(
        "the complaint", lambda: status() and "stays in force" in own_lab.server.log.read_text()
    )
    assert status() == 200
    (folder / "20-later.yaml").unlink()
    wait_for("the earlier rule", lambda: status() == 403)


@pytest.mark.warns("not known, and have no effect: update_netwrok$", "do not exist: netops$")
def test_former_names_hold_and_unknown_ones_are_named(own_lab):
    rules = {
        "update_networks_tags": "rule:mine",
        "mine": "role:admin",
        "update_ports_tags": "!",
        "update_port:tags": "@",
        "update_netwrok": "rule:netops",
        "get_quota": "role:reader",
    }
    save(own_lab.home / "policy.yaml", json.dumps(rules))
    own_lab.start_server()
    assert "no effect: update_netwrok\n" in own_lab.server.log.read_text()
    with Project(own_lab, roles="member,reader") as member:
        network = member.network()
        assert member.request("PUT", f"networks/{network['id']}/tags/x").status == 403
        # The current name wins.
        assert member.request("PUT", f"ports/{member.port(network)['id']}/tags/x").status == 201
        assert member.get("quotas/another")["port"] == 500
        assert refusal(member.get, "quotas/another/details").type == "AdminRequired"


@pytest.mark.warns("policy_file: there is no file .*absent.yaml")
def test_former_defaults_let_in_any_role_of_the_project(own_lab):
    options = {"enforce_new_defaults": False, "enforce_scope": False, "policy_file": "absent.yaml"}
    own_lab.start_server({"oslo_policy": options})
    with Project(own_lab, roles="_member_") as old, Project(own_lab, roles="_member_") as other:
        network = old.network("10.0.0.0/24")
        path = f"ports/{old.port(network)['id']}"
        assert old.update(path, name="mine")["name"] == "mine"
        assert refusal(old.network, shared=True).status == 403
        assert other.get("networks") == []
        profile = {"binding:profile": {"a": 1}}
        assert own_lab.api.update(path, profile).items() >= profile.items()
