"""`DELETE /networks/ID?cascade=true`."""

import pytest

from harness.personas import ROLES
from harness.project import Project, refusal

pytestmark = pytest.mark.warns("No gateway chassis")


@pytest.fixture
def lab(full_lab):
    return full_lab


@pytest.fixture
def member(lab, project):
    with Project(lab, project.id, ROLES["member"]) as member:
        yield member


def trunk(api, parent, subport):
    tagged = {"port_id": subport["id"], "segmentation_type": "vlan", "segmentation_id": 5}
    return api.create("trunks", port_id=parent["id"], sub_ports=[tagged])


def test_ports_trunks_and_interfaces_go_and_what_is_elsewhere_stays(project, member):
    public = project.public_network(physnet=None)
    network, other = member.network("10.0.0.0/24"), member.network("10.1.0.0/24")
    router = member.router(public, network, other)
    floating_ip = member.floating_ip(public, member.port(network)["id"])
    trunk(member, member.port(network), freed := member.port(other))
    kept = trunk(member, member.port(other), member.port(network))
    path = f"networks/{network['id']}"
    for query in ("", "?cascade=false"):
        assert refusal(member.delete, path + query).type == "NetworkInUse"
    assert refusal(member.delete, f"{path}?cascade=maybe").status == 400

    assert member.request("DELETE", f"{path}?cascade=true").status == 204
    assert member.request("GET", path).status == 404
    assert project.get("ports", network_id=network["id"]) == []
    assert member.get(f"floatingips/{floating_ip['id']}")["port_id"] is None
    assert [(each["id"], each["sub_ports"]) for each in member.get("trunks")] == [(kept["id"], [])]
    assert member.get(f"ports/{freed['id']}")["device_owner"] == ""
    attached = {port["network_id"] for port in project.get("ports", device_id=router["id"])}
    assert attached == {other["id"], public["id"]}
    assert member.get("extensions/network-cascade-delete")["alias"] == "network-cascade-delete"


def test_it_does_only_what_policy_allows_and_all_or_nothing(project, member):
    network = member.network("10.0.0.0/24")
    for owner in ("", "compute:nova", ""):
        member.port(network, device_owner=owner)
    path, before = f"networks/{network['id']}?cascade=true", member.get("ports")
    assert refusal(member.delete, path).status == 403
    assert member.get("ports") == before
    project.delete(path)
    assert member.get("ports") == []


def test_an_external_network_keeps_its_gateways(project):
    public = project.public_network(physnet=None)
    router, port = project.router(public), project.port(public)
    assert refusal(project.delete, f"networks/{public['id']}?cascade=true").type == "NetworkInUse"
    assert project.gateway_port(router)["network_id"] == public["id"]
    assert project.get(f"ports/{port['id']}") == port
