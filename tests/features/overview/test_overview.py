import contextlib
import sqlite3

import pytest

from harness.chassis import FakeChassis
from harness.project import Project, refusal

READER = {"X-Roles": "reader"}


def as_reader(project, path):
    return project.request("GET", path, None, READER).body


def test_the_console_is_off_unless_configured(project):
    assert project.request("GET", "/console/").status == 404


def test_the_search_finds_a_port_by_all_that_names_it_but_only_for_its_project(lab, project):
    port = project.port(project.network("fd00:7::/64"), name=f"{project.id}-vm")
    address = port["fixed_ips"][0]["ip_address"].upper()
    with Project(lab) as other:
        for text in port["id"], port["name"][:-1], port["mac_address"].upper(), address:
            found = as_reader(project, f"search?q={text}")["results"]
            assert [each["id"] for each in found] == [port["id"]], text
            assert as_reader(other, f"search?q={text}") == {"results": []}


@pytest.mark.warns("Refusing to bind")
def test_a_large_network_is_grouped_and_its_fault_stays_in_sight(project):
    network = project.network()
    project.call("POST", "ports", {"ports": [{"network_id": network["id"]}] * 70})
    failed = project.port(network, {"binding:host_id": "nowhere"}, name="failed")
    nodes = as_reader(project, "topology")["topology"]["nodes"]
    assert {(node["name"], node["state"]) for node in nodes if node["kind"] != "network"} == {
        ("failed", "broken"),
        ("70 more ports", "skipped"),
    }
    assert len(project.get("topology", network_id=network["id"])["nodes"]) <= 63
    for path, key in ("boots", "boots"), ("faulty-ports", "faulty_ports"):
        (item,) = as_reader(project, path)[key]
        assert (item["id"], item["state"], item["host"]) == (failed["id"], "broken", None)
    groups = project.get("topology", group_by="project")["groups"]
    assert [group["faulty_ports"] for group in groups if group["id"] == project.id] == [1]
    for query in "host=nowhere", "group_by=project", "project_id=another":
        assert project.request("GET", f"topology?{query}", None, READER).status == 403


def test_a_burst_of_boots_does_not_hide_a_stuck_one(own_lab):
    host = FakeChassis(own_lab.ovn, own_lab.central.sb.remote).host
    own_lab.start_server()
    with Project(own_lab) as project:
        network = project.network()
        stuck = project.bound_port(network, host)
        with contextlib.closing(sqlite3.connect(own_lab.database)) as sql, sql:
            sql.execute("UPDATE ports SET bound_at = bound_at - 300")
        burst = {"network_id": network["id"], "binding:host_id": host}
        project.call("POST", "ports", {"ports": [burst] * 45})
        listed = as_reader(project, "boots")
    assert (listed["boots"][0]["id"], listed["boots"][0]["state"]) == (stuck["id"], "broken")
    assert listed["truncated"]


def test_a_load_balancers_address_is_drawn_as_one(project):
    network = project.network("10.0.0.0/24")
    vip = project.port(network, device_owner="ovn-lb:vip")
    found = as_reader(project, "topology")["topology"]
    assert [node["kind"] for node in found["nodes"]] == ["network", "balancer"]
    assert found["edges"] == [{"source": network["id"], "target": vip["id"]}]


@pytest.mark.parametrize(
    ("path", "status", "cause"),
    [
        ("search?q=%20", 400, "q must give"),
        (f"search?q={'x' * 256}", 400, "1 to 255"),
        ("boots?limit=5", 400, "'limit' is unknown"),
        ("topology?group_by=rack", 400, "project or host"),
        ("topology?host=a&host=b", 400, "one value"),
        ("topology?network_id=gone", 404, "Network gone"),
        ("ovn-rows/rack/1", 404, "rack is none of"),
        ("ovn-rows/port/gone", 404, "Port gone"),
    ],
)
def test_bad_input_names_its_cause(project, path, status, cause):
    refused = refusal(project.get, path)
    assert refused.status == status
    assert cause in refused.message
