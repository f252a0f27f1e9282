import pytest

from deuteron.lab.processes import wait_for
from harness import northbound
from harness.project import Project, refusal

MIRRORS = "taas/tap_mirrors"


@pytest.fixture
def port(project):
    return project.port(project.network("10.0.0.0/24"))


def mirror_of(project, port, **values):
    usual = {"mirror_type": "gre", "remote_ip": "192.0.2.9", "directions": {"IN": 1, "OUT": 2}}
    return project.create(MIRRORS, {**usual, **values}, port_id=port["id"])


def attached(lab, port):
    uuids = northbound.as_list(northbound.switch_port(lab, port["id"])["mirror_rules"])
    rows = northbound.rows(lab, "Mirror")
    return {row["name"]: (row["filter"], row["index"]) for row in rows if row["_uuid"] in uuids}


@pytest.mark.warns("Repaired")
def test_its_rows_heal_and_an_operators_own_mirror_stays(lab, project, port):
    short_id = mirror_of(project, port)["id"][:6]
    ours = {f"tm_in_{short_id}": ("to-lport", 1), f"tm_out_{short_id}": ("from-lport", 2)}
    assert attached(lab, port) == ours
    lab.central.nbctl("mirror-add", port["id"], "gre", "9", "to-lport", "192.0.2.7")
    lab.central.nbctl("lsp-attach-mirror", port["id"], port["id"])
    lab.central.nbctl("mirror-del", f"tm_in_{short_id}")
    lab.central.nbctl("lsp-detach-mirror", port["id"], f"tm_out_{short_id}")
    wait_for("the repair", lambda: attached(lab, port) == {**ours, port["id"]: ("to-lport", 9)})
    lab.central.nbctl("lsp-del", port["id"])
    wait_for(
        "the port's return",
        lambda: northbound.switch_port(lab, port["id"]) and attached(lab, port) == ours,
    )


def test_it_goes_with_its_port_and_network(lab, project, port):
    short_id = mirror_of(project, port)["id"][:6]
    project.update(f"ports/{port['id']}", device_owner="network:dhcp")
    project.delete(f"networks/{port['network_id']}")
    assert project.get(MIRRORS, project_id=project.id) == []
    assert northbound.rows(lab, "Mirror", name=f"tm_in_{short_id}") == []


def test_a_networks_owner_cannot_mirror_another_projects_port_on_it(lab, project):
    network = project.network(shared=True)
    with (
        Project(lab, roles="member,reader") as other,
        Project(lab, project.id, "member,reader") as owner,
    ):
        theirs = other.port(network)
        assert owner.get(f"ports/{theirs['id']}")
        assert refusal(mirror_of, owner, theirs).type == "PortDoesNotBelongToTenant"
        # Each project has its own tunnel ids.
        mirror_of(other, theirs)
        mirror_of(owner, owner.port(network))
        other.delete(f"ports/{theirs['id']}")
    project.update(f"networks/{network['id']}", shared=False)


@pytest.mark.parametrize(
    ("values", "type_"),
    [
        ({"directions": {"IN": 5, "OUT": "5"}}, "TapMirrorTunnelConflict"),
        ({"directions": {"IN": None}}, "TapMirrorTunnelIdRequired"),
        ({"directions": {"IN": -1}}, "HTTPBadRequest"),
        ({"directions": {"IN": 2**32}}, "HTTPBadRequest"),
        ({"directions": {"IN": True}}, "HTTPBadRequest"),
        ({"remote_ip": None}, "TapMirrorRemoteIpRequired"),
        ({"remote_ip": "192.0.2.1,key=5"}, "HTTPBadRequest"),
    ],
)
def test_a_mirror_that_could_not_work_is_refused(lab, project, port, values, type_):
    assert refusal(mirror_of, project, port, **values).type == type_
    assert attached(lab, port) == {}


def test_a_quota_and_a_limit_for_each_port_hold(project, port):
    for number in range(16):
        mirror_of(project, port, directions={"IN": number})
    assert refusal(mirror_of, project, port, directions={"IN": 99}).type == "TooManyTapMirrors"
    project.call("PUT", f"quotas/{project.id}", {"quota": {"tap_mirror": 16}})
    other = project.port(project.network())
    assert refusal(mirror_of, project, other, directions={"IN": 99}).type == "OverQuota"


def test_both_directions_in_one_tunnel_are_offered_only_where_ovn_has_them(lab, project, port):
    aliases = {each["alias"] for each in project.get("extensions")}
    if northbound.allows(lab, "Mirror", "filter", "both"):
        assert "tap-mirror-both-direction" in aliases
        short_id = mirror_of(project, port, directions={"BOTH": 7})["id"][:6]
        assert attached(lab, port) == {f"tm_both_{short_id}": ("both", 7)}
    else:
        assert "tap-mirror-both-direction" not in aliases
        assert refusal(mirror_of, project, port, directions={"BOTH": 7}).type == "OvnTooOld"


def test_explain_shows_a_ports_mirrors(project, port):
    mirror = mirror_of(project, port)
    chain = project.request("GET", f"explanations/port/{port['id']}").body["explanation"]["chains"][
        -1
    ]
    assert (chain["kind"], chain["id"]) == ("tap_mirror", mirror["id"])
    assert [link["state"] for link in chain["links"]] == ["ok", "ok"]
