"""An operator's rules, on a running server."""

import pytest

from deuteron.lab.processes import wait_for
from tests.support.project import Project, refusal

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
