"""Every database gives the answers that Python's own comparisons predict."""

from functools import partial
from urllib.parse import quote, urlsplit

import pytest

from deuteron.core import names
from deuteron.core.db.database import transact
from deuteron.core.db.engines import create_engine
from deuteron.core.resources import catalog
from deuteron.features.dhcp.load import SUBNET_ROWS
from deuteron.registry import REGISTRY
from deuteron.settings import read_settings
from harness.project import Project, addresses, refusal

# Some collation, or LIKE, takes each of these for another.
TEXTS = [
    *("a", "A", "a ", "a  ", "a\t", " a", "á", "a\u0301", "B", "ss", "ß", "_", "%", "\\", "'"),
    *("😀", "😁", "\ufffd", "?", "😀" * 255, "😀" * 254 + "😁", "10", "9", "09"),
]


def pages(project, path):
    """Follows the links to the end."""
    found = []
    while path:
        reply = project.request("GET", path)
        assert reply.status == 200, reply.body
        items, *links = reply.body.values()
        found += items
        following = [link["href"] for link in next(iter(links), []) if link["rel"] == "next"]
        path = following and "{0.path}?{0.query}".format(urlsplit(following[0]))
    return found


def test_text_is_kept_matched_and_sorted_by_code_point(project):
    project.call("POST", "networks", {"networks": [{"description": text} for text in TEXTS]})
    for text in TEXTS:
        found = project.get("networks", project_id=project.id, description=text)
        assert [network["description"] for network in found] == [text]
    for direction in "asc", "desc":
        query = f"project_id={project.id}&sort_key=description&sort_dir={direction}&limit=2"
        listed = [network["description"] for network in pages(project, f"networks?{query}")]
        assert listed == sorted(TEXTS, reverse=direction == "desc")


def test_tags_that_look_alike_stay_apart(project):
    network, other = project.network(), project.network()
    path = f"networks/{network['id']}/tags"
    assert sorted(project.call("PUT", path, {"tags": TEXTS})) == sorted(TEXTS)
    project.call("PUT", f"networks/{other['id']}/tags", {"tags": ["A", "a ", "😁"]})
    project.delete(f"{path}/A")
    project.delete(f"{path}/{quote('😁')}")
    assert sorted(project.get(path)) == sorted(set(TEXTS) - {"A", "😁"})
    for query, expected in [
        ({"tags": "a"}, network),
        ({"tags": "A,😁"}, other),
        ({"tags-any": "😀,b"}, network),
        ({"not-tags": "a"}, other),
        ({"not-tags-any": "A,b"}, network),
    ]:
        found = project.get("networks", query, project_id=project.id)
        assert [item["id"] for item in found] == [expected["id"]], query


def test_ids_and_projects_match_only_exactly(lab, project):
    network = project.network()
    for id_ in network["id"].upper(), f"{network['id']}%20", f"{network['id']}x":
        assert refusal(project.get, f"networks/{id_}").status == 404
    with Project(lab, project.id.upper(), roles="member,reader") as lookalike:
        assert refusal(lookalike.get, f"networks/{network['id']}").status == 404


@pytest.mark.parametrize("direction", ["asc", "desc"])
def test_nulls_are_smallest_and_pages_cross_them(project, direction):
    group = project.create("security-groups", name="sorted")
    for n, port in enumerate([9, None, 100, 10, None, 9]):
        ports = {"port_range_min": port, "port_range_max": port}
        project.rule(group, protocol="tcp", remote_ip_prefix=f"10.{n}.0.0/16", **ports)
    rules = project.get("security-group-rules", security_group_id=group["id"])
    rules.sort(key=lambda rule: rule["id"])
    rules.sort(key=lambda rule: rule["port_range_min"] or 0, reverse=direction == "desc")
    order = f"sort_key=port_range_min&sort_dir={direction}"
    path = f"security-group-rules?security_group_id={group['id']}&{order}"
    for limit in 1, 3:
        assert pages(project, f"{path}&limit={limit}") == rules
    for n, rule in enumerate(rules):
        before = project.get(f"{path}&limit=2&marker={rule['id']}&page_reverse=True")
        assert before == rules[max(n - 2, 0) : n]


def test_a_part_of_an_address_is_plain_text(project):
    network = project.network("fd00::/64")
    port = project.port(network, fixed_ips=[{"ip_address": "fd00::abc"}])
    for part, expected in {"::ab": [port], "::AB": [], "%": [], "a_c": [], "\\": []}.items():
        found = project.get(
            "ports", network_id=network["id"], fixed_ips=f"ip_address_substr={part}"
        )
        assert list(map(addresses, found)) == list(map(addresses, expected)), part


def test_filters_do_not_bend_a_value_to_its_column(project):
    project.network("10.0.0.0/24", name="x" * 255, mtu=1400)
    for query, count in [
        ({"name": "x" * 255}, 1),
        ({"name": "x" * 256}, 0),
        ({"status": "ACTIVE"}, 1),
        ({"status": "active"}, 0),
        ({"status": "ACTIVE "}, 0),
        ({"mtu": 1400}, 1),
        ({"shared": False}, 1),
        ({"admin_state_up": False}, 0),
    ]:
        assert len(project.get("networks", query, project_id=project.id)) == count, query


def test_json_comes_back_as_it_was_sent(project):
    profile = {"😀": ["é", None, True, 1.5, 2**63 - 1, 2**70, {"a ": "\\'%s"}], "A": {}, "a": []}
    port = project.port(project.network(), {"binding:profile": profile})
    # The text also shows the keys' order, and tells an integer from a float.
    assert repr(project.get(f"ports/{port['id']}")["binding:profile"]) == repr(profile)


def test_rows_with_large_json_can_be_sorted(project):
    large = [f"fd00:1111:2222:3333:4444:5555:6666:{number:x}/128" for number in range(1, 9001)]
    for name, members in ("b", large), ("a", []), ("c", large[:1]):
        project.create("address-groups", name=name, addresses=members)
    for fields in {}, {"fields": "addresses"}:
        found = project.get(
            "address-groups", fields, project_id=project.id, sort_key="name", sort_dir="asc"
        )
        assert [len(group["addresses"]) for group in found] == [0, 9000, 1]


def test_json_is_stored_up_to_the_apis_limits(project):
    network, profile, statuses = project.network(), {"nul": "\0"}, set()
    body = {"port": {"network_id": network["id"], "binding:profile": profile}}
    assert project.request("POST", "ports", body).status in (201, 400)
    profile = {}
    for _ in range(40):
        profile = body["port"]["binding:profile"] = {"deeper": profile}
        statuses.add(project.request("POST", "ports", body).status)
    assert statuses == {201, 400}


def test_every_declared_sort_key_and_filter_is_valid_sql(lab, project):
    network = project.network("10.0.0.0/24", "fd00::/64")
    project.port(network)
    odd = ["1", "😀" * 256, str(2**31), str(-(2**63) - 1)]
    plugins = read_settings([lab.server.file]).plugins
    for resource in (r for r in catalog.served_resources(REGISTRY, plugins) if not r.under):
        first = project.get(resource.path, limit=1)
        marker = f"&marker={first[0].get('id') or first[0]['network_id']}" if first else ""
        for key in resource.sortable:
            path = f"{resource.path}?sort_key={key}&sort_dir=desc&limit=1{marker}"
            assert project.request("GET", path).status == 200, path
        for name in resource.filterable:
            for value in odd:
                path = f"{resource.path}?limit=1&fields=id&{name}={quote(value)}"
                assert project.request("GET", path).status in (200, 400), path


def test_a_port_named_after_another_networks_metadata_port_is_none(lab, project):
    first, second = (project.network(cidr) for cidr in ("10.0.0.0/24", "10.1.0.0/24"))
    posing = {"device_owner": names.METADATA_OWNER, "device_id": names.metadata_name(first["id"])}
    project.port(second, posing, fixed_ips=[{"ip_address": "10.1.0.100"}])
    engine = create_engine(lab.server.config["database"]["connection"], writes=False)
    load = partial(SUBNET_ROWS.load, ids=first["subnets"] + second["subnets"])
    found = transact(engine, load).result.values()
    engine.dispose()
    assert sorted(subnet.metadata_ip for subnet in found) == ["10.0.0.2", "10.1.0.2"]
