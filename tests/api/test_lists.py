"""Pages, long lists, conditional and bulk writes, and quotas."""

import time
from urllib.parse import urlsplit

import pytest

from deuteron.core.runner import QUIET_AFTER
from deuteron.features.ports.api import PORTS
from harness.project import Project, refusal


def follow(client, path, rel):
    """The pages, and the path of the last one."""
    pages = []
    while True:
        body = client.request("GET", path).body
        pages.append([item["name"] for item in body["networks"]])
        links = {link["rel"]: urlsplit(link["href"]) for link in body["networks_links"]}
        if rel not in links:
            return pages, path
        path = f"{links[rel].path}?{links[rel].query}"


def create_networks(project, names):
    return project.call("POST", "networks", {"networks": [{"name": name} for name in names]})


def test_links_lead_through_every_page_and_back(project):
    create_networks(project, "cabbe")
    first = f"networks?project_id={project.id}&sort_key=name&sort_dir=desc&limit=2&fields=name"
    pages, last = follow(project, first, "next")
    assert pages == [["e", "c"], ["b", "b"], ["a"]]
    assert follow(project, last, "previous")[0] == [["a"], ["b", "b"], ["e", "c"], []]


def test_the_operators_page_size_caps_every_list(own_lab):
    own_lab.start_server({"DEFAULT": {"pagination_max_limit": 2}})
    with Project(own_lab) as project:
        create_networks(project, "abc")
        for limit in ("", "&limit=0", "&limit=50"):
            pages, _ = follow(project, f"networks?sort_key=name&sort_dir=asc{limit}", "next")
            assert pages == [["a", "b"], ["c"]]


def test_a_list_of_several_parts_is_like_a_short_one(new_world):
    project, count = new_world().admin, 2 * PORTS.items_in_a_part + 7
    values = [
        {"name": f"[]{n * 7919 % count:04}", "ip_version": (4, 6)[n % 2]} for n in range(count)
    ]
    made = project.call("POST", "address-scopes", {"address_scopes": values})
    made.sort(key=lambda scope: scope["name"], reverse=True)
    query = f"address-scopes?project_id={project.id}&sort_key=name&sort_dir=desc"

    reply = project.request("GET", query)
    assert reply.headers["Transfer-Encoding"] == "chunked"
    assert reply.body == {"address_scopes": made}
    fours = [{"name": scope["name"]} for scope in made if scope["ip_version"] == 4]
    assert project.get(f"{query}&ip_version=4&fields=name") == fours
    page = project.request(
        "GET", f"{query}&limit={PORTS.items_in_a_part + 1}&marker={made[2]['id']}"
    ).body
    assert page["address_scopes"] == made[3 : PORTS.items_in_a_part + 4]
    assert (
        f"marker={made[PORTS.items_in_a_part + 3]['id']}" in page["address_scopes_links"][0]["href"]
    )
    backwards = (
        f"{query}&limit={PORTS.items_in_a_part + 1}&marker={made[-1]['id']}&page_reverse=true"
    )
    assert project.get(backwards) == made[-PORTS.items_in_a_part - 2 : -1]
    assert (
        project.get(f"{query}&limit={count}&marker={made[-PORTS.items_in_a_part - 1]['id']}")
        == made[-PORTS.items_in_a_part :]
    )
    # Only a worker that has been quiet for a while reads ahead.
    quiet_at = time.monotonic() + QUIET_AFTER
    while True:
        is_quiet = time.monotonic() > quiet_at
        assert project.get(query) == made
        if is_quiet:
            break


def test_a_write_happens_only_at_the_revision_that_it_names(project):
    network = project.network()
    path, revision = f"networks/{network['id']}", network["revision_number"]

    def status(method, suffix, etag, body=None):
        return project.request(method, path + suffix, body, {"If-Match": etag}).status

    rename, stale = {"network": {"name": "new"}}, f"revision_number={revision}"
    assert status("PUT", "", stale, rename) == 200
    assert status("PUT", "", stale, {"network": {"name": "newer"}}) == 412
    assert (status("PUT", "/tags/a", stale), status("DELETE", "", stale)) == (412, 412)
    for malformed in ("revision_number=x", f"{stale}, {stale}"):
        assert status("DELETE", "", malformed) == 400
    assert project.get(path, fields=["name", "tags"]) == {"name": "new", "tags": []}
    assert status("DELETE", "", f'"revision_number={revision + 1}"') == 204


@pytest.mark.parametrize(
    ("last", "status"),
    [
        ({"fixed_ips": [{"ip_address": "10.0.0.9"}]}, 409),
        ({"security_groups": ["0" * 32]}, 404),
        ({"binding:profile": {"a": "b"}}, 403),
    ],
    ids=["conflict", "missing", "policy"],
)
def test_a_bulk_create_that_fails_late_leaves_nothing(project, last, status):
    network = project.network("10.0.0.0/24")
    before = project.get(f"quotas/{project.id}/details")
    first = {"network_id": network["id"], "fixed_ips": [{"ip_address": "10.0.0.9"}], "tags": ["a"]}
    body = {"ports": [first, {"network_id": network["id"], **last}]}
    assert project.request("POST", "ports", body, {"X-Roles": "member,reader"}).status == status
    assert project.get(f"quotas/{project.id}/details") == before
    assert project.create("ports", first)["fixed_ips"][0]["ip_address"] == "10.0.0.9"


def test_a_quota_counts_refuses_and_is_given_back(project):
    path = f"quotas/{project.id}"
    project.update(path, network=3)
    made = create_networks(project, "ab")
    assert refusal(create_networks, project, "cd").type == "OverQuota"
    assert project.get(f"{path}/details")["network"] == {"limit": 3, "used": 2, "reserved": 0}
    assert refusal(project.update, path, network=1).status == 400
    assert project.update(path, network=1, force=True)["network"] == 1
    project.delete(f"networks/{made[0]['id']}")
    assert refusal(project.network).status == 409
    project.delete(path)
    assert project.get(path) == project.get(f"{path}/default")
    assert project.get(f"{path}/details")["network"] == {"limit": 100, "used": 1, "reserved": 0}
